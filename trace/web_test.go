package trace

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

const twoWebDays = "time,requests\n0h,900\n6h,900\n12h,900\n18h,900\n24h,1\n30h,2\n42h,4\n"

func TestWorldCupCheckFigures(t *testing.T) {
	r, err := table.Open(testenv.Shared(t, "data/web/worldcup98-per-minute.csv.gz"), webColumns...)
	if err != nil {
		t.Fatal(err)
	}
	log, err := readRequests(r)
	if err != nil {
		t.Fatal(err)
	}
	sum := 0.0
	for _, count := range log.counts {
		sum += count
	}
	if len(log.counts) != 125300 || sum != 1352804107 || slices.Max(log.counts) != 229426 || log.step != time.Minute {
		t.Errorf("%d rows %v apart, sum %v, maximum %v", len(log.counts), log.step, sum, slices.Max(log.counts))
	}
}

func readWebText(t *testing.T, w Web, text string) (shares [][]float64, warnings []string, err error) {
	path := filepath.Join(t.TempDir(), "site.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	usage, warnings, err := w.Read(path, 1)
	series := usage.Items
	for _, s := range series {
		shares = append(shares, s.CPU.Values)
	}
	return shares, warnings, err
}

func TestWebVMsAreShiftedCopiesOfTheirDay(t *testing.T) {
	vms, warnings, err := readWebText(t, Web{VMs: 50, Day: 1, Days: 1, Peak: 0.8, Shift: 12 * time.Hour}, twoWebDays)
	if err != nil || len(vms) != 50 || len(warnings) != 1 {
		t.Fatalf("%d VMs, warnings %q, error %v", len(vms), warnings, err)
	}
	shifts := map[int]bool{}
	for _, shares := range vms {
		peak := slices.Max(shares)
		at := slices.Index(shares, peak)
		shifts[at] = true
		for i, want := range []float64{4, 1, 2, 2} {
			if math.Abs(shares[(at+i)%4]-peak*want/4) > 1e-12 || peak < 0.4 || peak > 0.8 {
				t.Fatalf("%v is not a copy of the second day", shares)
			}
		}
	}
	if len(shifts) != 3 {
		t.Errorf("the peaks fall at %v, want three places", shifts)
	}
}

func TestWebRefusals(t *testing.T) {
	for text, want := range map[string]string{
		twoWebDays:                   "days 0 to 1",
		"time,requests\n0,1\n0,2\n":  "site.csv:3",
		"time,requests\n0,1\n9,-2\n": "negative",
		"time,requests\n0,1\n9,2\n":  "no whole day",
		"time,requests\n0,1\n":       "two rows",
	} {
		_, _, err := readWebText(t, Web{VMs: 1, Day: 2, Days: 1, Peak: 1}, text)
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzWeb(f *testing.F) {
	f.Add(twoWebDays)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := table.New(source.File{Text: text}, webColumns...)
		if err != nil {
			return
		}
		if log, err := readRequests(r); err == nil {
			if counts, _, err := log.days("", Web{VMs: 10_000, Day: 1, Days: 1}); err == nil && slices.Min(counts) < 0 {
				t.Error("a count is negative")
			}
		}
	})
}
