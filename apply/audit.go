package apply

import (
	"cmp"
	"context"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/state"
)

// entry returns what the audit log says of a step.
func (r *run) entry(i int, outcome string) audit.Entry {
	step := r.steps[i]
	e := audit.Entry{
		Time: r.clock.Now(), Actor: r.actor(), Action: string(step.Action), What: step.String(), VM: step.VM, From: step.From, Host: step.Host,
		Why: step.Reason, Plan: r.Name, Outcome: outcome, Cause: step.Cause,
	}
	if step.Action == Move && r.planned(step.VM).Title() != step.VM {
		step.VM = r.planned(step.VM).Title()
		e.What = step.String()
	}
	if _, evicts := r.cluster.(driver.Evictor); evicts && step.Action != Move {
		e.What += " (by its cordon alone)"
	}
	return e
}

func (r *run) actor() audit.Actor { return audit.Actor{Who: r.Who, Via: r.Via} }

// log adds an entry. After one that fails, the run ends with that error, and no further step begins.
func (r *run) log(e audit.Entry) {
	if r.unaudited == nil {
		r.unaudited = audit.Add(r.State, e)
	}
}

// begin returns an error unless the step may now be asked for.
func (r *run) begin(i int) error {
	r.lapse(i)
	r.log(r.entry(i, audit.Begun))
	r.open[i] = true
	return r.unaudited
}

// lapse ends a step that an earlier run began, and of which the cluster shows no sign.
func (r *run) lapse(i int) {
	if e := r.entry(i, audit.Interrupted); r.open[i] {
		e.Cause, r.open[i] = errNeverAsked.Error(), false
		r.log(e)
	}
}

// audit notes how a step ended.
func (r *run) audit(i int) {
	switch status := r.steps[i].Status; {
	// What waits for a deferred step is only deferred too.
	case status == Deferred, status == Held && slices.ContainsFunc(r.steps, func(s Step) bool { return s.Status == Deferred }):
		r.lapse(i)
	case status == Done && r.pending(i) && !r.open[i]: // The log had its end before the journal did.
	case slices.Contains([]Status{Done, Failed, Refused, Held}, status):
		r.open[i] = false
		r.log(r.entry(i, string(status)))
	}
}

// endUnended ends, by what the cluster shows now, all that a run which was cut off left begun in the
// audit log. It leaves a step that this run will follow, and a move that may yet land.
func (r *run) endUnended(now view) error {
	unended, err := audit.Unended(r.State, string(PowerOn), string(Move), string(PowerOff), "cordon", "uncordon", "cancel")
	for _, e := range unended {
		action, flying := Action(e.Action), false
		i := slices.IndexFunc(r.steps, func(s Step) bool {
			return s.Status == UnderWay && s.Action == action && s.VM == e.VM && s.From == e.From && s.Host == e.Host
		})
		if i >= 0 && e.Plan == r.Name {
			r.open[i] = true
			continue
		} else if action == Move {
			if flying, err = r.abandon(e.VM); err != nil {
				return err
			}
		}
		switch e = e.Cut(r.clock.Now()); {
		case flying:
			continue
		case action == Move && now.place(e.VM) == e.Host, action == PowerOn && now.state(e.Host) == cluster.On, action == PowerOff && now.state(e.Host) == cluster.Off:
			e.Outcome, e.Cause = audit.Done, ""
		}
		r.log(e)
	}
	return cmp.Or(err, r.unaudited)
}

// abandon leaves the end of a VM's move to whichever snapshot finds it, and reports whether there is such a move.
func (r *run) abandon(vm string) (flying bool, err error) {
	if _, evicts := r.cluster.(driver.Evictor); evicts {
		return false, nil
	}
	err = r.folder.Update(func(m *state.Memory) {
		f := m.Moving[vm]
		if flying, f.Abandoned = f.To != "", true; flying {
			m.Moving[vm] = f
		}
	})
	return flying, err
}

// audited is an evictor whose cordons are on record.
type audited struct {
	driver.Evictor
	run *run
}

func (a audited) Cordon(ctx context.Context, host string, why driver.Purpose) error {
	r := a.run
	e := audit.Entry{Actor: r.actor(), Action: "cordon", What: "cordon " + host, Host: host, Why: "it is " + string(why), Plan: r.Name}
	if why == driver.Open {
		e.Action, e.What, e.Why = "uncordon", "uncordon "+host, "it may take pods again"
	}
	return audit.Around(r.State, e, r.clock.Now, func() error { return a.Evictor.Cordon(ctx, host, why) })
}

// cancel calls a move off, on record.
func (r *run) cancel(ctx context.Context, c driver.Canceller, step Step) error {
	e := audit.Entry{Actor: r.actor(), Action: "cancel", What: "cancel the " + step.String(), VM: step.VM, From: step.From, Host: step.Host, Why: "it has timed out", Plan: r.Name}
	return audit.Around(r.State, e, r.clock.Now, func() error { return c.CancelMove(ctx, step.VM) })
}
