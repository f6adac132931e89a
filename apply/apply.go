// Package apply carries a plan out on a real cluster. It trusts only what it sees
// there, and keeps a journal, so a run that is killed can simply be repeated.
package apply

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/snapshot"
)

// What zero means in [Options].
const (
	DefaultParallel    = 2
	DefaultMoveTimeout = 30 * time.Minute
)

const (
	pollInterval = time.Second
	// grace is how long a cluster may take to show a request that it has taken.
	grace = 10 * time.Second
	// cancelTimeout is how long it may take to give a move up, and powerTimeout to boot: a
	// large server tests its memory for ten minutes.
	cancelTimeout = time.Minute
	powerTimeout  = 15 * time.Minute
	// servicesTimeout is how long a host that answers may take to mount its storage.
	servicesTimeout = 5 * time.Minute
	// slowestCopy, in bytes a second, is what a disk's copy is given time for: a fifth of a gigabit link.
	slowestCopy = 25 * cluster.MiB
)

// Options says how to carry a plan out.
type Options struct {
	// State is the folder of the lock and the journal. Every run on one cluster must use the same.
	State string
	// Act allows changes. Without it, Run only reads the cluster.
	Act bool
	// Parallel is the most moves under way at once.
	Parallel int
	// MoveTimeout is how long a VM may take to be seen on its target, beside the copy of its local disks.
	MoveTimeout time.Duration
	// MayStart, if set, is asked before each move and power-off; false defers it. Hosts always wake.
	MayStart func() bool
	// Progress, if set, is told of each step that starts or ends, one call at a time.
	Progress func(Step)
	// Who, Via and Name tell the audit log who wants the plan, through which command, and what it is
	// called. By default they are the process's user, "apply" and a digest.
	Who, Via, Name string
	// Rejoin starts nothing, and only sees to their end the steps that an earlier run began.
	Rejoin bool
}

// ErrPaused is wrapped by Run's error when the state folder's pause has kept a step from starting.
var ErrPaused = state.ErrPaused

// ErrUnfinished is wrapped by Run's error when every step went well, and yet a drain or a repair is not done.
var ErrUnfinished = errors.New("a drain or a repair is left unfinished")

// Run wakes the plan's hosts, moves its VMs, and powers its hosts off, leaving out
// what is done already and refusing what is no longer safe. The hosts that the plan drains
// stay in maintenance. Power needs a cluster that is also a [driver.Switch].
// On a [driver.Evictor] a move is an eviction, and a host that is off is one left cordoned.
//
// It returns no steps if it refuses the whole plan. Otherwise it returns them all,
// with an error if any failed, was refused or was interrupted. Moves under way when
// ctx is cancelled may go on, and the next run waits for them.
func Run(ctx context.Context, c driver.Cluster, p *snapshot.Plan, options Options) ([]Step, error) {
	digest, err := validate(p, options)
	if err != nil {
		return nil, fault.Input(err)
	}
	options.Parallel, options.MoveTimeout = cmp.Or(options.Parallel, DefaultParallel), cmp.Or(options.MoveTimeout, DefaultMoveTimeout)
	options.Who, options.Via, options.Name = cmp.Or(options.Who, audit.User("").Who), cmp.Or(options.Via, "apply"), cmp.Or(options.Name, digest[:10])
	ctx, stop := context.WithCancelCause(driver.WithMemo(ctx))
	defer stop(nil)
	r := &run{Options: options, clock: driver.ClockOf(c), stop: stop, cluster: c, plan: p, folder: state.Folder(options.State), basis: newView(p.Basis), steps: Steps(p), holding: make(map[int]bool), open: make(map[int]bool)}
	if r.Act {
		unlock, err := r.folder.Lock("apply")
		if err != nil {
			return nil, err
		}
		defer unlock()
		if err := r.folder.Paused(); err != nil && !r.Rejoin {
			return nil, err
		}
	}
	if r.journal, err = r.folder.Journal(digest); err != nil {
		return nil, err
	}
	defer r.journal.Close()
	if evictor, ok := c.(driver.Evictor); ok {
		steps, err := r.evict(ctx, audited{evictor, r})
		return steps, errors.Join(err, r.unaudited)
	}
	now, err := r.resume(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.takeOver(now); err != nil {
		return nil, err
	}
	if now, err = r.awaitBooting(ctx, now); err != nil {
		return nil, err
	}
	after := r.review(now)
	if r.Act {
		err = r.act(ctx)
	} else {
		r.preview(ctx, now, after)
	}
	if ctx.Err() != nil {
		return r.steps, fmt.Errorf("interrupted (%w); moves under way may go on, and the same command finishes the rest", context.Cause(ctx))
	}
	if err = errors.Join(err, failures(r.steps), r.pause, r.unaudited); err == nil && r.Act && len(p.Drain) > 0 {
		after, err = r.look(ctx)
	}
	if err == nil {
		err = r.unfinished(after)
	}
	return r.steps, err
}

// validate returns the digest by which the journal knows a sound plan.
func validate(p *snapshot.Plan, options Options) (string, error) {
	if options.State == "" || options.Parallel < 0 || options.MoveTimeout < 0 {
		return "", errors.New("a run needs a state folder, and no negative limit")
	}
	digest := sha256.New()
	if err := snapshot.WritePlan(digest, p); err != nil {
		return "", err
	}
	// A stored basis has no measured use, so the spare hosts are judged on the cluster itself.
	basis := p.Drained(p.Basis)
	basis.Spares = nil
	err := cluster.Check(basis, p.Plan)
	if err == nil {
		err = cluster.CheckOrder(basis, p.Plan)
	}
	if err != nil {
		return "", fmt.Errorf("the plan is not safe: %w", err)
	}
	if options.Name != "" {
		// A plan that is stored and read back keeps its name and its steps, though not every byte.
		digest.Reset()
		fmt.Fprintf(digest, "%q %q", options.Name, Steps(p))
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}

type run struct {
	Options
	cluster driver.Cluster
	clock   driver.Clock
	// stop interrupts the run, when the clock has come to its end.
	stop    context.CancelCauseFunc
	plan    *snapshot.Plan
	basis   view
	folder  state.Folder
	journal *state.Journal
	// steps holds the plan's power-ons, moves and power-offs, in that order.
	steps []Step
	// holding has the steps whose VMs may hold room on both hosts.
	holding map[int]bool
	// open has the steps that have begun in the audit log, and not ended there.
	open map[int]bool
	// pause is set once that has deferred a step, and unaudited once the audit log has failed.
	pause, unaudited error
}

// takeOver accounts for what an earlier run began. One that is only to rejoin defers all else.
func (r *run) takeOver(now view) error {
	for i := range r.steps {
		if r.Rejoin && r.steps[i].Status == Planned {
			r.steps[i].Status = Deferred
		}
	}
	if !r.Act {
		return nil
	}
	return r.endUnended(now)
}

// noteDrains keeps the plan's drained hosts in maintenance for later runs.
func (r *run) noteDrains() error {
	if len(r.plan.Drain) == 0 || r.Rejoin {
		return nil
	}
	var hosts []string
	for _, host := range r.plan.Drain {
		hosts = append(hosts, r.plan.Basis.Hosts[host].ID)
	}
	return r.folder.Cordon(hosts, true, audit.Entry{Time: r.clock.Now(), Actor: r.actor(), Why: "the plan drains it", Plan: r.Name})
}

func (r *run) act(ctx context.Context) error {
	if err := r.noteDrains(); err != nil {
		return err
	}
	for i := range r.steps {
		// What is found done must be on record before a later step hides the evidence.
		if r.steps[i].Status == DoneBefore && r.journal.Last[i].Stage != state.Done {
			if err := r.record(i, state.Done); err != nil {
				return err
			}
		}
	}
	for _, phase := range []func(context.Context) error{r.wakeHosts, r.moveVMs, r.sleepHosts} {
		if err := phase(ctx); err != nil || ctx.Err() != nil {
			return err
		}
	}
	return nil
}

func (r *run) set(i int, status Status, cause string) {
	r.steps[i].Status, r.steps[i].Cause = status, cause
	if !r.Act {
		return
	}
	if r.audit(i); r.Progress != nil {
		r.Progress(r.steps[i])
	}
}

// record notes a stage in the journal, and a move's also in the memory. The journal has a move
// first and its end last, or after a kill between the two it would pass for someone else's.
func (r *run) record(i int, stage state.Stage) error {
	step := r.steps[i]
	if step.Action != Move || stage == state.Asked {
		return r.note(i, stage, step.String())
	}
	if stage == state.Done {
		if err := r.remember(step, true); err != nil {
			return err
		}
	}
	if err := r.note(i, stage, step.String()); err != nil || stage == state.Done {
		return err
	}
	return r.remember(step, false)
}

func (r *run) remember(move Step, landed bool) error {
	return r.folder.Update(func(m *state.Memory) {
		if m.Moving[move.VM] = (state.Flight{From: move.From, To: move.Host, Until: r.clock.Now().Add(r.timeout(move)).UTC()}); landed {
			m.Land(move.VM, r.clock.Now())
		}
	})
}

func (r *run) note(i int, stage state.Stage, text string) error {
	if stage == state.Begun {
		if err := r.begin(i); err != nil {
			return err
		}
	}
	return r.journal.Add(state.Entry{Step: i, Stage: stage, Time: r.clock.Now().UTC(), Text: text})
}

func (r *run) since(t time.Time) time.Duration { return r.clock.Now().Sub(t) }

// end settles a step that was started. One that was interrupted stays under way.
func (r *run) end(ctx context.Context, i int, cause error) error {
	switch {
	case cause == nil:
		r.set(i, Done, "")
		return r.record(i, state.Done)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	r.set(i, Failed, cause.Error())
	if errors.Is(cause, errUnseen) {
		if _, err := r.abandon(r.steps[i].VM); err != nil {
			return err
		}
	}
	return r.note(i, state.Failed, r.steps[i].String()+": "+cause.Error())
}

func (r *run) moveOf(i int) cluster.Move { return r.plan.Moves[i-len(r.plan.PowerOn)] }

// heldBack marks a step that needs one which this run has given up.
func (r *run) heldBack(i int) bool {
	needs := r.needs(i)
	j := slices.IndexFunc(needs, func(j int) bool { return r.steps[j].stopped() })
	if j >= 0 {
		r.set(i, Held, fmt.Sprintf("it needs the step %q, which is not done", r.steps[needs[j]]))
	}
	return j >= 0
}

// needs returns the steps that must be done before one may start.
func (r *run) needs(i int) (needs []int) {
	step, first := r.steps[i], len(r.plan.PowerOn)
	switch step.Action {
	case Move:
		for _, earlier := range r.moveOf(i).After {
			needs = append(needs, first+earlier)
		}
	case PowerOff:
		first = i
	}
	for j, other := range r.steps[:min(first, i)] {
		// A host that fails to switch leaves the count of those that are on in doubt.
		if step.Action == Move && other.Host == step.Host || step.Action == PowerOff && (other.From == step.Host || other.Action != Move && other.Status == Failed) {
			needs = append(needs, j)
		}
	}
	return needs
}

// deferred marks a step that may not start now.
func (r *run) deferred(i int) bool {
	if !r.mayStart() {
		r.putOff(i)
	}
	return r.steps[i].Status == Deferred
}

// mustSleepOn marks a host that may not be woken now, which takes more than the time of day.
func (r *run) mustSleepOn(i int) bool {
	if r.Rejoin || r.paused() {
		r.putOff(i)
	}
	return r.steps[i].Status == Deferred
}

func (r *run) putOff(i int) { r.set(i, Deferred, cmp.Or(r.pause, errNotNow).Error()) }

var errNotNow = errors.New("it may not start at this time")

func (r *run) mayStart() bool { return !r.paused() && !r.Rejoin && (r.MayStart == nil || r.MayStart()) }

// paused stays true for the rest of a run, so that it ends as a whole.
func (r *run) paused() bool {
	if r.pause == nil && !r.Rejoin {
		r.pause = r.folder.Paused()
	}
	return r.pause != nil
}

// poll calls done until it is true or the time is up, and reports which.
func (r *run) poll(ctx context.Context, limit time.Duration, done func() bool) bool {
	for began := r.clock.Now(); ctx.Err() == nil; {
		if done() {
			return true
		}
		if r.since(began) >= limit {
			break
		}
		if err := r.clock.Sleep(ctx, pollInterval); err != nil && ctx.Err() == nil {
			r.stop(err)
		}
	}
	return false
}
