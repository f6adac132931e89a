package trace

import (
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func TestSacctFromRealClusters(t *testing.T) {
	for name, want := range map[string]struct {
		jobs, cores int
		first       time.Duration
		warnings    []string
	}{
		// 878 rows hold 483 jobs of one CPU each.
		"hpc-cost-simulator": {374, 374, 316 * time.Second, []string{"395 rows are steps", "109 rows have no positive", "86 of them cancelled"}},
		// The second job was cancelled after 17 s, though its end is Unknown.
		"slurm2sql": {2, 3, 12805 * time.Second, []string{"3 rows are steps"}},
	} {
		f, warnings, err := Jobs(testenv.Shared(t, "data/inventory/sacct-"+name+".txt"), JobOptions{})
		if err != nil {
			t.Fatal(err)
		}
		var cpu int64
		for _, j := range f.Jobs {
			cpu += j.Size[cluster.CPU]
		}
		if len(f.Jobs) != want.jobs || cpu != int64(want.cores)*cluster.Core || f.Jobs[0].Runtime != want.first {
			t.Errorf("%s: %d jobs with %d cores, the first %+v", name, len(f.Jobs), cpu/cluster.Core, f.Jobs[0])
		}
		for _, part := range want.warnings {
			if !strings.Contains(strings.Join(warnings, "\n"), part) {
				t.Errorf("%s: %q is not in %q", name, part, warnings)
			}
		}
	}
}
