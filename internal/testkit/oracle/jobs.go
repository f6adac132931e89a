package oracle

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// Jobs returns jobs that queue for such hosts as [Hosts] gives, and a calendar that has
// a request for each. Times are a few whole nanoseconds, and estimates are exact.
func Jobs(random *rand.Rand, count int) ([]workload.Job, Calendar) {
	c, jobs := Calendar{Hosts: Hosts(random)}, make([]workload.Job, count)
	if last := &c.Hosts[len(c.Hosts)-1]; random.IntN(4) == 0 {
		last.State = cluster.Unknown
	}
	for i := range jobs {
		j := &jobs[i]
		j.ID, j.Submit, j.Runtime = fmt.Sprint("j", i), time.Duration(random.IntN(1+count/4)), time.Duration(1+random.IntN(6))
		if j.Size, j.Needs = Work(random); random.IntN(4) > 0 {
			j.Deadline = j.Submit + j.Runtime + time.Duration(random.IntN(6))
		}
		c.Requests = append(c.Requests, workload.Request{ID: j.ID, Size: j.Size, Needs: j.Needs, Start: j.Submit, Finish: j.Submit + j.Runtime, MaxDelay: time.Hour})
	}
	return jobs, c
}
