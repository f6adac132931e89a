package sim

import (
	"time"

	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/plan"
)

// settledAfter is how long a policy must have left an idle fleet alone before its rounds are left
// out. It is twice the daily pattern that a forecast might still act on.
const settledAfter = 48 * time.Hour

// rest follows a round, and leaves out those up to the next event once nothing can change.
func (s *Simulation) rest(acted bool) {
	r, now := &s.rounds, s.kernel.Now()
	if acted || r.events != s.events-1 || s.busy() {
		r.idleSince = now
	}
	if r.events = s.events; now-r.idleSince < settledAfter || s.plainly ||
		s.config.Controller.Goal != plan.Energy || !consolidate.Settled(s.config.Policy) {
		return
	}
	s.kernel.Cancel(&r.timer)
	until, _, ok := s.kernel.Next()
	if !ok {
		until = s.config.Duration
	}
	// The last round before the event is held, so that it finds the policy up to date.
	skipped := max((until-now-1)/s.config.Interval-1, 0)
	r.count += int(skipped)
	s.kernel.Set(&r.timer, now+(skipped+1)*s.config.Interval)
	for _, v := range r.vms {
		w := v.monitor
		for range min(int(skipped), r.history) {
			if w.history.CPU = r.extend(w.history.CPU, 0, 1); w.hasMemory {
				w.history.Memory = r.extend(w.history.Memory, 0, 1)
			}
		}
	}
}

// busy reports whether anything asks for a resource, or waits for a round to make room.
func (s *Simulation) busy() bool {
	if s.vmsWait() || s.tasks.next > s.tasks.ended || s.jobs.next > s.jobs.ended || len(s.outages.homeless)+len(s.line.waiting)+len(s.rounds.snapshot.Moving) > 0 {
		return true
	}
	for _, v := range s.rounds.vms {
		if v.player != nil {
			return true
		}
	}
	return false
}
