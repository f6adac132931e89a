package scenario

import (
	"errors"
	"io/fs"
	"os"

	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// chooseSources settles where tasks and usage come from, with paths ready to open.
func (l *loader) chooseSources() {
	f := &l.file
	if l.options.Tasks != "" {
		f.Tasks = &taskSource{Path: l.options.Tasks}
	} else if f.Tasks != nil {
		f.Tasks.Path = l.locate("tasks", f.Tasks.Path, f.Tasks.Generate != nil)
	}
	if l.options.Usage != "" {
		f.Usage = &usageSource{Path: l.options.Usage, Format: l.formatOverride(), Requests: f.Usage.requests()}
	} else if f.Usage != nil {
		f.Usage.Path = l.locate("usage", f.Usage.Path, f.Usage.Generate != nil)
		l.require(f.Usage.Requests == nil || f.Usage.Generate == nil, "usage.requests", "it needs a path, not generate")
	}
	l.require(f.Tasks != nil || f.Usage != nil || f.Reservations != nil || f.Jobs != nil || f.Duration != nil, "",
		"there is nothing to run: give tasks (or --tasks), usage (or --usage), reservations, jobs, or a duration")
	if f.Utilisation != nil && f.Tasks == nil {
		l.warn("utilisation", "it has no effect, because there are no tasks")
	}
}

// formatOverride returns the format of a trace that replaces the file's. The
// file's own format belongs to the file's own trace.
func (l *loader) formatOverride() string {
	if _, ok := l.options.Set["usage.format"]; ok {
		return l.file.Usage.Format
	}
	return ""
}

func (l *loader) locate(key, path string, generated bool) string {
	l.require((path != "") != generated, key, "give either a path or generate")
	if path == "" {
		return ""
	}
	path = l.fromFolder(path)
	_, err := os.Stat(path)
	l.require(!errors.Is(err, fs.ErrNotExist), key, "%s does not exist; paths start from the scenario's folder", path)
	return path
}

func (l *loader) tasks() (tasks []workload.Task, err error) {
	switch from := l.file.Tasks; {
	case from == nil:
	case from.Generate != nil:
		tasks, err = from.Generate.mix().Generate(l.options.Seed)
		l.require(err == nil, "tasks.generate", "%w", err)
		err = l.doc.Err()
	default:
		var warnings []string
		tasks, warnings, err = trace.Tasks(from.Path)
		l.note(warnings)
	}
	if u := l.file.Utilisation; u != nil && (u.CPU.use != nil || u.Memory.use != nil || u.Bandwidth.use != nil) {
		u.fill(tasks)
	}
	return tasks, err
}

func (l *loader) usage() (series []workload.Series, err error) {
	switch from := l.file.Usage; {
	case from == nil:
	case from.Generate != nil:
		series, err = from.Generate.pattern().Generate(l.options.Seed)
		l.require(err == nil, "usage.generate", "%w", err)
		err = l.doc.Err()
	case from.Requests != nil:
		var warnings []string
		series, warnings, err = from.Requests.web().Read(from.Path, l.options.Seed)
		l.note(warnings)
	default:
		var warnings []string
		series, warnings, err = trace.Usage(from.Path, from.Format)
		l.note(warnings)
	}
	return series, err
}

// fill gives each task the models that it does not set itself.
func (u *utilisation) fill(tasks []workload.Task) {
	plain := new(workload.Detail)
	for i := range tasks {
		if tasks[i].Detail == nil {
			tasks[i].Detail = plain
		}
		d := tasks[i].Detail
		u.CPU.fill(&d.CPU)
		u.Memory.fill(&d.Memory.Use)
		u.Bandwidth.fill(&d.Bandwidth.Use)
	}
}

func (m model) fill(use *workload.Utilisation) {
	if *use == nil {
		*use = m.use
	}
}
