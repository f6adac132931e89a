package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/maintain"
	"github.com/tonnage/tonnage/internal/live/state"
)

// ErrConflict is wrapped by the error of a request that has come too late, or at the wrong time.
var ErrConflict = errors.New("refused")

func conflict(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrConflict, fmt.Sprintf(format, args...))
}

// Board is all that a desk shows at one instant.
type Board struct {
	// Sight is nil until the cluster has been read.
	Sight *Sight
	// Proposed is the latest plan, which may be empty. Approved is a person's order until it ends, also
	// while it is Running; the site's own steps run too. Last is the latest of a person's to end.
	Proposed, Approved, Running, Last *Order
	// Trouble is why the latest round made no plan, and Closed why nothing but waking hosts may begin.
	Trouble, Closed string
	// Alone lists the kinds of step that need no person.
	Alone  []Kind
	Energy state.Energy
	// Speed is that of a simulated clock, and Ended says that the watch is over.
	Speed float64
	Ended bool
}

// Desk is where people meet a watch. Its methods may be called from any goroutine, and
// each that changes something writes the audit log first.
type Desk struct {
	// Folder is empty for a desk with no watch behind it.
	Folder state.Folder
	Clock  driver.Clock
	// Acts says that the watch may change the cluster.
	Acts bool
	// Maintain, if set, carries a rolling maintenance out. It adds the job and its times to the options. Since is as in [maintain.Options].
	Maintain func(context.Context, maintain.Options) error
	// Pace, if set, changes the speed of a simulated clock.
	Pace func(speed float64)
	// Link is the console's address, for the webhook.
	Link string

	mutex sync.Mutex
	board Board
	// verdict is set from an approval until the watch has checked it.
	verdict chan error
	// rejected is the shape of the plan that is not to be proposed again.
	rejected string
	// drains has the hosts that the watch was started to drain, and lifts the uncordons that it has yet to pass on.
	drains []string
	lifts  []audit.Entry
	// again asks for a round before its time.
	again atomic.Bool
}

// Via is what the audit log calls the command with a desk.
const Via = "serve"

// lock guards the board and its orders. Without a desk nobody else sees an order.
func (d *Desk) lock(change func()) {
	if d != nil {
		d.mutex.Lock()
		defer d.mutex.Unlock()
	}
	change()
}

func (d *Desk) edit(change func(*Board)) {
	if d != nil {
		d.lock(func() { change(&d.board) })
	}
}

// Board returns a copy that never changes.
func (d *Desk) Board() (b Board) {
	d.lock(func() {
		b = d.board
		b.Proposed, b.Approved, b.Running, b.Last = b.Proposed.clone(), b.Approved.clone(), b.Running.clone(), b.Last.clone()
	})
	return b
}

// Display puts a cluster and its plan on a desk that has no watch.
func (d *Desk) Display(s *Sight, proposed *Order) {
	d.edit(func(b *Board) { b.Sight, b.Proposed = s, proposed })
}

// End tells the desk that its watch is over.
func (d *Desk) End() {
	d.edit(func(b *Board) {
		if b.Ended, b.Approved = true, nil; d.verdict != nil {
			d.verdict <- conflict("the controller has stopped")
			d.verdict = nil
		}
	})
}

func (d *Desk) entry(who, why string) audit.Entry {
	return audit.Entry{Time: d.Clock.Now(), Actor: audit.Actor{Who: who, Via: Via}, Why: why}
}

// record writes what was asked of an order, and whether that was granted.
func (d *Desk) record(who, why, action, what, id string, refusal error) error {
	e := d.entry(who, why)
	if e.Action, e.What, e.Plan = action, action+" "+what, id; refusal != nil {
		e.Outcome, e.Cause = audit.Refused, refusal.Error()
	}
	return errors.Join(refusal, audit.Add(string(d.Folder), e))
}

// idle returns why no order can be taken now. The caller holds the lock.
func (d *Desk) idle() error {
	switch b := &d.board; {
	case b.Ended:
		return conflict("the controller has stopped")
	case b.Approved != nil:
		return conflict("%s has approved %s already", b.Approved.Who, b.Approved)
	}
	return nil
}

var errAdvises = conflict("this console only advises: start it with --apply")

// checkTime is how long an approval may wait for its check. The console gives up on an answer after five minutes.
const checkTime = 4 * time.Minute

// Approve has some steps of the proposed plan carried out, by their indices, or all of them for nil. It
// returns once the watch has found that they still hold on the cluster. Of two approvals the first wins.
// One whose caller does not stay to hear the verdict is withdrawn.
func (d *Desk) Approve(ctx context.Context, who, why, id string, steps []int) error {
	if !d.Acts {
		return errAdvises
	}
	o, verdict, err := d.submit(who, why, id, steps)
	if err != nil {
		return err
	}
	select {
	case err = <-verdict:
		return err
	case <-ctx.Done():
	case <-time.After(checkTime):
	}
	const cause = "it was not checked before the call ended"
	return errors.Join(conflict("the approval is withdrawn: "+cause), d.withdraw(who, cause, o))
}

// submit hands an approval to the watch, whose check gives the verdict.
func (d *Desk) submit(who, why, id string, steps []int) (o *Order, verdict chan error, err error) {
	verdict = make(chan error, 1)
	d.lock(func() {
		var refusal error
		o, refusal = d.choose(who, id, steps)
		what := fmt.Sprintf("plan %.40s", id)
		if refusal == nil {
			what = fmt.Sprintf("%d of the %d steps of %s", o.count(func(s Step) bool { return s.By != "" && !s.done() }), o.Left(), o)
		}
		if err = d.record(who, why, "approve", what, fmt.Sprintf("%.40s", id), refusal); err == nil {
			d.board.Proposed, d.board.Approved, d.verdict = nil, o, verdict
		}
	})
	return o, verdict, err
}

// withdraw has the watch end an order in place of running it.
func (d *Desk) withdraw(who, why string, o *Order) error {
	o.stopped.Store(true)
	return d.record(who, why, "withdraw", "the approval of "+o.String(), o.ID, nil)
}

// choose returns the proposal with some steps approved.
func (d *Desk) choose(who, id string, steps []int) (*Order, error) {
	o := d.board.Proposed.clone()
	if err := d.idle(); err != nil {
		return nil, err
	} else if d.board.Running != nil {
		return nil, conflict("steps that need no approval are being made; approve what is proposed after them")
	} else if last := d.board.Last; last != nil && last.ID == id {
		return nil, conflict("%s was approved by %s, and is over", last, last.Who)
	} else if o == nil || o.ID != id || o.Left() == 0 && o.Asker == "" {
		return nil, conflict("the plan is stale: it is no longer the one that is proposed")
	}
	chosen := slices.Repeat([]bool{steps == nil}, len(o.Steps))
	for _, i := range steps {
		if i < 0 || i >= len(chosen) {
			return nil, fault.Inputf("the plan has no step %d", i+1)
		}
		chosen[i] = true
	}
	o.approve(chosen, who)
	// The drain of a host that is empty already has no step.
	if o.Who = who; o.Left() > 0 && o.count(func(s Step) bool { return s.By != "" && !s.done() }) == 0 {
		return nil, fault.Inputf("no step is chosen")
	}
	_, _, err := o.part()
	return o, fault.Input(err)
}

// Reject drops the proposed plan. It is not proposed again while the controller wants the very same steps.
// Of an order that is approved and waits to run, it withdraws the approval.
func (d *Desk) Reject(who, why, id string) (err error) {
	if !d.Acts {
		return errAdvises
	}
	d.edit(func(b *Board) {
		if b.Running != nil && b.Running.ID == id {
			err = conflict("%s is running: stop it instead", b.Running)
		} else if b.Approved != nil && b.Approved.ID == id {
			err = d.withdraw(who, why, b.Approved)
		} else if b.Proposed == nil || b.Proposed.ID != id {
			err = conflict("the plan is stale: it is no longer the one that is proposed")
		} else if err = d.record(who, why, "reject", b.Proposed.String(), id, nil); err == nil {
			d.rejected, b.Proposed = b.Proposed.shape, nil
		}
	})
	return err
}

// Propose puts a plan that a person asked for in place of the controller's. For nil, the controller plans afresh.
func (d *Desk) Propose(who, why string, o *Order) (err error) {
	if d.Folder == "" {
		return conflict("a snapshot never changes, so its plan stands")
	}
	d.edit(func(b *Board) {
		switch err = d.idle(); {
		case err != nil:
		case o == nil:
			d.rejected, b.Proposed = "", nil
			d.again.Store(true)
		default:
			o.Asker, o.shown, o.ID = who, time.Now(), newID(o.shape, time.Now())
			if err = d.record(who, why, "propose", o.String(), o.ID, nil); err == nil {
				b.Proposed = o
			}
		}
	})
	return err
}

// StartMaintenance approves the rolling maintenance of some hosts, or of all for none. Only with
// resume do the hosts count that an unfinished one has done.
func (d *Desk) StartMaintenance(who, why string, hosts []string, resume bool) (err error) {
	if !d.Acts {
		return errAdvises
	} else if d.Maintain == nil {
		return conflict("there is no command for the hosts: start the console with --run")
	}
	o := &Order{ID: newID(fmt.Sprint(hosts), time.Now()), Made: d.Clock.Now(), Hosts: hosts, Who: who, resumes: resume, stopped: new(atomic.Bool)}
	d.edit(func(b *Board) {
		if err = d.record(who, why, "approve", o.String(), o.ID, d.idle()); err == nil {
			b.Proposed, b.Approved = nil, o
		}
	})
	return err
}

// SetPause keeps all further steps from beginning, or lets them again. Those under way go on.
func (d *Desk) SetPause(who, why string, pause bool) error {
	if d.Folder == "" {
		return errAdvises
	}
	return d.Folder.SetPause(pause, d.entry(who, why))
}

// Stop pauses, and drops what is left of the approved order and of the one that runs.
func (d *Desk) Stop(who, why string) error {
	var orders []*Order
	d.edit(func(b *Board) {
		orders = slices.DeleteFunc(slices.Compact([]*Order{b.Approved, b.Running}), func(o *Order) bool { return o == nil })
		for _, o := range orders {
			o.stopped.Store(true)
		}
	})
	err := d.SetPause(who, why, true)
	for _, o := range orders {
		err = errors.Join(err, d.record(who, why, "stop", o.String(), o.ID, nil))
	}
	return err
}

// Uncordon lets a host take VMs again.
func (d *Desk) Uncordon(who, why, host string) (err error) {
	if !d.Acts {
		return errAdvises
	}
	e := d.entry(who, why)
	d.edit(func(b *Board) {
		if err = d.idle(); err == nil && slices.Contains(d.drains, host) {
			err = conflict("--drain names %s: start the console without that", host)
		}
		if e.Host = host; err == nil {
			err = d.Folder.Uncordon([]string{host}, e)
		}
		if err == nil {
			b.Proposed, d.lifts = nil, append(d.lifts, e) // The proposal may still empty the host.
			d.again.Store(true)
		}
	})
	return err
}

// mostSpeed is a day in a second, about what a small fleet can be simulated at.
const mostSpeed = 86400

// SetSpeed changes how many times faster than the wall's a simulated clock runs.
func (d *Desk) SetSpeed(speed float64) error {
	if d.Pace == nil {
		return conflict("only a simulation has a speed")
	} else if !(speed >= 1 && speed <= mostSpeed) {
		return fault.Inputf("the speed must be from 1 to %d", mostSpeed)
	}
	d.Pace(speed)
	d.edit(func(b *Board) { b.Speed = speed })
	return nil
}

func (d *Desk) speed() (speed float64) {
	d.edit(func(b *Board) { speed = cmp.Or(b.Speed, 1) })
	return speed
}
