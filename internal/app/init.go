package app

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tonnage/tonnage/examples"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/scenario"
)

const (
	sample       = "day-night.yaml"
	scenarioName = "scenario.yaml"
	schemaName   = "scenario.schema.json"
)

// InitOptions says where to write, and whether every example or one scenario.
type InitOptions struct {
	Folder   string
	Examples bool
}

// Starter tells what a folder now holds.
type Starter struct {
	// Scenario is the path of the scenario to run first.
	Scenario string   `json:"scenario"`
	Files    []string `json:"files"`
}

// Init writes the files that a new user begins with.
func Init(ctx context.Context, o InitOptions, _ Front) (*Starter, error) {
	start := writeScenario
	if o.Examples {
		start = writeExamples
	}
	return interrupt.Await(ctx, func() (*Starter, error) { return start(o.Folder) })
}

type starterFile struct {
	name string
	text []byte
}

// writeScenario writes a commented scenario in a folder, and the schema that it points editors at.
func writeScenario(folder string) (*Starter, error) {
	text, err := fs.ReadFile(examples.Files(), sample)
	if err != nil {
		return nil, err
	}
	schema, err := json.MarshalIndent(scenario.Schema(), "", "  ")
	if err != nil {
		return nil, err
	}
	text = bytes.ReplaceAll(text, []byte("examples/"+sample), []byte(scenarioName))
	return writeNew(folder, scenarioName, []starterFile{
		{scenarioName, fmt.Appendf(nil, "# yaml-language-server: $schema=%s\n%s", schemaName, text)},
		{schemaName, append(schema, '\n')},
	})
}

// writeExamples writes every example under "examples" in a folder.
func writeExamples(folder string) (*Starter, error) {
	var files []starterFile
	err := fs.WalkDir(examples.Files(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(examples.Files(), name)
		files = append(files, starterFile{name, text})
		return err
	})
	if err != nil {
		return nil, err
	}
	return writeNew(filepath.Join(folder, "examples"), sample, files)
}

// writeNew writes nothing if any file is there with other contents. One with the same
// contents is left alone, so a second run finishes what a first did not.
func writeNew(folder, first string, files []starterFile) (*Starter, error) {
	result := &Starter{Scenario: filepath.Join(folder, first)}
	var missing []starterFile
	for _, f := range files {
		path := filepath.Join(folder, f.name)
		result.Files = append(result.Files, path)
		if info, err := os.Lstat(path); err != nil {
			missing = append(missing, starterFile{path, f.text})
		} else if info.Size() != int64(len(f.text)) || !holds(path, f.text) {
			return nil, fault.Inputf("%s is already there, so nothing was written; name another folder", path)
		}
	}
	for _, f := range missing {
		if err := os.MkdirAll(filepath.Dir(f.name), 0o755); err != nil {
			return nil, fault.Input(err)
		}
		if err := source.WriteFile(f.name, f.writeTo); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (f starterFile) writeTo(w io.Writer) error {
	_, err := w.Write(f.text)
	return err
}

func holds(path string, text []byte) bool {
	found, err := os.ReadFile(path)
	return err == nil && bytes.Equal(found, text)
}
