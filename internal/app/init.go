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
	"github.com/tonnage/tonnage/internal/study"
	"github.com/tonnage/tonnage/scenario"
)

const (
	sample       = "day-night.yaml"
	scenarioName = "scenario.yaml"
	schemaName   = "scenario.schema.json"
)

// InitOptions says where to write, and whether every example, a study or one scenario.
type InitOptions struct {
	Folder   string
	Examples bool
	// Study is the name of one, and Trace the path of the data that it needs.
	Study, Trace string
}

// Starter tells what a folder now holds.
type Starter struct {
	// Scenario is the path of the scenario to run first, or of a study's first file.
	Scenario string       `json:"scenario"`
	Files    []string     `json:"files"`
	Study    *study.Study `json:"study,omitempty"`
}

// Init writes the files that a new user begins with.
func Init(ctx context.Context, o InitOptions, front Front) (*Starter, error) {
	start := writeScenario
	if o.Examples {
		start = writeExamples
	} else if o.Study != "" {
		start = func(string) (*Starter, error) { return writeStudy(o, front) }
	}
	return interrupt.Await(ctx, func() (*Starter, error) { return start(o.Folder) })
}

func writeStudy(o InitOptions, front Front) (*Starter, error) {
	s, err := study.Find(o.Study)
	if err != nil {
		return nil, err
	}
	files, warnings, err := s.Files(o.Trace, o.Folder)
	if err != nil {
		return nil, err
	}
	front.Warn(warnings...)
	result, err := writeNew(o.Folder, files[0].Name, files)
	if err == nil {
		result.Study = &s
	}
	return result, err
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
	text = fmt.Appendf(nil, "# yaml-language-server: $schema=%s\n%s", schemaName, text)
	return writeNew(folder, scenarioName, []source.File{{Name: scenarioName, Text: string(text)}, {Name: schemaName, Text: string(schema) + "\n"}})
}

// writeExamples writes every example under "examples" in a folder.
func writeExamples(folder string) (*Starter, error) {
	var files []source.File
	if err := fs.WalkDir(examples.Files(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(examples.Files(), name)
		files = append(files, source.File{Name: name, Text: string(text)})
		return err
	}); err != nil {
		return nil, err
	}
	return writeNew(filepath.Join(folder, "examples"), sample, files)
}

// writeNew writes nothing if any file is there with other contents. One with the same
// contents is left alone, so a second run finishes what a first did not.
func writeNew(folder, first string, files []source.File) (*Starter, error) {
	result := &Starter{Scenario: filepath.Join(folder, first)}
	var missing []source.File
	for _, f := range files {
		f.Name = filepath.Join(folder, f.Name)
		result.Files = append(result.Files, f.Name)
		if info, err := os.Lstat(f.Name); err != nil {
			missing = append(missing, f)
		} else if info.Size() != int64(len(f.Text)) || !holds(f.Name, f.Text) {
			return nil, fault.Inputf("%s is already there, so nothing was written; name another folder", f.Name)
		}
	}
	for _, f := range missing {
		if err := os.MkdirAll(filepath.Dir(f.Name), 0o755); err != nil {
			return nil, fault.Input(err)
		}
		if err := source.WriteFile(f.Name, func(w io.Writer) error { _, err := io.WriteString(w, f.Text); return err }); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func holds(path, text string) bool {
	found, err := os.ReadFile(path)
	return err == nil && string(found) == text
}
