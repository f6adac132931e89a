package gym

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/schedule"
)

// UsualSlots is how many jobs an agent is shown, unless it asks for up to MostSlots.
const (
	UsualSlots = 16
	MostSlots  = 4096
)

var scheduleColumns = []string{
	"free_cpu", "free_memory", "free_storage", "queue", "next_end", "rate",
	"waits", "length", "waited", "slack", "cpu", "memory", "storage", "gpu",
}

// ownColumn is where those columns begin that differ from job to job.
const ownColumn = 6

// scheduler shows jobs that can start, and in a last row the choice to wait.
type scheduler struct {
	view
	slots  int
	shown  []schedule.Action
	choose chooser
	// before, if set, is told of each state.
	before func(*schedule.State)
}

func (p *scheduler) Choose(s *schedule.State) (schedule.Action, error) {
	if p.before != nil {
		p.before(s)
	}
	p.clear(p.slots+1, len(scheduleColumns))
	var nextEnd time.Duration
	if len(s.Running) > 0 {
		nextEnd = s.Running[0].End - s.Now
	}
	part := func(size *cluster.Resources, r cluster.Resource) float64 { return share(size[r], s.Capacity[r]) }
	usual := s.Past.Expected
	common := [ownColumn]float64{
		part(&s.Free, cluster.CPU), part(&s.Free, cluster.Memory), part(&s.Free, cluster.Storage),
		against(len(s.Waiting), UsualSlots), against(nextEnd.Seconds(), usual), rate(s),
	}
	deferrable := s.Goal.Shifts()
	for row, a := range p.shortlist(s) {
		j, slack, gpu := &s.Waiting[a.Job], 1.0, 0.0
		if j.Deadline > 0 {
			slack = against(j.Deadline-j.Expected-s.Now, j.Expected)
		}
		if needs := s.Needs(j.Index); needs != nil {
			gpu = against(needs.GPU, cluster.Whole)
		}
		deferrable = deferrable && j.Deadline > 0 && slack > 0
		p.mask[row] = true
		p.set(row, 0, common[:]...)
		p.set(row, ownColumn, 0, against(j.Expected.Seconds(), usual), against(s.Now-j.Submit, j.Expected), slack,
			part(&j.Size, cluster.CPU), part(&j.Size, cluster.Memory), part(&j.Size, cluster.Storage), gpu)
	}
	// An idle cluster that waited for ever would leave its jobs unfinished.
	if p.mask[p.slots] = len(s.Running) > 0 || deferrable; p.mask[p.slots] {
		p.set(p.slots, 0, common[:]...)
		p.set(p.slots, ownColumn, 1)
	}
	action, err := p.ask(p.choose)
	if err != nil || action == p.slots {
		return schedule.Wait(), err
	}
	return p.shown[action], nil
}

// shortlist returns, in order of arrival, the jobs that can start. If there are too many, it takes the oldest
// for half of the slots and the shortest for the rest: old jobs that an agent put off would hide all new ones.
func (p *scheduler) shortlist(s *schedule.State) []schedule.Action {
	if p.shown = p.shown[:0]; len(s.Startable) <= p.slots {
		p.shown = append(p.shown, s.Startable...)
		return p.shown
	}
	oldest := (p.slots + 1) / 2
	p.shown = append(p.shown, s.Startable[:oldest]...)
	for _, a := range s.Startable[oldest:] {
		at := len(p.shown)
		for at > oldest && s.Waiting[a.Job].Expected < s.Waiting[p.shown[at-1].Job].Expected {
			at--
		}
		if at < p.slots {
			p.shown = slices.Insert(p.shown[:min(len(p.shown), p.slots-1)], at, a)
		}
	}
	slices.SortFunc(p.shown, func(a, b schedule.Action) int { return a.Job - b.Job })
	return p.shown
}

// rate sets the goal's tariff, where the oldest job would start, against its forecast for the next day.
func rate(s *schedule.State) float64 {
	if !s.Goal.Shifts() {
		return 0
	}
	const hours = 24
	at := func(hour time.Duration) float64 {
		value, _ := s.Grid.Rate(s.Goal.Tariff(), s.Host(s.Startable[0].Host), s.Now+hour*time.Hour)
		return max(value, 0)
	}
	var mean float64
	for hour := range time.Duration(hours) {
		mean += at(hour+1) / hours
	}
	return against(at(0), mean)
}
