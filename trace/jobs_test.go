package trace

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/workload"
)

const (
	jobsText  = "set,id,submit,runtime,cpu,memory,storage,deadline,expected\na,1,5,2,1,2,3,9,\nb,1,0,1m,0.5,1,0,,90\n"
	sacctRows = `7|2026-01-05T10:00:00|2026-01-05T10:01:00|2026-01-06T11:01:00|1-01:00:00|2-00:00:00|8|500Mc|2|COMPLETED
7.batch|2026-01-05T10:01:00|2026-01-05T10:01:00|2026-01-06T11:01:00|1-01:00:00||4||1|COMPLETED
8_1|2026-01-05T10:02:00|2026-01-05T10:02:00|2026-01-05T10:03:30|01:30|UNLIMITED|4|2Gn|2|CANCELLED by 1000
9|2026-01-05T10:03:00|None|2026-01-05T10:04:00|00:00:00|01:00:00|0|4G|1|CANCELLED by 1000
10|2026-01-05T10:04:00|Unknown|Unknown|00:00:00|Partition_Limit|1|0?|1|PENDING
11|2026-01-05T10:05:00|2026-01-05T10:05:00|Unknown|00:10:00|01:00:00|1|4G|1|RUNNING
`
	sacctAligned = `JobID         JobName              Submit    Elapsed       AllocTRES
--------- ----------- ------------------- ---------- ---------------
12          two words 2026-01-05T10:00:00   00:10:00  cpu=2,mem=1.5G
`
)

func TestJobsFromATable(t *testing.T) {
	f, warnings, err := Jobs(savedTable(t, jobsText), JobOptions{Slack: 1.5})
	want := []workload.Job{
		{ID: "1", Set: "a", Submit: 5 * time.Second, Runtime: 2 * time.Second, Deadline: 9 * time.Second, Size: cluster.Resources{cluster.Core, 2 * cluster.GiB, 3 * cluster.GiB}},
		{ID: "1", Set: "b", Runtime: time.Minute, Expected: 90 * time.Second, Deadline: 135 * time.Second, Size: cluster.Resources{cluster.Core / 2, cluster.GiB}},
	}
	if err != nil || len(warnings) > 0 || f.Log || !slices.Equal(f.Jobs, want) {
		t.Errorf("got %+v, %v, %v", f, warnings, err)
	}
}

func TestJobsFromSacct(t *testing.T) {
	at := time.Duration(time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC).UnixNano())
	want := []workload.Job{
		{ID: "7", Submit: at, Runtime: 25 * time.Hour, Expected: 48 * time.Hour, Size: cluster.Resources{8 * cluster.Core, 4000 << 20}, Nodes: 2},
		{ID: "8_1", Submit: at + 2*time.Minute, Runtime: 90 * time.Second, Size: cluster.Resources{4 * cluster.Core, 4 * cluster.GiB}, Nodes: 2},
	}
	headed := strings.ReplaceAll(strings.TrimSuffix(sacctFormat, ",User"), ",", "|") + "\n" + sacctRows
	for _, text := range []string{sacctRows, headed, strings.ReplaceAll(headed, "\n", "|\r\n"), strings.ReplaceAll(sacctRows, "\n", "|\n"), strings.ReplaceAll(headed, "|", ",")} {
		f, warnings, err := Jobs(savedTable(t, text), JobOptions{})
		if err != nil || !f.Log || !slices.Equal(f.Jobs, want) {
			t.Fatalf("got %+v, %v from\n%s", f, err, text)
		}
		for _, part := range []string{"1 rows are steps", "2 rows have no positive size and run time, and are left out (1 of them cancelled)", "1 rows are jobs that had not ended"} {
			if !strings.Contains(strings.Join(warnings, "\n"), part) {
				t.Errorf("no %q in %q", part, warnings)
			}
		}
	}
	f, _, err := Jobs(savedTable(t, sacctAligned), JobOptions{})
	if want := (workload.Job{ID: "12", Submit: at, Runtime: 10 * time.Minute, Size: cluster.Resources{2 * cluster.Core, 1536 << 20}, Nodes: workload.AnyNodes}); err != nil || f.Jobs[0] != want {
		t.Errorf("aligned: got %+v, %v", f, err)
	}
}

func TestJobsRefusals(t *testing.T) {
	const head = "id,submit,runtime,cpu,deadline\n"
	for text, want := range map[string]string{
		head:                                              "has no jobs",
		head + "a,0,0,1,\n":                               "must run for some time",
		head + "a,0,1,1,\na,1,1,1,\n":                     "also on line 2",
		head + "a,-1,1,1,\n":                              "before 0",
		head + "a,5,1,1,4\n":                              "not after the submit time",
		head + "a,5,1,1,2026-01-01\n":                     "only one is a date",
		"JobID|Elapsed|AllocCPUS\n1|1:00|1":               "no field Submit",
		"set," + head + ",a,0,1,1,\nx,b,0,1,1,":           "only one names its set",
		"1|2026-01-05T10:00:00|4\n":                       "with no header, the fields must be",
		"JobID|Submit|Elapsed|NCPUS\n1|yesterday|01:00|1": "SLURM_TIME_FORMAT",
		"JobID|Submit|Elapsed|NCPUS|ReqMem\n1|2026-01-05T10:00:00|01:00|1|1Gn": "add the field NNodes",
	} {
		if _, _, err := Jobs(savedTable(t, text), JobOptions{}); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestJobsOfPublicLogs(t *testing.T) {
	// Each holds the processors, valid jobs, processor seconds, jobs with a requested time, and those past it.
	for name, want := range map[string][5]int64{
		"LLNL-Thunder-2007-1.1-cln": {4008, 113613, 44985495280, 33416, 1101},
		"LLNL-Atlas-2006-2.1-cln":   {9216, 36600, 108249345064, 31248, 3351},
		"NASA-iPSC-1993-3.1-cln":    {128, 18066, 474238015, 0, 0},
		"SDSC-SP2-1998-4.2-cln":     {128, 54034, 6727555216, 53999, 4134},
		"HPC2N-2002-2.2-cln":        {240, 202871, 15772140964, 202871, 14817},
		"CTC-SP2-1996-3.1-cln":      {338, 77205, 8334848002, 77199, 7174},
		"KTH-SP2-1996-2.1-cln":      {100, 28467, 2016591520, 28467, 475},
		"lublin_256":                {256, 10000, 2092781168, 0, 0},
	} {
		f, _, err := Jobs(testenv.Shared(t, "data/swf/"+name+".swf.gz"), JobOptions{})
		got := [5]int64{f.Capacity[cluster.CPU] / cluster.Core, int64(len(f.Jobs))}
		for _, j := range f.Jobs {
			got[2] += int64(j.Runtime/time.Second) * (j.Size[cluster.CPU] / cluster.Core)
			if j.Expected > 0 {
				got[3]++
			}
			if j.Runtime > cmp.Or(j.Expected, j.Runtime) {
				got[4]++
			}
		}
		if err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
}

func TestJobsOnEitherSideOfAWindowAreSeparateSets(t *testing.T) {
	f := JobFile{Jobs: []workload.Job{{ID: "d", Submit: 9}, {ID: "b", Submit: 2}, {ID: "c", Submit: 2}, {ID: "a", Submit: 1}, {ID: "e", Set: "+"}}}
	inside, outside, err := f.Window(1, 2)
	var names []string
	for _, j := range append(inside, outside...) {
		names = append(names, j.ID+j.Set)
	}
	if got := strings.Join(names, " "); err != nil || got != "b c a d++ e+" {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzJobs(f *testing.F) {
	for _, text := range []string{jobsText, sacctRows, sacctAligned, sacctWithText, xdmodRow} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var jobs JobFile
		file := source.File{Name: "jobs", Text: text}
		r, err := table.New(file, jobColumns...)
		if start := sacctStart(text); start > 0 {
			_, err = jobs.readSacct(file, start)
		} else if err == nil {
			err = jobs.readTable(r)
		}
		if err != nil {
			if !fault.IsInput(err) {
				t.Fatal(err)
			}
			return
		}
		jobs.addDeadlines(maxSlack)
		for _, j := range jobs.Jobs {
			if j.ID == "" || j.Submit < 0 || j.Runtime <= 0 || j.Expected < 0 || j.Deadline < j.Submit || !(cluster.Resources{}).Within(j.Size) {
				t.Fatalf("%+v", j)
			}
		}
	})
}

func TestJobsNameTheirUsers(t *testing.T) {
	for text, want := range map[string]string{
		"id,submit,runtime,cpu,user\na,0,5,1,ann\n":      "ann",
		"1 0 0 5 1 -1 -1 1 9 -1 1 42 3 -1 -1 -1 -1 -1\n": "42",
		"1 0 0 5 1 -1 -1 1 9 -1 1 -1 3 -1 -1 -1 -1 -1\n": "",
	} {
		path := filepath.Join(t.TempDir(), "jobs")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if f, _, err := Jobs(path, JobOptions{}); err != nil || f.Jobs[0].User != want {
			t.Errorf("got %+v, %v from %q", f.Jobs, err, text)
		}
	}
}
