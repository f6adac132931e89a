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
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// sacctFormat is the fields to ask sacct for, and those of output with no header.
const sacctFormat = "JobID,Submit,Start,End,Elapsed,Timelimit,AllocCPUS,ReqMem,NNodes,State"

// sacctCostFormat is the fields that AWS's HPC Cost Simulator records, with no header.
const sacctCostFormat = "State,JobID,ReqCPUS,ReqMem,ReqNodes,Constraints,Submit,Eligible,Start,Elapsed,Suspended,End,ExitCode," +
	"DerivedExitCode,AllocNodes,NCPUS,MaxDiskRead,MaxDiskWrite,MaxPages,MaxRSS,MaxVMSize,CPUTime,UserCPU,SystemCPU,TotalCPU"

var (
	sacctHeader = regexp.MustCompile(`(?i)\b(Elapsed(Raw)?|(Alloc|N|Req)CPUS|AllocTRES)\b`)
	sacctBare   = regexp.MustCompile(`^[^,;]*\|\d{4}-\d\d-\d\dT`)
	sacctCost   = regexp.MustCompile(`^[A-Z_]+( by \d+)?\|\d([^|]*\|){23}`)
	sacctEnded  = regexp.MustCompile(`^(CANCELLED|COMPLETED|FAILED|TIMEOUT|OUT_OF_ME|NODE_FAIL|PREEMPTED|DEADLINE)`)
	sacctDashes = regexp.MustCompile(`-+`)
	// sacctMemory matches MiB or a binary suffix, and before Slurm 21.08 c for each core or n for each node.
	sacctMemory = regexp.MustCompile(`^([\d.]+)([KMGTP]?)([cn?]?)$`)
)

func isSacct(text string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	lower := strings.ToLower(first)
	return sacctBare.MatchString(first) || strings.Contains(lower, "jobid") && !strings.Contains(lower, "runtime") && sacctHeader.MatchString(first)
}

// sacctLog reads sacct's output. That is not CSV: nothing in it is quoted, and
// without --parsable2 its columns are set by a row of dashes.
type sacctLog struct {
	separator string
	spans     [][]int
	columns   map[string]int
	width     int
	cells     []string
	// ragged allows one more field at the end of a row: the partition, in sacctCostFormat.
	ragged bool

	jobs                             []workload.Job
	steps, unrun, cancelled, running int
}

func (f *JobFile) readSacct(file source.File) ([]string, error) {
	var log sacctLog
	number, read := 0, 0
	for line := range strings.Lines(file.Text) {
		number, read = number+1, read+len(line)
		var err error
		switch line = strings.TrimRight(line, "\r\n"); {
		case strings.Trim(line, "- \t") == "":
		case log.columns != nil:
			err = log.addRow(line)
		case sacctBare.MatchString(line):
			format := sacctFormat
			if log.ragged = sacctCost.MatchString(line); log.ragged {
				format = sacctCostFormat
			}
			if err = log.readHeader(strings.ReplaceAll(format, ",", "|"), ""); err == nil {
				err = log.addRow(line)
			}
			if err != nil {
				err = fmt.Errorf("%w; with no header, the fields must be %s", err, sacctFormat)
			}
		default:
			next, _, _ := strings.Cut(file.Text[read:], "\n")
			err = log.readHeader(line, next)
		}
		if err != nil {
			return nil, fault.At(file.Name, number, "%w", err)
		}
	}
	f.Jobs, f.Log, f.Clock.Zone = log.jobs, true, time.UTC
	warnings := counted(nil, log.steps, "rows are steps, which their jobs already cover")
	warnings = counted(warnings, log.unrun, unrunRows(log.cancelled))
	warnings = counted(warnings, log.running, "rows are jobs that had not ended, and are left out")
	return ofFile(file.Name, warnings), nil
}

func (log *sacctLog) readHeader(line, next string) error {
	if at := strings.IndexAny(line, "|,;\t"); at >= 0 {
		log.separator = line[at : at+1]
	} else if strings.Trim(next, "- \r") == "" {
		log.spans = sacctDashes.FindAllStringIndex(next, -1)
	}
	log.split(line)
	log.columns, log.width = make(map[string]int), len(log.cells)
	for i, name := range log.cells {
		log.columns[strings.ToLower(strings.TrimSpace(name))] = i
	}
	for _, names := range [][]string{{"JobID", "JobIDRaw"}, {"Submit"}, {"AllocCPUS", "NCPUS", "ReqCPUS", "AllocTRES"}, {"Elapsed", "ElapsedRaw", "End"}} {
		if !slices.ContainsFunc(names, log.has) {
			return fmt.Errorf("there is no field %s: run sacct --parsable2 --format=%s", strings.Join(names, " or "), sacctFormat)
		}
	}
	return nil
}

func (log *sacctLog) has(name string) bool {
	_, ok := log.columns[strings.ToLower(name)]
	return ok
}

func (log *sacctLog) split(line string) {
	log.cells = log.cells[:0]
	if log.separator != "" {
		log.cells = slices.AppendSeq(log.cells, strings.SplitSeq(line, log.separator))
	}
	for _, span := range log.spans {
		log.cells = append(log.cells, line[min(span[0], len(line)):min(span[1], len(line))])
	}
}

// get returns the first of the named cells that holds a value.
func (log *sacctLog) get(names ...string) string {
	for _, name := range names {
		if i, ok := log.columns[name]; ok {
			switch cell := strings.TrimSpace(log.cells[i]); cell {
			case "", "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID":
			default:
				return cell
			}
		}
	}
	return ""
}

func (log *sacctLog) addRow(line string) (err error) {
	// --parsable ends each row with one more separator.
	if log.split(line); len(log.cells) == log.width+1 && (log.ragged || log.cells[log.width] == "") {
		log.cells = log.cells[:log.width]
	}
	if len(log.cells) != log.width {
		return fmt.Errorf("the row has %d fields in place of %d", len(log.cells), log.width)
	}
	j, state := workload.Job{ID: log.get("jobid", "jobidraw")}, log.get("state")
	if strings.Contains(j.ID, ".") {
		log.steps++
		return nil
	}
	if err := cmp.Or(log.readTimes(&j), log.readSize(&j)); err != nil {
		return err
	}
	ended := sacctEnded.MatchString(state) && j.Runtime > 0
	switch {
	case state == "RUNNING" || state == "SUSPENDED" || !ended && log.has("end") && log.get("end") == "" && log.get("start") != "":
		log.running++
	case j.Runtime <= 0 || j.Size[cluster.CPU] == 0:
		if log.unrun++; strings.HasPrefix(state, "CANCELLED") {
			log.cancelled++
		}
	case j.ID == "" || log.get("submit") == "":
		return errors.New("the job ran, but its id or submit time is unknown")
	default:
		log.jobs = append(log.jobs, j)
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
	if seconds, notWhole := strconv.ParseUint(text, 10, 32); notWhole == nil {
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
	return err
}
