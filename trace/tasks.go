package trace

import (
	"math"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/large"
	"github.com/tonnage/tonnage/workload"
)

// The columns of a table of tasks. Those from taskVM on make up a task's Detail.
const (
	taskID = iota
	taskSubmit
	taskLength
	taskCPU
	taskVM
	taskMemory
	taskBandwidth
	taskCPUUse
	taskMemoryUse
	taskBandwidthUse
	taskAfter
	taskColumnCount
)

var taskColumns = [taskColumnCount]table.Column{
	taskID:           {Name: "id", Aliases: []string{"task_id", "job_id", "cloudlet_id"}, Required: true},
	taskSubmit:       submitColumn,
	taskLength:       {Name: "length", Units: []string{"MI", "million instructions"}, Required: true},
	taskCPU:          {Name: "cpu", Aliases: []string{"cpus", "cores", "vcpu", "vcpus", "pes"}},
	taskVM:           {Name: "vm", Aliases: []string{"vm_id", "vm_name"}, Everyday: true},
	taskMemory:       memoryColumn,
	taskBandwidth:    {Name: "bandwidth", Aliases: []string{"bw"}},
	taskCPUUse:       {Name: "cpu_use"},
	taskMemoryUse:    {Name: "memory_use"},
	taskBandwidthUse: {Name: "bandwidth_use"},
	taskAfter:        {Name: "after", Aliases: afterAliases},
}

// Tasks reads tasks, in the order of their rows, and returns them with warnings.
//
// The file is an SWF log, a workflow in WfFormat, or a table with the columns id, submit
// and length (millions of instructions a core). These are optional: cpu (whole
// cores, 1 by default); vm; after (the ids, separated by spaces, of the tasks that
// must finish first); memory and bandwidth (an amount, or a share of the VM
// such as 100%); and cpu_use, memory_use and bandwidth_use, in the forms of
// [workload.ParseUtilisation]. Dates and Unix timestamps count from the earliest.
func Tasks(path string) ([]workload.Task, []string, error) {
	dated, warnings, err := DatedTasks(path)
	tasks, warnings := dated.undated(path, "submit", warnings)
	return tasks, warnings, err
}

// DatedTasks is [Tasks] with the date of time 0.
func DatedTasks(path string) (tasks Dated[workload.Task], warnings []string, err error) {
	file, err := source.ReadTable(path)
	if err != nil {
		return tasks, nil, err
	}
	if isJSON(file) {
		tasks.Items, err = workflowTasks(file)
		return tasks, nil, err
	} else if isSWF(file) {
		tasks.Items, warnings, err = swfTasks(file)
		return tasks, warnings, err
	}
	r, err := table.New(file, slices.Concat(taskColumns[:], needsColumns, unhonouredOfTasks)...)
	if err != nil {
		return tasks, nil, err
	}
	if needs := newNeedsReader(r, taskColumnCount); len(needs.present) > 0 {
		return tasks, nil, fault.At(r.Name(), r.Line(), "column %.60q: a task runs inside a VM and asks nothing of a host: give this to the VM, or make the tasks jobs", r.Header(needs.present[0]))
	}
	rows := readTaskRows(r)
	if r.Err() != nil {
		return tasks, nil, r.Err()
	}
	if err := checkParents(r, rows); err != nil {
		return tasks, nil, err
	}
	if len(rows) == 0 {
		return tasks, nil, fault.Inputf("%s has a header but no tasks", r.Name())
	}
	tasks, err = startAtZero(r, rows)
	return tasks, r.Ignored(), err
}

func readTaskRows(r *table.Reader) []workload.Task {
	tasks := large.Make[workload.Task](0, min(r.Rows(), 4<<20)) // Any more must first prove to be tasks.
	var ids taskIDs
	details := newTaskDetails(r)
	for r.Next() {
		tasks = append(tasks, workload.Task{})
		task, earlier := &tasks[len(tasks)-1], tasks[:len(tasks)-1]
		task.ID, task.Submit, task.Length, task.Cores = r.Text(taskID), readTime(r, taskSubmit), r.Number(taskLength), taskCores(r)
		switch {
		case task.ID == "":
			r.Fail(taskID, "the cell is empty: give each task an id")
		case ids.repeats(task.ID, earlier):
			r.Fail(taskID, "%.60q is also on line %d: give each task its own id", task.ID, r.FirstLine(taskID))
		case task.Length < 0:
			r.Fail(taskLength, "%.60q is negative: it must be 0 or more", r.Text(taskLength))
		}
		if details != nil {
			task.Detail = details.of(r)
		}
	}
	return tasks
}

func taskCores(r *table.Reader) int {
	if r.Empty(taskCPU) {
		return 1
	}
	size := r.Cores(taskCPU)
	cores := size / cluster.Core
	if size%cluster.Core != 0 || cores < 1 || cores > math.MaxInt32 {
		r.Fail(taskCPU, "%.60q is not a whole number of cores from 1 to %d: for part of a core, set cpu_use", r.Text(taskCPU), math.MaxInt32)
	}
	return int(cores)
}

// taskIDs finds repeated ids. It stays nil for as long as they rise, as most do,
// which reads a million tasks in a third of the time and half the memory.
type taskIDs idSet

func (seen *taskIDs) repeats(id string, earlier []workload.Task) bool {
	if *seen == nil {
		if len(earlier) == 0 {
			return false
		}
		if last := earlier[len(earlier)-1].ID; len(id) > len(last) || len(id) == len(last) && id > last {
			return false
		}
		*seen = make(taskIDs, len(earlier))
		for _, task := range earlier {
			(*seen)[task.ID] = struct{}{}
		}
	}
	return !idSet(*seen).add(id)
}

// startAtZero moves dates and timestamps so that the earliest is 0.
func startAtZero(r *table.Reader, tasks []workload.Task) (Dated[workload.Task], error) {
	times := newExtent()
	for i := range tasks {
		times.add(tasks[i].Submit, tasks[i].ID)
	}
	origin, date, err := times.origin(r.Dated(taskSubmit))
	if err != nil {
		return Dated[workload.Task]{}, fault.Inputf("%s: %w", r.Name(), err)
	}
	for i := 0; i < len(tasks) && origin != 0; i++ {
		tasks[i].Submit -= origin
	}
	return Dated[workload.Task]{tasks, date}, nil
}

// taskDetails lets the rows whose cells are the same share one Detail.
type taskDetails map[[taskColumnCount - taskVM]string]*workload.Detail

// newTaskDetails returns nil if the table has none of the columns.
func newTaskDetails(r *table.Reader) taskDetails {
	for col := taskVM; col < taskColumnCount; col++ {
		if r.Has(col) {
			return taskDetails{{}: nil}
		}
	}
	return nil
}

func (known taskDetails) of(r *table.Reader) *workload.Detail {
	cells := [taskColumnCount - taskVM]string{r.Text(taskVM)}
	for col := taskVM + 1; col < taskAfter; col++ {
		cells[col-taskVM] = r.Value(col)
	}
	cells[taskAfter-taskVM] = r.Text(taskAfter)
	detail, ok := known[cells]
	if !ok {
		detail = &workload.Detail{
			VM:        r.Text(taskVM),
			CPU:       taskUse(r, taskCPUUse),
			Memory:    taskAsk(r, taskMemory, taskMemoryUse, units.Memory),
			Bandwidth: taskAsk(r, taskBandwidth, taskBandwidthUse, units.Bandwidth),
		}
		if !r.Empty(taskAfter) {
			detail.After = strings.Fields(r.Text(taskAfter))
		}
		known[cells] = detail
	}
	return detail
}

func taskUse(r *table.Reader, col int) workload.Utilisation {
	if r.Empty(col) {
		return nil
	}
	return table.Parse(r, col, workload.ParseUtilisation)
}

func taskAsk(r *table.Reader, sizeCol, useCol int, parseAmount func(string) (int64, error)) workload.Ask {
	ask := workload.Ask{Use: taskUse(r, useCol)}
	switch {
	case r.Empty(sizeCol):
		return ask
	case strings.HasSuffix(r.Value(sizeCol), "%"):
		ask.Share = r.Share(sizeCol)
	default:
		ask.Amount = table.Parse(r, sizeCol, parseAmount)
	}
	if ask.Amount == 0 && ask.Share == 0 {
		return workload.Ask{} // Use alone would ask for the whole VM.
	}
	return ask
}
