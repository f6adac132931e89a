package trace

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/workload"
)

// The columns of a table of jobs.
const (
	jobID = iota
	jobSubmit
	jobRuntime
	jobCPU
	jobMemory
	jobStorage
	jobDeadline
	jobSet
	jobExpected
	jobUser
	jobNodes
	jobNeeds
)

var jobColumns = slices.Concat([]table.Column{
	jobID:       {Name: "id", Aliases: []string{"job", "job_id"}, Required: true},
	jobSubmit:   submitColumn,
	jobRuntime:  {Name: "runtime", Aliases: []string{"duration"}, Required: true},
	jobCPU:      required(cpuColumn),
	jobMemory:   memoryColumn,
	jobStorage:  storageColumn,
	jobDeadline: {Name: "deadline", Aliases: []string{"due", "due_date"}},
	jobSet:      {Name: "set", Everyday: true},
	jobExpected: {Name: "expected", Aliases: []string{"expected_runtime", "estimate", "time_limit", "walltime"}},
	jobUser:     {Name: "user", Aliases: []string{"user_id", "user_name"}, Everyday: true},
	jobNodes:    {Name: "nodes", Aliases: []string{"nnodes", "num_nodes"}},
}, needsColumns, unhonouredOfJobs)

// maxSlack is far above any slack that makes a deadline bind.
const maxSlack = 1e6

// JobOptions says how to read jobs.
type JobOptions struct {
	// Slack, if set, gives each job without a deadline one: its submit time plus Slack
	// times its expected run time. It is at least 1.
	Slack float64
	// Span lets the cores of a job that does not give its nodes lie on any hosts, as those of a log may.
	Span bool
}

// JobFile is the jobs of a file, in the order of its rows.
type JobFile struct {
	Jobs []workload.Job
	// Capacity is the machine that an SWF header gives, or else zero.
	Capacity cluster.Resources
	// Log says that the file is an HPC log, which is judged by bounded slowdown.
	Log   bool
	Clock Clock
}

// Jobs reads batch jobs, and returns them with warnings.
//
// The file is an SWF log, the output of Slurm's sacct, or a
// table with the columns id, submit, runtime and cpu. These are optional: memory,
// storage, deadline, expected (the run time that a scheduler is told), user, nodes, set, which
// splits the file into independent runs, resources.NAME, gpu, gpu_models and where.NAME.
func Jobs(path string, options JobOptions) (JobFile, []string, error) {
	if slack := options.Slack; slack != 0 && !(slack >= 1 && slack <= maxSlack) {
		return JobFile{}, nil, fault.Inputf("the slack must be from 1 to a million: below 1 no job could meet its deadline")
	}
	var f JobFile
	warnings, err := f.read(path)
	if err != nil {
		return JobFile{}, nil, err
	}
	if len(f.Jobs) == 0 {
		return JobFile{}, nil, fault.Inputf("%s", strings.Join(append([]string{source.Name(path) + " has no jobs"}, warnings...), "\n"))
	}
	if options.Slack > 0 {
		f.addDeadlines(options.Slack)
	}
	for i := 0; options.Span && i < len(f.Jobs); i++ {
		f.Jobs[i].Nodes = cmp.Or(f.Jobs[i].Nodes, workload.AnyNodes)
	}
	return f, warnings, nil
}

func (f *JobFile) read(path string) ([]string, error) {
	file, err := source.ReadTable(path)
	switch {
	case err != nil:
		return nil, err
	case isSWF(file):
		return f.readSWF(file)
	}
	if start := sacctStart(file.Text); start > 0 && !file.IsWorkbook() {
		return f.readSacct(file, start)
	}
	r, err := table.New(file, jobColumns...)
	if err != nil {
		return nil, err
	}
	return r.Ignored(), f.readTable(r)
}

func (f *JobFile) readSWF(file source.File) ([]string, error) {
	log, warnings, err := readSWF(file)
	if f.Jobs, f.Log = log.jobs, true; log.processors > 0 {
		f.Capacity = cluster.Resources{cluster.CPU: int64(log.processors) * cluster.Core}
	}
	return warnings, err
}

func (f *JobFile) readTable(r *table.Reader) error {
	rows := min(r.Rows(), 1<<20) // Any more must first prove to be jobs.
	lines := make(map[[2]string]int, rows)
	f.Jobs = make([]workload.Job, 0, rows)
	needs, sets, users := newNeedsReader(r, jobNeeds), spellings{}, spellings{}
	for r.Next() {
		j := workload.Job{ID: r.Text(jobID), Set: sets.read(r, jobSet), User: users.read(r, jobUser), Size: readSize(r, jobCPU), Needs: needs.read()}
		key := [2]string{j.Set, j.ID}
		switch {
		case j.ID == "":
			r.Fail(jobID, "the cell is empty: give each job an id")
		case len(f.Jobs) > 0 && (j.Set == "") != (f.Jobs[0].Set == ""):
			r.Fail(jobSet, "of this row and the first, only one names its set: name it on every row")
		case lines[key] > 0:
			r.Fail(jobID, "%.60q is also on line %d: give each job of a set its own id", j.ID, lines[key])
		}
		lines[key] = r.Line()
		readJobTimes(r, &j)
		j.Nodes = readJobNodes(r)
		if len(f.Jobs) == 0 {
			f.Clock = clockOf(r, jobSubmit)
		}
		f.Jobs = append(f.Jobs, j)
	}
	return r.Err()
}

func readJobNodes(r *table.Reader) int {
	switch {
	case r.Empty(jobNodes):
		return 0
	case strings.EqualFold(r.Text(jobNodes), "any"):
		return workload.AnyNodes
	}
	nodes := r.Int(jobNodes)
	if nodes < 1 || nodes > workload.MaxNodes {
		r.Fail(jobNodes, `%.60q is not from 1 to a million, or "any"`, r.Text(jobNodes))
	}
	return int(nodes)
}

func readJobTimes(r *table.Reader, j *workload.Job) {
	if j.Submit = r.Time(jobSubmit); j.Submit < 0 {
		r.Fail(jobSubmit, "%.60q is before 0, or before 1970", r.Text(jobSubmit))
	}
	if j.Runtime = r.Duration(jobRuntime); j.Runtime == 0 {
		r.Fail(jobRuntime, "a job must run for some time")
	}
	if !r.Empty(jobExpected) {
		j.Expected = r.Duration(jobExpected)
	}
	if r.Empty(jobDeadline) {
		return
	}
	switch j.Deadline = r.Time(jobDeadline); {
	case r.Dated(jobDeadline) != r.Dated(jobSubmit):
		r.Fail(jobDeadline, "of %.60q and the submit time, %.60q, only one is a date: write them one way", r.Text(jobDeadline), r.Text(jobSubmit))
	case j.Deadline <= j.Submit:
		r.Fail(jobDeadline, "%.60q is not after the submit time, %.60q: give the time by which the job must finish, or leave the cell empty", r.Text(jobDeadline), r.Text(jobSubmit))
	}
}

func (f *JobFile) addDeadlines(slack float64) {
	for i := range f.Jobs {
		if j := &f.Jobs[i]; j.Deadline == 0 {
			allowed := time.Duration(min(math.Round(slack*float64(cmp.Or(j.Expected, j.Runtime))), float64(maxExtent)))
			j.Deadline = j.Submit + min(allowed, math.MaxInt64-j.Submit)
		}
	}
}
