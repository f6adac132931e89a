package script

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/input/units"
)

var specPattern = regexp.MustCompile(`(?is)^\s*(.*?\.star)\s*(?::(.*))?$`)

// Named reports whether a policy's spec is the path of a script, with any settings.
func Named(spec string) bool { return specPattern.MatchString(spec) }

// settings holds what a spec such as "mine.star:low=0.2:high=0.8" gives, and the names that the script asks for.
type settings struct {
	given map[string]string
	asked []string
	// loaded says that the top of the file has run.
	loaded bool
}

func splitSpec(spec string) (path string, s *settings, err error) {
	parts, s := specPattern.FindStringSubmatch(spec), &settings{given: map[string]string{}}
	if parts == nil {
		return "", nil, errors.New("the name of a script ends in .star")
	}
	for piece := range strings.SplitSeq(parts[2], ":") {
		name, value, assigns := strings.Cut(piece, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		switch _, twice := s.given[name]; {
		case twice:
			return "", nil, fmt.Errorf("%s is set twice", name)
		case assigns:
			s.given[name] = strings.TrimSpace(value)
		case name != "":
			return "", nil, fmt.Errorf("write a setting as NAME=VALUE, not %q", piece)
		}
	}
	return parts[1], s, nil
}

// setting is the function setting(name, default), whose default also gives the type.
func (s *settings) setting(args starlark.Tuple) (value starlark.Value, err error) {
	name, ok := starlark.AsString(args[0])
	if !ok || s.loaded {
		return nil, errors.New("call it at the top of the file, with a name and a default")
	}
	name = strings.ToLower(name)
	text, given := s.given[name]
	if s.asked = append(s.asked, name); !given {
		return args[1], nil
	}
	switch args[1].(type) {
	case starlark.String:
		return starlark.String(text), nil
	case starlark.Bool:
		on, notBool := strconv.ParseBool(strings.ToLower(text))
		if value = starlark.Bool(on); notBool != nil {
			err = fmt.Errorf("%.60q is not true or false", text)
		}
	case starlark.Int:
		var whole int64
		whole, err = units.Int(text)
		value = starlark.MakeInt64(whole)
	case starlark.Float:
		parse := units.Number
		if strings.HasSuffix(text, "%") {
			parse = units.Share
		}
		var number float64
		number, err = parse(text)
		value = starlark.Float(number)
	default:
		err = errors.New("its default must be a number, a string, True or False")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}

// finish refuses a setting that the top of the file did not ask for.
func (s *settings) finish() error {
	s.loaded = true
	for _, name := range slices.Sorted(maps.Keys(s.given)) {
		if len(s.asked) == 0 {
			return fmt.Errorf("it has no settings: to take %.60q, call setting(name, default) at the top of the file", name)
		} else if !slices.Contains(s.asked, name) {
			return suggest.Unknown("setting", name, s.asked)
		}
	}
	return nil
}
