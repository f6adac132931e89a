package booking

import (
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// Unsuited says why the host would refuse a request even if it were empty.
func (c *Calendar) Unsuited(r *workload.Request) cluster.Reason {
	d := cluster.NewDemand(r.Size, r.Needs)
	return c.empty.Refuses(&d)
}

// OverSize reports whether a reason is that the host has too little of something.
func OverSize(reason cluster.Reason) bool {
	return reason.Cause == cluster.TooFewCores || reason.Cause == cluster.Allocated
}

// TooSmall reports whether size is what keeps a request off each of the hosts.
func (all Calendars) TooSmall(r *workload.Request) bool {
	return !slices.ContainsFunc(all, func(c *Calendar) bool { return !OverSize(c.Unsuited(r)) })
}

// Obstacles words why the hosts do not suit a request. For each cause it tells of one
// host: the one that has the most of what is short.
func (all Calendars) Obstacles(r *workload.Request) string {
	var reasons []cluster.Reason
	var texts []string
	for _, c := range all {
		reason := c.Unsuited(r)
		switch i := slices.IndexFunc(reasons, func(other cluster.Reason) bool { return other.Cause == reason.Cause && other.What == reason.What }); {
		case !reason.Refused():
		case i < 0:
			reasons, texts = append(reasons, reason), append(texts, reason.Text(c.host, "it"))
		case reason.Left > reasons[i].Left:
			reasons[i], texts[i] = reason, reason.Text(c.host, "it")
		}
	}
	return strings.Join(texts, "; ")
}
