package trace

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// The fields of a row in the Standard Workload Format that are read, from 0.
const (
	swfSubmit     = 1
	swfRun        = 3
	swfAllocated  = 4
	swfProcessors = 7
	swfRequested  = 8
	swfStatus     = 10
	swfUser       = 11
	swfPreceding  = 16
	swfFields     = 18

	swfCancelled = 5
)

// swfLog is a job log in the Standard Workload Format, in the order of its rows.
type swfLog struct {
	// processors is the machine's size, or 0 if the header does not give it.
	processors int
	jobs       []workload.Job
	// leftOut counts the rows with no positive size and run time, of which
	// cancelled have that status.
	leftOut, cancelled int
}

var swfMachine = regexp.MustCompile(`(?i)^;\s*Max(Procs|Nodes)\s*:\s*(\d{1,9})\b`)

// swfStart matches comments and then a row of numbers, which no table starts with.
var swfStart = regexp.MustCompile(`^(?:\s*;.*\n)*\s*(?:-?[\d.]+[ \t]+){17}-?[\d.]+[ \t\r]*(?:\n|$)`)

// isSWF goes by the name or, as standard input has none, by the first row.
func isSWF(file source.File) bool {
	return strings.HasSuffix(strings.ToLower(file.Base()), ".swf") || swfStart.MatchString(file.Text[:min(len(file.Text), 1<<20)])
}

// readSWF reads a log, with a warning about any rows that it leaves out.
func readSWF(file source.File) (swfLog, []string, error) {
	// A row takes at least two bytes a field, so empty lines set no room aside.
	log := swfLog{jobs: make([]workload.Job, 0, min(strings.Count(file.Text, "\n")+1, len(file.Text)/(2*swfFields)))}
	number := 0
	for line := range strings.Lines(file.Text) {
		number++
		switch line = strings.TrimSpace(line); {
		case line == "":
		case line[0] == ';':
			if m := swfMachine.FindStringSubmatch(line); m != nil && (log.processors == 0 || strings.EqualFold(m[1], "procs")) {
				log.processors, _ = strconv.Atoi(m[2]) // The pattern lets only digits through.
			}
		default:
			if err := log.addRow(line); err != nil {
				return log, nil, fault.At(file.Name, number, "%w", err)
			}
		}
	}
	if len(log.jobs) == 0 {
		return log, nil, fault.Inputf("%s has no job with a positive size and run time", file.Name)
	}
	return log, ofFile(file.Name, counted(nil, log.leftOut, unrunRows(log.cancelled))), nil
}

func (log *swfLog) addRow(line string) error {
	var fields [swfFields]string
	count := 0
	for field := range strings.FieldsSeq(line) {
		if count < swfFields {
			fields[count] = field
		}
		count++
	}
	if count != swfFields {
		return fault.Inputf("the row has %d fields, and one in SWF has %d", count, swfFields)
	}
	var values [swfFields]float64
	for _, i := range [...]int{swfSubmit, swfRun, swfAllocated, swfProcessors, swfRequested, swfStatus, swfPreceding} {
		var err error
		if values[i], err = units.Number(fields[i]); err != nil {
			return fault.Inputf("field %d: %w", i+1, err)
		}
		if values[i] > math.MaxInt32 {
			return fault.Inputf("field %d: %.60q is too large", i+1, fields[i])
		}
	}
	size := values[swfAllocated]
	if size <= 0 {
		size = values[swfProcessors]
	}
	if size < 1 || values[swfRun] <= 0 {
		if log.leftOut++; values[swfStatus] == swfCancelled {
			log.cancelled++
		}
		return nil
	}
	if values[swfSubmit] < 0 {
		return fault.Inputf("the job ran, but its submit time is unknown")
	}
	if values[swfPreceding] > 0 {
		return fault.Inputf("field %d: the job waits for job %.60s, which cannot be honoured: set the field to -1, or write tasks with the column after", swfPreceding+1, fields[swfPreceding])
	}
	seconds := func(i int) time.Duration { return time.Duration(math.Round(max(values[i], 0) * 1e9)) }
	user := fields[swfUser]
	if user[0] == '-' { // It is unknown.
		user = ""
	}
	log.jobs = append(log.jobs, workload.Job{
		ID: fields[0], User: user, Submit: seconds(swfSubmit), Runtime: seconds(swfRun), Expected: seconds(swfRequested),
		Size: cluster.Resources{cluster.CPU: int64(size) * cluster.Core}, Nodes: workload.AnyNodes,
	})
	return nil
}

func unrunRows(cancelled int) string {
	return fmt.Sprintf("rows have no positive size and run time, and are left out (%d of them cancelled)", cancelled)
}

// swfTasks turns each job into a task that takes its run time on cores of the default speed.
func swfTasks(file source.File) ([]workload.Task, []string, error) {
	log, warnings, err := readSWF(file)
	if err != nil {
		return nil, nil, err
	}
	tasks := make([]workload.Task, len(log.jobs))
	for i, job := range log.jobs {
		tasks[i] = workload.Task{ID: job.ID, Submit: job.Submit, Length: job.Runtime.Seconds() * cluster.DefaultSpeed, Cores: int(job.Size[cluster.CPU] / cluster.Core)}
	}
	return tasks, warnings, nil
}
