package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/input/units"
)

// Kind is the type of a setting's value.
type Kind string

// The kinds of setting.
const (
	Number   Kind = "number"
	Integer  Kind = "integer"
	Share    Kind = "share"    // 0.9 or 90%
	Duration Kind = "duration" // its range is in seconds
	Choice   Kind = "choice"   // one of Setting.Choices
	Path     Kind = "path"     // kept as typed, colons included
)

// Setting is one value that a user may give a policy.
type Setting struct {
	// Name is in lower case.
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Default is written as a user would type it. Only a Path may have none.
	Default string `json:"default"`
	// Min and Max bound the numeric kinds, and are themselves allowed.
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// Choices are in lower case.
	Choices []string `json:"choices,omitempty"`
	Help    string   `json:"help"`
}

// Values holds every setting of a policy, as given or by default. Its methods
// panic if the policy has no setting of that name and kind.
type Values struct{ byName map[string]any }

// Float returns a Number or a Share.
func (v Values) Float(name string) float64 { return get[float64](v, name) }

// Int returns an Integer.
func (v Values) Int(name string) int { return get[int](v, name) }

// Duration returns a Duration.
func (v Values) Duration(name string) time.Duration { return get[time.Duration](v, name) }

// Text returns a Choice or a Path.
func (v Values) Text(name string) string { return get[string](v, name) }

func get[T any](v Values, name string) T {
	value, ok := v.byName[name].(T)
	if !ok {
		panic(fmt.Sprintf("the policy has no setting %q of type %T", name, value))
	}
	return value
}

func parseSettings(settings []Setting, text string) (Values, error) {
	given, err := splitSettings(settings, text)
	if err != nil {
		return Values{}, err
	}
	values := Values{make(map[string]any, len(settings))}
	for _, s := range settings {
		typed, ok := given[s.Name]
		if !ok {
			typed = s.Default
		}
		if values.byName[s.Name], err = s.parse(strings.TrimSpace(typed)); err != nil {
			return Values{}, fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return values, nil
}

// splitSettings reads "a=1:b=2". A piece with no "=" continues a path, so that
// C:\models\a.json stays whole.
func splitSettings(settings []Setting, text string) (map[string]string, error) {
	names := make([]string, len(settings))
	for i, s := range settings {
		names[i] = s.Name
	}
	given := map[string]string{}
	var last Setting
	for piece := range strings.SplitSeq(text, ":") {
		name, value, assigns := strings.Cut(piece, "=")
		name = fold(name)
		if !assigns {
			if last.Kind == Path {
				given[last.Name] += ":" + piece
			} else if name != "" {
				return nil, fmt.Errorf("write a setting as NAME=VALUE, not %q", piece)
			}
			continue
		}
		i := slices.Index(names, name)
		if i < 0 {
			return nil, suggest.Unknown("setting", name, names)
		}
		if _, twice := given[name]; twice {
			return nil, fmt.Errorf("%s is set twice", name)
		}
		last, given[name] = settings[i], value
	}
	return given, nil
}

func (s Setting) parse(text string) (any, error) {
	switch s.Kind {
	case Path:
		return text, nil
	case Choice:
		if !slices.Contains(s.Choices, fold(text)) {
			return nil, suggest.Unknown("value", text, s.Choices)
		}
		return fold(text), nil
	case Duration:
		d, err := units.Duration(text)
		return d, s.bound(text, d.Seconds(), err)
	case Share:
		x, err := units.Share(text)
		return x, s.bound(text, x, err)
	case Number:
		x, err := units.Number(text)
		return x, s.bound(text, x, err)
	case Integer:
		n, err := units.Int(text)
		return int(n), s.bound(text, float64(n), err)
	}
	return nil, errors.New("the setting has no kind")
}

// bound passes on the error of reading x, or else checks its range.
func (s Setting) bound(text string, x float64, err error) error {
	switch {
	case err != nil || (x >= s.Min && x <= s.Max):
		return err
	case s.Kind == Duration:
		return fmt.Errorf("%s is not from %gs to %gs", text, s.Min, s.Max)
	case s.Kind == Share:
		return fmt.Errorf("%s is not from %.6g%% to %.6g%%", text, 100*s.Min, 100*s.Max)
	}
	return fmt.Errorf("%s is not from %g to %g", text, s.Min, s.Max)
}
