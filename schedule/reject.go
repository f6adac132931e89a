package schedule

import (
	"cmp"
	"fmt"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

func (p *Problem) emptyRooms() []cluster.Room {
	rooms := make([]cluster.Room, len(p.Hosts))
	for h := range rooms {
		rooms[h] = cluster.NewRoom(&p.Hosts[h], cluster.Overcommit{})
	}
	return rooms
}

func fitsAny(rooms []cluster.Room, j *workload.Job) bool {
	for h := range rooms {
		if rooms[h].FitsSize(&j.Size) && (j.Needs == nil || rooms[h].Fits(new(cluster.NewDemand(j.Size, j.Needs)))) {
			return true
		}
	}
	return false
}

// whyRejected words the reason of the empty host that passes the most filters.
func (p *Problem) whyRejected(empty []cluster.Room, job int) string {
	d := cluster.NewDemand(p.Jobs[job].Size, p.Jobs[job].Needs)
	host, nearest, alike := 0, empty[0].Refuses(&d), true
	for h := range empty {
		reason := empty[h].Refuses(&d)
		alike = alike && reason.What == nearest.What
		if cmp.Or(cmp.Compare(reason.Cause, nearest.Cause), cmp.Compare(reason.Left, nearest.Left)) > 0 {
			host, nearest = h, reason
		}
	}
	if what := nearest.What; alike && nearest.Needed > 0 {
		return fmt.Sprintf("it needs %s of %s, and there is at most %s", cluster.FormatAmount(what, nearest.Needed), what, cluster.FormatAmount(what, nearest.Left))
	}
	return "no host can run it, even when empty: " + nearest.Text(&p.Hosts[host], "the job")
}
