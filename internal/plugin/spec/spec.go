// Package spec reads what names a user's own policy: a file, and any settings.
//
//	mine.star:low=0.2:high=0.8
//	mine.py:threshold=80%
//	exec:./mine:threshold=0.8
package spec

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/input/units"
)

// Language says how a file is run.
type Language string

// The languages.
const (
	Starlark   Language = "star"
	Python     Language = "py"
	Executable Language = "exec"
)

var (
	executable = regexp.MustCompile(`(?is)^\s*exec\s*:\s*((?:[a-z]:[\\/])?[^:]*?)\s*(?::(.*))?$`)
	source     = regexp.MustCompile(`(?is)^\s*(.*?\.(star|py))\s*(?::(.*))?$`)
	// In "agent:file=x.py" the file is a setting of a built-in policy.
	assignment = regexp.MustCompile(`:[^:/\\]*=`)
	python     = regexp.MustCompile(`(?i)\.py[\s\pZ\v\x{85}]*(:|$)`)
)

// Split returns the parts of a spec. The language is empty if it names no file.
func Split(text string) (language Language, path, settings string) {
	if parts := executable.FindStringSubmatch(text); parts != nil {
		return Executable, parts[1], parts[2]
	}
	if parts := source.FindStringSubmatch(text); parts != nil && !assignment.MatchString(parts[1]) {
		return Language(strings.ToLower(parts[2])), parts[1], parts[3]
	}
	return "", "", ""
}

// Named reports whether a spec names a file, and not a built-in policy.
func Named(text string) bool {
	language, _, _ := Split(text)
	return language != ""
}

// RunsProgram reports whether a spec may start a program: its own file, or a Python file among its settings.
func RunsProgram(text string) bool { return executable.MatchString(text) || python.MatchString(text) }

// File is a user's policy.
type File struct {
	Language Language
	Path     string
	// Settings holds each value as it was typed, by its name in lower case.
	Settings map[string]string
}

// Parse reads a spec that names a file.
func Parse(text string) (File, error) {
	language, path, settings := Split(text)
	if path == "" {
		return File{}, errors.New("name a file that ends in .py or .star, or any program as exec:PATH")
	}
	if language == Executable && !strings.ContainsAny(path, `/\`) {
		return File{}, fmt.Errorf("give the program's path, as in exec:./%s", path)
	}
	f := File{language, path, map[string]string{}}
	for piece := range strings.SplitSeq(settings, ":") {
		name, value, assigns := strings.Cut(piece, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		switch _, twice := f.Settings[name]; {
		case twice:
			return File{}, fmt.Errorf("%s is set twice", name)
		case assigns:
			f.Settings[name] = strings.TrimSpace(value)
		case name != "":
			return File{}, fmt.Errorf("write a setting as NAME=VALUE, not %q", piece)
		}
	}
	return f, nil
}

// Reader hands out settings while the top of a file runs.
type Reader struct {
	Given    map[string]string
	asked    []string
	finished bool
}

// Setting is the function setting(name, default). The default, a string, bool, int or float64, also gives the type.
func (r *Reader) Setting(args []any) (value any, err error) {
	name, ok := args[0].(string)
	if !ok || r.finished {
		return nil, errors.New("call it at the top of the file, with a name and a default")
	}
	name = strings.ToLower(name)
	text, given := r.Given[name]
	if r.asked = append(r.asked, name); !given {
		return args[1], nil
	}
	switch args[1].(type) {
	case string:
		value = text
	case bool:
		if value, err = strconv.ParseBool(strings.ToLower(text)); err != nil {
			err = fmt.Errorf("%.60q is not true or false", text)
		}
	case int:
		var whole int64
		whole, err = units.Int(text)
		value = int(whole)
	case float64:
		if strings.HasSuffix(text, "%") {
			value, err = units.Share(text)
		} else {
			value, err = units.Number(text)
		}
	default:
		err = errors.New("its default must be a number, a string, True or False")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}

// Finish refuses a setting that the top of the file did not ask for.
func (r *Reader) Finish() error {
	r.finished = true
	for _, name := range slices.Sorted(maps.Keys(r.Given)) {
		if len(r.asked) == 0 {
			return fmt.Errorf("it has no settings: to take %.60q, call setting(name, default) at the top of the file", name)
		} else if !slices.Contains(r.asked, name) {
			return suggest.Unknown("setting", name, r.asked)
		}
	}
	return nil
}
