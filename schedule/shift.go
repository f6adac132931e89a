package schedule

import (
	"cmp"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/internal/shift"
)

// Shifts reports whether the goal is Carbon or Cost.
func (g Goal) Shifts() bool { return g == Carbon || g == Cost }

// Tariff returns what a goal that shifts wants low.
func (g Goal) Tariff() cluster.Tariff {
	if g == Cost {
		return cluster.Price
	}
	return cluster.Carbon
}

// foresight is how far ahead forecasts are read. The last value stands for what follows.
const foresight = 14 * day

// prospect holds the forecast of the goal's tariff for each room, from now on.
type prospect struct {
	rates []*shift.Curve
	// until is when the first of them changes, and reach how far they go.
	until, reach time.Duration
	// lead is the longest that a job may have to wait for its host to be on.
	lead time.Duration
	set  *history
}

// refresh has the forecasts reach a time.
func (o *prospect) refresh(s *State, reach time.Duration) {
	if reach = min(max(reach, s.Now), s.Now+foresight); o.set == s.history && s.Now < o.until && reach <= o.reach {
		return
	}
	*o = prospect{until: horizon, reach: max(reach+time.Hour, o.reach), set: s.history}
	sites := map[string]*shift.Curve{}
	for room := range s.hosts {
		h := &s.hosts[room]
		if site := h.Labels[cluster.SiteLabel]; sites[site] == nil {
			sites[site] = shift.NewCurve(s.Now, o.reach, func(at time.Duration) (float64, time.Duration) {
				// The rest of the present step is forecast too, or noise would favour the future.
				value, until := s.Grid.Rate(s.Goal.Tariff(), s.Host(room), max(at, s.Now+1))
				o.until = min(o.until, until)
				return value, until
			})
		}
		if o.rates = append(o.rates, sites[h.Labels[cluster.SiteLabel]]); !h.KeepOn {
			o.lead = max(o.lead, h.Power.Shutdown.Time+h.Power.Boot.Time)
		}
	}
}

func addShifting(r *registry.Registry[Policy]) {
	const waitAwhile = `Wiesner, Behnke, Scheinert, Gontarska and Thamsen, "Let's Wait Awhile", 2021`
	r.Add(Description{Name: "threshold", Summary: "for carbon or cost: waits until the rate is among the lowest of the coming day",
		Source:   `Hanafy, Liang, Bashir, Souza, Irwin and Shenoy, "Going Green for Less Green", 2024`,
		Settings: []registry.Setting{{Name: "quantile", Kind: registry.Share, Default: "30%", Min: 0, Max: 1, Help: "the share of the day that counts as low"}}},
		func(v registry.Values, _ uint64) (Policy, error) {
			return &deferrer{when: belowQuantile(v.Float("quantile"))}, nil
		})
	r.Add(Description{Name: "lowest-window", Summary: "for carbon or cost: each job runs where its forecast is lowest, whatever the others do", Source: waitAwhile},
		func(registry.Values, uint64) (Policy, error) { return &deferrer{when: lowestWindow()}, nil })
	r.Add(Description{Name: "suspend-resume", Summary: "for carbon or cost: each job runs in its lowest steps, and is suspended between them", Source: waitAwhile},
		func(registry.Values, uint64) (Policy, error) { return &interrupter{deferrer{when: inLowestSteps}}, nil })
}

// deferrer starts the oldest job whose time has come. It never holds one past its latest start.
type deferrer struct {
	prospect
	// when returns the start of a job that must end by a time, as it looks now.
	when   func(now time.Duration, rate *shift.Curve, j *WaitingJob, end time.Duration) time.Duration
	recall time.Duration
}

func (p *deferrer) Choose(s *State) (Action, error) {
	if !s.Goal.Shifts() {
		return Wait(), fault.Inputf("this policy follows carbon or price, so it needs a scenario whose jobs have the goal carbon or cost")
	}
	p.recall = horizon
	for _, a := range s.Startable {
		j := &s.Waiting[a.Job]
		p.refresh(s, max(j.Deadline, s.Now+day))
		start := j.latestStart() - p.lead
		if start > s.Now {
			start = min(start, p.when(s.Now, p.rates[a.Host], j, j.Deadline-p.lead))
		}
		if start <= s.Now {
			return a, nil
		}
		p.recall = min(p.recall, start, p.until)
	}
	return Wait(), nil
}

func (p *deferrer) Recall(*State) time.Duration { return p.recall }

func belowQuantile(share float64) func(time.Duration, *shift.Curve, *WaitingJob, time.Duration) time.Duration {
	var of *shift.Curve
	var threshold float64
	return func(now time.Duration, rate *shift.Curve, _ *WaitingJob, end time.Duration) time.Duration {
		if rate != of {
			of, threshold = rate, rate.Quantile(share, now, now+day)
		}
		if rate.At(now) <= threshold {
			return now
		}
		return end
	}
}

// lowestWindow chooses once for each job.
func lowestWindow() func(time.Duration, *shift.Curve, *WaitingJob, time.Duration) time.Duration {
	starts := map[int]time.Duration{}
	return func(now time.Duration, rate *shift.Curve, j *WaitingJob, end time.Duration) time.Duration {
		if _, chosen := starts[j.Index]; !chosen {
			starts[j.Index], _ = rate.Cheapest(now, end-j.Expected, j.Expected)
		}
		return starts[j.Index]
	}
}

func inLowestSteps(now time.Duration, rate *shift.Curve, j *WaitingJob, end time.Duration) time.Duration {
	if rate.Below(rate.At(now), now, end) < j.Expected {
		return now
	}
	return end
}

// interrupter stops a job once the steps that are lower than this one will do for the rest of it.
type interrupter struct{ deferrer }

func (p *interrupter) Suspend(s *State) (jobs []int, recall time.Duration) {
	for _, r := range s.Running {
		if deadline := s.jobs[r.Index].Deadline; s.Goal.Shifts() && deadline > r.End && r.End > s.Now {
			p.refresh(s, deadline)
			rate := p.rates[r.Host]
			// Each stop may cost a wait for the host, and the last second is not worth one.
			if more := r.End - s.Now - rate.Below(rate.At(s.Now), s.Now, deadline-p.lead); more > 0 {
				recall = min(cmp.Or(recall, horizon), p.until, s.Now+more)
			} else if r.End-s.Now > time.Second {
				jobs = append(jobs, r.Index)
			}
		}
	}
	return jobs, recall
}
