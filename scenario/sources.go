package scenario

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// chooseSources settles where tasks and usage come from, with paths ready to open.
func (l *loader) chooseSources() {
	f := &l.file
	if l.options.Tasks != "" {
		f.Tasks = &taskSource{Path: l.options.Tasks, Start: ifSet(l, "tasks.start", func() *date { return f.Tasks.Start })}
	} else if f.Tasks != nil {
		f.Tasks.Path = l.locate("tasks", f.Tasks.Path, f.Tasks.Generate != nil)
	}
	if l.options.Usage != "" {
		f.Usage = &usageSource{
			Path: l.options.Usage, Requests: f.Usage.requests(),
			Format: ifSet(l, "usage.format", func() string { return f.Usage.Format }),
			Start:  ifSet(l, "usage.start", func() *date { return f.Usage.Start }),
		}
	} else if f.Usage != nil {
		f.Usage.Path = l.locate("usage", f.Usage.Path, f.Usage.Generate != nil)
		l.require(f.Usage.Requests == nil || f.Usage.Generate == nil, "usage.requests", "it needs a path, not generate")
	}
	l.require(f.Tasks != nil || f.Usage != nil || f.Reservations != nil || f.Jobs != nil || f.Flows != nil || f.Duration != nil, "",
		"there is nothing to run: give tasks (or --tasks), usage (or --usage), reservations, jobs, flows, or a duration")
	if f.Utilisation != nil && f.Tasks == nil {
		l.warn("utilisation", "it has no effect, because there are no tasks")
	}
}

// ifSet returns a key's value for a trace that replaces the file's. What the file
// itself says belongs to the file's own trace.
func ifSet[T any](l *loader, key string, value func() T) (none T) {
	if l.options.Set[key] != "" {
		return value()
	}
	return none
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

// work is all the load of a scenario.
type work struct {
	tasks    []workload.Task
	series   []workload.Series
	types    []int // see dealTypes
	jobs     trace.JobFile
	requests []workload.Request
}

// readWork reads or generates the load, and sets all of it on one clock.
func (l *loader) readWork(config *sim.Config) (err error) {
	w := &l.work
	if w.tasks, err = l.tasks(); err != nil {
		return err
	}
	if w.series, err = l.usage(); err != nil {
		return err
	}
	if w.jobs, err = l.jobs(); err != nil {
		return err
	}
	if w.requests, err = l.requests(config.Hosts); err != nil {
		return err
	}
	if err := l.readFlows(config); err != nil {
		return err
	}
	l.setClock()
	return nil
}

func (l *loader) tasks() (_ []workload.Task, err error) {
	var tasks trace.Dated[workload.Task]
	from := l.file.Tasks
	switch {
	case from == nil:
		return nil, nil
	case from.Generate != nil:
		tasks.Items, err = from.Generate.mix().Generate(l.options.Seed)
		l.require(err == nil, "tasks.generate", "%w", err)
		err = l.doc.Err()
	default:
		var warnings []string
		tasks, warnings, err = trace.DatedTasks(from.Path)
		l.note(warnings)
	}
	if u := l.file.Utilisation; u != nil && (u.CPU.use != nil || u.Memory.use != nil || u.Bandwidth.use != nil) {
		u.fill(tasks.Items)
	}
	l.timed = append(l.timed, timed{"tasks", tasks.Origin, from.Start, func(by time.Duration) {
		for i := range tasks.Items {
			tasks.Items[i].Submit += by
		}
	}})
	return tasks.Items, err
}

func (l *loader) usage() (_ []workload.Series, err error) {
	var usage trace.Dated[workload.Series]
	var warnings []string
	from := l.file.Usage
	switch {
	case from == nil:
		return nil, nil
	case from.Generate != nil:
		usage.Items, err = from.Generate.pattern().Stream(l.options.Seed)
		l.require(err == nil, "usage.generate", "%w", err)
		err = l.doc.Err()
	case from.Requests != nil:
		usage, warnings, err = from.Requests.web().Read(from.Path, l.options.Seed)
	default:
		usage, warnings, err = trace.DatedUsage(from.Path, from.Format)
	}
	l.note(warnings)
	l.timed = append(l.timed, timed{"usage", usage.Origin, from.Start, func(by time.Duration) { delaySeries(usage.Items, by) }})
	return usage.Items, err
}

func delaySeries(series []workload.Series, by time.Duration) {
	moved := map[*time.Duration]bool{} // Series may share their times.
	for i := range series {
		s := &series[i]
		if s.End += by; !moved[&s.Times[0]] {
			moved[&s.Times[0]] = true
			for j := range s.Times {
				s.Times[j] += by
			}
		}
	}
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
