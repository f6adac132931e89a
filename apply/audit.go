package apply

import (
	"context"
	"slices"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/audit"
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
	return e
}

func (r *run) actor() audit.Actor { return audit.Actor{Who: r.Who, Via: r.Via} }

// audit notes how a step ended. If it cannot, the run ends with that error, and no further step begins.
func (r *run) audit(i int) {
	// What waits for a deferred step is only deferred too.
	status := r.steps[i].Status
	waits := status == Held && slices.ContainsFunc(r.steps, func(s Step) bool { return s.Status == Deferred })
	if slices.Contains([]Status{Done, Failed, Refused, Held}, status) && !waits && r.unaudited == nil {
		r.unaudited = audit.Add(r.State, r.entry(i, string(status)))
	}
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
