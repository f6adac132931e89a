// Package starter writes the files that a new user begins with.
package starter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tonnage/tonnage/examples"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/scenario"
)

const (
	sample       = "day-night.yaml"
	scenarioName = "scenario.yaml"
	schemaName   = "scenario.schema.json"
)

// Result tells what a folder now holds.
type Result struct {
	// Scenario is the path of the scenario to run first.
	Scenario string   `json:"scenario"`
	Files    []string `json:"files"`
}

type file struct {
	name string
	text []byte
}

// Scenario writes a commented scenario in a folder, and the schema that it points editors at.
func Scenario(folder string) (Result, error) {
	text, err := fs.ReadFile(examples.Files(), sample)
	if err != nil {
		return Result{}, err
	}
	schema, err := json.MarshalIndent(scenario.Schema(), "", "  ")
	if err != nil {
		return Result{}, err
	}
	text = bytes.ReplaceAll(text, []byte("examples/"+sample), []byte(scenarioName))
	return write(folder, scenarioName, []file{
		{scenarioName, fmt.Appendf(nil, "# yaml-language-server: $schema=%s\n%s", schemaName, text)},
		{schemaName, append(schema, '\n')},
	})
}

// Examples writes every example under "examples" in a folder.
func Examples(folder string) (Result, error) {
	var files []file
	err := fs.WalkDir(examples.Files(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(examples.Files(), name)
		files = append(files, file{name, text})
		return err
	})
	if err != nil {
		return Result{}, err
	}
	return write(filepath.Join(folder, "examples"), sample, files)
}

// write writes nothing if any file is there with other contents. One with the same
// contents is left alone, so a second run finishes what a first did not.
func write(folder, first string, files []file) (Result, error) {
	result := Result{Scenario: filepath.Join(folder, first)}
	var missing []file
	for _, f := range files {
		path := filepath.Join(folder, f.name)
		result.Files = append(result.Files, path)
		if info, err := os.Lstat(path); err != nil {
			missing = append(missing, file{path, f.text})
		} else if info.Size() != int64(len(f.text)) || !holds(path, f.text) {
			return Result{}, fault.Inputf("%s is already there, so nothing was written; name another folder", path)
		}
	}
	for _, f := range missing {
		if err := os.MkdirAll(filepath.Dir(f.name), 0o755); err != nil {
			return Result{}, fault.Input(err)
		}
		if err := source.WriteFile(f.name, f.writeTo); err != nil {
			return Result{}, err
		}
	}
	return result, nil
}

func (f file) writeTo(w io.Writer) error {
	_, err := w.Write(f.text)
	return err
}

func holds(path string, text []byte) bool {
	found, err := os.ReadFile(path)
	return err == nil && bytes.Equal(found, text)
}
