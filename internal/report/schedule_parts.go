package report

import (
	"fmt"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
)

// partJSON is one of the hosts of a job that has several.
type partJSON struct {
	Host string  `json:"host"`
	CPU  float64 `json:"cpu"`
	GPUs []int   `json:"gpus,omitempty"`
}

func (s Schedule) partsJSON(end *schedule.End) (parts []partJSON) {
	if len(end.Parts) > 1 {
		for _, p := range end.Parts {
			parts = append(parts, partJSON{s.Problem.Hosts[p.Host].ID, float64(p.Size[cluster.CPU]) / float64(cluster.Core), p.GPUs.Indices()})
		}
	}
	return parts
}

// seats returns the hosts of a job, which are none if it did not run.
func (s Schedule) seats(job int) (seats []sim.JobPart) {
	for _, p := range s.Ends[job].Held(&s.Problem.Jobs[job]) {
		seats = append(seats, sim.JobPart{Host: s.Problem.Hosts[p.Host].ID, GPUs: p.GPUs})
	}
	return seats
}

func seatsOf(j *sim.JobRecord) []sim.JobPart {
	if j.Parts == nil {
		return []sim.JobPart{{Host: j.Host, GPUs: j.GPUs}}
	}
	return j.Parts
}

// hostsCell has a bar between the hosts of a job.
func hostsCell(seats []sim.JobPart) string {
	ids := make([]string, len(seats))
	for i := range seats {
		ids[i] = seats[i].Host
	}
	return strings.Join(ids, "|")
}

// endJobRow lists a job's devices host by host, as [hostsCell] does.
func (c gpusColumn) endJobRow(r row, seats []sim.JobPart) {
	if c != "" {
		var lists []string
		for _, seat := range seats {
			if seat.GPUs != 0 {
				lists = append(lists, strings.Trim(fmt.Sprint(seat.GPUs.Indices()), "[]"))
			}
		}
		r.Text(strings.Join(lists, "|"))
	}
	r.EndRow()
}

// partIndex numbers the parts of all jobs, counting one for a job that has none.
type partIndex []struct{ job, part int32 }

func indexParts(jobs int, parts func(job int) int) (index partIndex) {
	for job := range jobs {
		for part := range max(parts(job), 1) {
			index = append(index, struct{ job, part int32 }{int32(job), int32(part)})
		}
	}
	return index
}

// parts numbers the parts of a schedule, and gives each by its number. One of a job that did not run is on NoHost.
func (s Schedule) parts() (count int, at func(i int) (job int, part schedule.Part)) {
	index := indexParts(len(s.Ends), func(job int) int { return len(s.Ends[job].Parts) })
	return len(index), func(i int) (int, schedule.Part) {
		job := int(index[i].job)
		j, end := &s.Problem.Jobs[job], &s.Ends[job]
		if end.Parts == nil {
			return job, schedule.Part{Host: end.Host, Size: j.Size, Needs: j.Needs, GPUs: end.GPUs}
		}
		return job, end.Parts[index[i].part]
	}
}
