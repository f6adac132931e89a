package schedule

import (
	"fmt"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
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

// refusal says why no host could ever run a job, or returns "".
func (q *Queue) refusal(job int) string {
	switch j := &q.jobs[job]; {
	case q.nodes != nil:
		return q.nodes.whyRejected(q.problem, job)
	case fitsAny(q.empty, j):
		return ""
	default:
		return q.problem.whyRejected(q.empty, j)
	}
}

// whyRejected words the reasons that the empty hosts give.
func (p *Problem) whyRejected(empty []cluster.Room, j *workload.Job) string {
	d := cluster.NewDemand(j.Size, j.Needs)
	most := empty[0].Refuses(&d)
	for h := range empty {
		reason := empty[h].Refuses(&d)
		if !booking.OverSize(reason) || reason.What != most.What {
			return "no host can run it: " + booking.Empty(p.Hosts, cluster.Overcommit{}).Obstacles(&workload.Request{Size: j.Size, Needs: j.Needs})
		}
		most.Left = max(most.Left, reason.Left)
	}
	return fmt.Sprintf("it needs %s of %s, and there is at most %s", cluster.FormatAmount(most.What, most.Needed), most.What, cluster.FormatAmount(most.What, most.Left))
}
