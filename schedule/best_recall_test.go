package schedule

import (
	"strconv"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

func TestBestIsAskedAgainInALull(t *testing.T) {
	p := &Problem{Hosts: []cluster.Host{{ID: "pool", Size: cluster.Resources{4 * cluster.Core}}}}
	for i := range 2 {
		p.Jobs = append(p.Jobs, workload.Job{ID: strconv.Itoa(i), Submit: time.Duration(i) * 3 * time.Minute, Runtime: 10 * time.Minute, Size: cluster.Resources{cluster.Core}})
	}
	// This network starts a job once arrivals have paused at all.
	var n network
	n[fBias], n[fQuiet] = -0.01, 1
	result, err := Run(t.Context(), p, &scorer{network: &n})
	if err != nil {
		t.Fatal(err)
	}
	// One and a half gaps of 3 minutes, rounded down to the whole minutes of the input.
	if got := result.Ends[1].Start; got != 7*time.Minute {
		t.Errorf("the second job starts at %v, want 7m", got)
	}
}
