package trace

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/workload"
)

// wfInstance is what is read of a workflow in WfCommons' WfFormat 1.5.
type wfInstance struct {
	SchemaVersion string
	Workflow      struct {
		Specification struct {
			Tasks []wfTask
			Files []struct {
				ID          string
				SizeInBytes float64
			}
		}
		Execution struct{ Tasks []wfRun }
	}
}

type wfTask struct {
	ID                                         string
	Parents, Children, InputFiles, OutputFiles []string
}

type wfRun struct {
	ID               string
	RuntimeInSeconds *float64
	CoreCount        float64
}

func isJSON(file source.File) bool { return strings.HasPrefix(strings.TrimSpace(file.Text), "{") }

// workflowTasks gives each task its recorded run time on a core of the default speed, and as its input
// from each parent the files that the one writes and the other reads.
func workflowTasks(file source.File) ([]workload.Task, error) {
	var in wfInstance
	if err := json.Unmarshal([]byte(file.Text), &in); err != nil {
		var offset int64
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = syntax.Offset
		} else if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			offset, err = kind.Offset, fmt.Errorf("%s cannot be a JSON %s", kind.Field, kind.Value)
		}
		return nil, fault.At(file.Name, 1+strings.Count(file.Text[:offset], "\n"), "%v", err)
	}
	tasks, err := in.tasks()
	if err != nil {
		return nil, fault.Inputf("%s: %w", file.Name, err)
	}
	return tasks, nil
}

func (in *wfInstance) tasks() ([]workload.Task, error) {
	specs := in.Workflow.Specification.Tasks
	if len(specs) == 0 {
		return nil, fmt.Errorf("it has no workflow.specification.tasks, as WfFormat has from version 1.5; its schemaVersion is %.20q", in.SchemaVersion)
	}
	sizes, runs, index := map[string]float64{}, map[string]wfRun{}, map[string]int{}
	for _, f := range in.Workflow.Specification.Files {
		if sizes[f.ID] = f.SizeInBytes; f.SizeInBytes < 0 {
			return nil, fmt.Errorf("the size of file %.60q is negative", f.ID)
		}
	}
	for _, run := range in.Workflow.Execution.Tasks {
		runs[run.ID] = run
	}
	tasks, writers := make([]workload.Task, len(specs)), map[string][]int{}
	for i, t := range specs {
		run := runs[t.ID]
		switch _, repeated := index[t.ID]; {
		case t.ID == "" || repeated:
			return nil, fmt.Errorf("the id of task %d, %.60q, is empty or repeated", i+1, t.ID)
		case run.RuntimeInSeconds == nil || *run.RuntimeInSeconds < 0 || run.CoreCount < 0 || run.CoreCount > 1e6:
			return nil, fmt.Errorf("task %.60q needs a runtimeInSeconds from 0 in workflow.execution.tasks, and any coreCount from 0 to a million", t.ID)
		}
		index[t.ID] = i
		tasks[i] = workload.Task{ID: t.ID, Length: *run.RuntimeInSeconds * cluster.DefaultSpeed, Cores: int(max(math.Ceil(run.CoreCount), 1)), Detail: &workload.Detail{After: t.Parents}}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(t.OutputFiles))) {
			writers[name] = append(writers[name], i)
		}
	}
	for _, t := range specs {
		for _, id := range slices.Concat(t.Parents, t.Children) {
			if _, known := index[id]; !known {
				return nil, fmt.Errorf("task %.60q names %.60q as a parent or child, but there is no such task", t.ID, id)
			}
		}
		for _, child := range t.Children {
			tasks[index[child]].Detail.After = append(tasks[index[child]].Detail.After, t.ID)
		}
	}
	for i, t := range specs {
		d := tasks[i].Detail
		d.After = slices.Compact(slices.Sorted(slices.Values(d.After)))
		d.Data = make([]float64, len(d.After))
		for _, name := range slices.Compact(slices.Sorted(slices.Values(t.InputFiles))) {
			for _, writer := range writers[name] {
				if k, isParent := slices.BinarySearch(d.After, specs[writer].ID); isParent {
					if _, listed := sizes[name]; !listed {
						return nil, fmt.Errorf("task %.60q reads %.60q, which workflow.specification.files lacks", t.ID, name)
					}
					d.Data[k] += sizes[name]
				}
			}
		}
	}
	return tasks, nil
}
