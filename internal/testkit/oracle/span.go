package oracle

import (
	"maps"
	"math/rand/v2"
	"strconv"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// Span lets most of some jobs span hosts, and returns three of each host to run them on, some at another site.
func Span(rng *rand.Rand, jobs []workload.Job, hosts []cluster.Host) (more []cluster.Host) {
	for i := range 3 * len(hosts) {
		h := hosts[i%len(hosts)]
		h.ID, h.Labels = "n"+strconv.Itoa(i), cluster.Labels{"site": strconv.Itoa(rng.IntN(5) / 4)}
		maps.Copy(h.Labels, hosts[i%len(hosts)].Labels)
		more = append(more, h)
	}
	for i := range jobs {
		j := &jobs[i]
		if j.Nodes = rng.IntN(5) - 1; j.Nodes != 0 {
			j.Size = j.Size.Add(j.Size)
		}
	}
	return more
}
