package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

var (
	sacctID     = regexp.MustCompile(`(?i)\bJob[ _]?ID`)
	sacctHeader = regexp.MustCompile(`(?i)\b(Elapsed(Raw)?|(Alloc|N|Req)[ _]?CPUS|Alloc[ _]?TRES)\b`)
	sacctBare   = regexp.MustCompile(`\|"?\d{4}-\d\d-\d\dT`)
	sacctEnded  = regexp.MustCompile(`^(CANCELLED|COMPLETED|FAILED|TIMEOUT|OUT_OF_ME|NODE_FAIL|PREEMPTED|DEADLINE)`)
	// sacctMemory matches MiB or a binary suffix, and before Slurm 21.08 c for each core or n for each node.
	sacctMemory = regexp.MustCompile(`^([\d.]+)([KMGTP]?)([cn?]?)$`)
	// sacctGPUs matches a count of all GPUs, or of those of one type, in AllocTRES or the older AllocGRES.
	sacctGPUs = regexp.MustCompile(`^(?:gres/)?gpu(:[^:=]+)?[=:](\d{1,6})$`)
)

// sacctStart returns the line, from 1, of the header or else of the first row. It is 0 if the text is not sacct's.
func sacctStart(text string) int {
	number := 0
	for line := range strings.Lines(text[:min(len(text), table.MaxLine)]) {
		number++
		lower := strings.ToLower(line)
		switch {
		case sacctBare.MatchString(line):
			return number
		case strings.Contains(lower, "runtime") || strings.Contains(lower, "duration") || number > table.MaxTitle:
			return 0
		case sacctID.MatchString(line) && sacctHeader.MatchString(line) && !strings.Contains(lower, "sacct "):
			return number
		}
	}
	return 0
}

// sacctLog gathers the jobs in sacct's output.
type sacctLog struct {
	*sacctFields
	jobs []workload.Job
	// seen finds the jobs that two overlapping exports both list.
	seen map[sacctRun]bool
	// gpus lets the jobs that ask for as many share their needs.
	gpus map[int64]*cluster.Needs

	steps, unrun, cancelled, running, repeats int
}

type sacctRun struct {
	id              string
	submit, runtime time.Duration
}

func (f *JobFile) readSacct(file source.File, start int) ([]string, error) {
	log := sacctLog{seen: map[sacctRun]bool{}, gpus: map[int64]*cluster.Needs{}}
	number, read, header := 0, 0, ""
	for line := range strings.Lines(file.Text) {
		number, read = number+1, read+len(line)
		var err error
		switch line = strings.TrimRight(line, "\r\n"); {
		case number < start, line == header, strings.Trim(line, "-|,; \t") == "", line[0] == '#':
		case log.sacctFields != nil:
			err = log.addRow(line)
		case sacctBare.MatchString(line):
			if log.sacctFields, err = headlessFields(line); err == nil {
				err = log.addRow(line)
			}
		default:
			next, _, _ := strings.Cut(file.Text[read:], "\n")
			log.sacctFields, header = newSacctFields(line, next), line
			err = log.checkHeader()
		}
		if err != nil {
			return nil, fault.At(file.Name, number, "%w", err)
		}
	}
	f.Jobs, f.Log, f.Clock.Zone = log.jobs, true, time.UTC
	warnings := counted(nil, log.steps, "rows are steps, which their jobs already cover")
	warnings = counted(warnings, log.unrun, unrunRows(log.cancelled))
	warnings = counted(warnings, log.running, "rows are jobs that had not ended, and are left out")
	return ofFile(file.Name, counted(warnings, log.repeats, "rows repeat a job, which counts once")), nil
}

func (log *sacctLog) checkHeader() error {
	for _, names := range [][]string{{"JobID", "JobIDRaw"}, {"Submit"}, {"AllocCPUS", "NCPUS", "ReqCPUS", "AllocTRES"}, {"Elapsed", "ElapsedRaw", "Start"}, {"Elapsed", "ElapsedRaw", "End"}} {
		if !slices.ContainsFunc(names, log.has) {
			return fmt.Errorf("there is no field %s: run sacct --parsable2 --format=%s", strings.Join(names, " or "), sacctFormat)
		}
	}
	return nil
}

func (log *sacctLog) addRow(line string) error {
	if err := log.split(line); err != nil {
		return err
	}
	j, state := workload.Job{ID: log.get("jobid", "jobidraw"), User: log.get("user", "uid")}, log.get("state")
	if strings.Contains(j.ID, ".") {
		log.steps++
		return nil
	}
	if err := cmp.Or(log.readTimes(&j), log.readSize(&j)); err != nil {
		return err
	}
	ended, run := sacctEnded.MatchString(state) && j.Runtime > 0, sacctRun{j.ID, j.Submit, j.Runtime}
	switch {
	case state == "RUNNING" || state == "SUSPENDED" || !ended && log.has("end") && log.get("end") == "" && log.get("start") != "":
		log.running++
	case j.Runtime <= 0 || j.Size[cluster.CPU] == 0:
		if log.unrun++; strings.HasPrefix(state, "CANCELLED") {
			log.cancelled++
		}
	case j.ID == "" || log.get("submit") == "":
		return errors.New("the job ran, but its id or submit time is unknown")
	case log.seen[run]:
		log.repeats++
	default:
		j.Needs = log.needs()
		log.jobs, log.seen[run] = append(log.jobs, j), true
	}
	return nil
}

// sacctField parses the first of the named cells that holds a value, and keeps the first error.
func sacctField[T any](log *sacctLog, failure *error, parse func(string) (T, error), names ...string) (value T) {
	text := log.get(names...)
	if text == "" {
		return value
	}
	value, err := parse(text)
	if err != nil && *failure == nil {
		*failure = fmt.Errorf("field %s: %w", names[0], err)
	}
	return value
}

func (log *sacctLog) readTimes(j *workload.Job) (err error) {
	j.Submit = sacctField(log, &err, sacctTime, "submit")
	start, end := sacctField(log, &err, sacctTime, "start"), sacctField(log, &err, sacctTime, "end")
	// A job that waits for another, a hold or a begin time joins the queue once it is eligible.
	if eligible := sacctField(log, &err, sacctTime, "eligible"); start == 0 || eligible <= start {
		j.Submit = max(j.Submit, eligible)
	}
	// Elapsed is right across a change of the clocks, and leaves out time suspended.
	j.Runtime = sacctField(log, &err, sacctSpan, "elapsed", "elapsedraw")
	if log.get("elapsed", "elapsedraw") == "" && start > 0 && end > 0 {
		j.Runtime = end - start
	}
	minutes := func(text string) (time.Duration, error) { return units.Duration(text + "m") }
	j.Expected = cmp.Or(sacctField(log, &err, sacctSpan, "timelimit"), sacctField(log, &err, minutes, "timelimitraw"))
	return err
}

func sacctTime(text string) (time.Duration, error) {
	date, err := time.Parse("2006-01-02T15:04:05", strings.Replace(text, " ", "T", 1))
	if seconds, notWhole := strconv.ParseUint(text, 10, 32); notWhole == nil && (seconds == 0 || seconds >= 1e8) { // not 20260131, nor a day number
		date, err = time.Unix(int64(seconds), 0), nil
	}
	if err != nil || date.Unix() < 0 || date.Year() > 2200 {
		return 0, fmt.Errorf("%.60q is not a time like 2026-01-31T14:30:00: run sacct with SLURM_TIME_FORMAT=standard", text)
	}
	return time.Duration(date.UnixNano()), nil
}

// sacctSpan reads [DD-[HH:]]MM:SS, or seconds.
func sacctSpan(text string) (time.Duration, error) {
	if strings.Count(text, ":") == 1 && !strings.Contains(text, "-") {
		text = "00:" + text
	}
	return units.Duration(text)
}

func (log *sacctLog) readSize(j *workload.Job) (err error) {
	tres := make(map[string]string)
	for part := range strings.SplitSeq(log.get("alloctres"), ",") {
		name, value, _ := strings.Cut(part, "=")
		tres[name] = value
	}
	cores, err := units.Cores(cmp.Or(log.get("alloccpus", "ncpus"), tres["cpu"], log.get("reqcpus"), "0"))
	if err != nil {
		return fmt.Errorf("the count of CPUs: %w", err)
	}
	text := cmp.Or(tres["mem"], log.get("reqmem"), "0")
	parts := sacctMemory.FindStringSubmatch(text)
	if parts == nil {
		return fmt.Errorf("%.60q is not an amount of memory like 4G or 500Mc", text)
	}
	memory, err := units.Bytes(parts[1] + cmp.Or(parts[2], "M") + "iB")
	times := int64(1)
	switch parts[3] {
	case "c":
		times = cores / cluster.Core
	case "n":
		if times = sacctField(log, &err, units.Int, "nnodes", "allocnodes"); log.get("nnodes", "allocnodes") == "" && memory > 0 {
			return fmt.Errorf("the memory %.60q is for each node: add the field NNodes", text)
		}
	}
	if cores > largestSize[cluster.CPU] || times < 0 || memory > largestSize[cluster.Memory]/max(times, 1) {
		return errors.New("the size is negative, or above the limit of 100,000 cores and 8 PiB")
	}
	j.Size = cluster.Resources{cluster.CPU: cores, cluster.Memory: memory * times}
	// A count that sacct has rounded, such as 1.5K, is as good as none.
	j.Nodes = workload.AnyNodes
	if nodes, unknown := strconv.ParseInt(cmp.Or(log.get("nnodes", "allocnodes"), tres["node"]), 10, 32); unknown == nil && nodes > 0 && nodes*cluster.Core <= cores {
		j.Nodes = int(nodes)
	}
	return err
}

// needs returns the job's GPUs, or nil. Slurm lists them all together, by type, or both ways.
func (log *sacctLog) needs() *cluster.Needs {
	var all, typed int64
	for part := range strings.SplitSeq(log.get("alloctres")+","+log.get("allocgres"), ",") {
		if match := sacctGPUs.FindStringSubmatch(part); match != nil {
			count, _ := strconv.ParseInt(match[2], 10, 64) // The pattern lets only digits through.
			if match[1] == "" {
				all = count
			} else {
				typed += count
			}
		}
	}
	count := cmp.Or(all, typed)
	if count > 0 && log.gpus[count] == nil {
		log.gpus[count] = &cluster.Needs{GPU: count * cluster.Whole}
	}
	return log.gpus[count]
}
