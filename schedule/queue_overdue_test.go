package schedule

import (
	"strconv"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

func TestBriefJobsPassOverdueOnesWithinTheGrace(t *testing.T) {
	whole := cluster.Resources{4 * cluster.Core}
	p := &Problem{Hosts: []cluster.Host{{ID: "pool", Size: whole}}, MaxWait: 10_000 * time.Second}
	// Jobs 1 and 2 are overdue when job 0 ends, and each gives a grace of 10 seconds.
	jobs := []struct{ submit, runtime, start time.Duration }{
		{0, 20_000, 0}, {1, 5000, 20_010}, {2, 5000, 25_016},
		{19_000, 11, 30_016}, {19_001, 6, 20_000}, {19_002, 6, 25_010}, {19_003, 4, 20_006},
	}
	for i, j := range jobs {
		p.Jobs = append(p.Jobs, workload.Job{ID: strconv.Itoa(i), Submit: j.submit * time.Second, Runtime: j.runtime * time.Second, Size: whole})
	}
	for i, end := range runSpec(t, p, "first-fit").Ends {
		if want := jobs[i].start * time.Second; end.Start != want {
			t.Errorf("job %d starts at %v, want %v", i, end.Start, want)
		}
	}
}
