package schedule

import "time"

// setLastCall has a policy that waits asked again at the last moment that a job can start.
func (e *Env) setLastCall() {
	s, first := &e.state, horizon
	for _, a := range s.Startable {
		if j := &s.Waiting[a.Job]; j.Deadline-j.Expected > s.Now {
			first = min(first, j.Deadline-j.Expected)
		}
	}
	if first < horizon {
		e.kernel.Set(&e.lastCall, first)
	}
}

// setLullCall has a policy that waits asked again a few times if no job arrives. Room
// that it keeps for newcomers is wasted once they stop coming.
func (e *Env) setLullCall() {
	const calls, gapsApart, youngStream = 4, 1.5, 100
	s := &e.state
	if s.Past.Arrived > youngStream {
		return // A stream that has lasted this long is unlikely to end in any one lull.
	}
	step := max(time.Duration(min(gapsApart*s.Past.Gap*1e9, float64(horizon/1000)))/e.grain, 1) * e.grain
	if call := (s.Now-s.Past.Latest)/step + 1; call <= calls {
		e.kernel.Set(&e.lastCall, s.Past.Latest+call*step)
	}
}
