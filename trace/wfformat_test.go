package trace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

const twoSteps = `{"schemaVersion": "1.5", "workflow": {"specification": {
"tasks": [{"id": "a", "children": ["b"], "outputFiles": ["x", "y"]}, {"id": "b", "inputFiles": ["x", "given"]}],
"files": [{"id": "x", "sizeInBytes": 7}, {"id": "y", "sizeInBytes": 9}]},
"execution": {"tasks": [{"id": "b", "runtimeInSeconds": 2, "coreCount": 4}, {"id": "a", "runtimeInSeconds": 0.5}]}}}`

func TestWorkflows(t *testing.T) {
	tasks, err := workflowTasks(source.File{Name: "w.json", Text: twoSteps})
	if err != nil || fmt.Sprint(tasks[0].Length, tasks[1].Cores, tasks[1].Detail.After, tasks[1].Detail.Data) != "500 4 [a] [7]" {
		t.Errorf("got %+v, %v", tasks, err)
	}
	for cause, change := range map[string][2]string{
		"w.json:3":         {`"sizeInBytes": 7`, `"sizeInBytes": "7"`},
		"no such task":     {`["b"]`, `["c"]`},
		"runtimeInSeconds": {`"runtimeInSeconds": 2, `, ``},
		"files lacks":      {`{"id": "x", "sizeInBytes": 7}, `, ``},
		"from version 1.5": {`"specification"`, `"jobs"`},
		"repeated":         {`{"id": "b", "inputFiles"`, `{"id": "a", "inputFiles"`},
	} {
		if _, err := workflowTasks(source.File{Name: "w.json", Text: strings.Replace(twoSteps, change[0], change[1], 1)}); !fault.IsInput(err) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func TestMontageHasItsCheckFigures(t *testing.T) {
	tasks, _, err := Tasks(testenv.Shared(t, "data/workflows/montage-chameleon-dss-15d-001.json.gz"))
	var edges int
	var length, bytes float64
	for _, task := range tasks {
		edges, length = edges+len(task.Detail.After), length+task.Length
		for _, sent := range task.Detail.Data {
			bytes += sent
		}
	}
	if got := fmt.Sprintf("%d %d %.0f %.0f", len(tasks), edges, length, bytes); err != nil || got != "2122 6114 78087502 414146284920" {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzWorkflow(f *testing.F) {
	f.Add(twoSteps)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := workflowTasks(source.File{Name: "w.json", Text: text}); err != nil && !fault.IsInput(err) {
			t.Error(err)
		}
	})
}
