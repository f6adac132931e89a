package trace

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/workload"
)

const (
	sacctWithText = "JobID|JobName|Submit|Elapsed|Comment|AllocCPUS|State|SubmitLine\n" +
		"7|NAME|2026-01-05T10:00:00|00:10:00|NOTE|4|COMPLETED|LINE\n"
	xdmodRow = "7|7|c|a,b|normal|x|x|1|u|2|2026-01-05T10:00:00|2026-01-05T10:00:00|2026-01-05T10:05:00|2026-01-05T10:15:00|00:10:00|0:0|COMPLETED|" +
		"1|4|4|0|cpu=4,node=1|cpu=4,node=1|UNLIMITED|n[1-2]|NAME\n"
)

func jobSeven() workload.Job {
	at := time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC).UnixNano()
	return workload.Job{ID: "7", Submit: time.Duration(at), Runtime: 10 * time.Minute, Size: cluster.Resources{4 * cluster.Core}, Nodes: workload.AnyNodes}
}

func jobSevenOf(user string) workload.Job {
	j := jobSeven()
	j.User = user
	return j
}

func wantJob(t *testing.T, text string, want workload.Job) {
	t.Helper()
	var f JobFile
	file := source.File{Text: source.WithoutBareReturns(text)}
	_, err := f.readSacct(file, sacctStart(file.Text))
	if strings.Contains(text, "node=1") || strings.Contains(text, "|0|1|") {
		want.Nodes = 1
	}
	if err != nil || !reflect.DeepEqual(f.Jobs, []workload.Job{want}) {
		t.Errorf("got %+v, %v from\n%s", f.Jobs, err, text)
	}
}

func TestSacctFreeTextMayHoldBars(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		var words []string
		for range 1 + random.IntN(4) {
			words = append(words, []string{"sort", "", "8", `"a"`, `"b`, "wc -l", "x,y"}[random.IntN(7)])
		}
		return strings.Join(words, "|")
	}
	for range 500 {
		fill := strings.NewReplacer("NAME", text(), "NOTE", text(), "LINE", text())
		for form, user := range map[string]string{sacctWithText: "", xdmodRow: "u"} {
			wantJob(t, fill.Replace(form), jobSevenOf(user))
			wantJob(t, strings.ReplaceAll(fill.Replace(form), "\n", "|\n"), jobSevenOf(user))
		}
	}
}

func TestSacctInOtherForms(t *testing.T) {
	quoted := `"` + strings.NewReplacer("|", `"|"`, "\n", "\"\n\"").Replace(strings.TrimSpace(sacctWithText)) + `"`
	for _, text := range []string{
		quoted, strings.ReplaceAll(quoted, "|", ";"), strings.ReplaceAll(sacctWithText, "\n", "\r"),
		"$ sacct -P -o JobID,Elapsed\n" + sacctWithText, sacctWithText + sacctWithText,
		"Job ID,Submit,Elapsed,Alloc TRES\n7,2026-01-05 10:00:00,10:00,\"cpu=4,node=1\"\n",
	} {
		wantJob(t, text, jobSeven())
	}
	wantJob(t, strings.Replace(xdmodRow, "normal|", "", 1), jobSevenOf("u"))
	const headless = "7|2026-01-05T10:00:00|2026-01-05T10:05:00|2026-01-05T10:15:00|00:10:00|UNLIMITED|4|0|1|COMPLETED"
	wantJob(t, headless, jobSeven())
	wantJob(t, headless+"|ann", jobSevenOf("ann"))
}

func TestSacctHonoursGPUsAndWaits(t *testing.T) {
	want := jobSeven()
	want.Submit, want.Needs = want.Submit+time.Minute, &cluster.Needs{GPU: 3 * cluster.Whole}
	for _, gpus := range []string{"gres/gpu=3", "gres/gpu:a100=3,gres/gpu=3,gres/gpumem=80G", "gres/gpu:a=1,gres/gpu:b=2"} {
		wantJob(t, "JobID|Submit|Eligible|Elapsed|AllocTRES\n7|2026-01-05T10:00:00|2026-01-05T10:01:00|10:00|cpu=4,"+gpus, want)
	}
}

func TestSacctInDoubtIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"JobID|Submit|Elapsed|JobName|NCPUS|Comment\n7|2026-01-05T10:00:00|10:00|a|2|4|b": "split in two ways",
		"JobID|Submit|Elapsed|NCPUS\n7|2026-01-05T10:00:00|10:00|2|4":                     "5 fields in place of 4",
		"JobID|Submit|Elapsed|NCPUS\n7|20260105|10:00|2":                                  "SLURM_TIME_FORMAT",
		"JobID|Submit|End|NCPUS\n7|2026-01-05T10:00:00|2026-01-05T11:00:00|2":             "no field Elapsed or ElapsedRaw or Start",
	} {
		refused(t, text, want, func(path string) (any, error) { return first(Jobs(path, JobOptions{})) })
	}
}
