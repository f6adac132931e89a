package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/state"
)

var (
	// errUnseen is a move that may yet land, so its room stays held.
	errUnseen     = errors.New("the VM was not seen on its target")
	errNeverAsked = errors.New("the cluster shows no sign of the request")
)

// planned returns a VM as the plan knew it.
func (r *run) planned(vm string) *cluster.VM { return &r.basis.VMs[r.basis.vms[vm]] }

// timeout returns how long a move may take.
func (r *run) timeout(step Step) time.Duration {
	return r.MoveTimeout + time.Duration(r.planned(step.VM).DiskBytes()/slowestCopy)*time.Second
}

// locate also finds a VM that the plan moves while it is stopped.
func (r *run) locate(ctx context.Context, vm string) (driver.Location, error) {
	at, err := r.cluster.Locate(ctx, vm)
	if at.StoppedOn != "" && r.planned(vm).Stopped {
		return driver.Location{Host: at.StoppedOn}, nil
	}
	return at, err
}

// move asks for a move and follows it to its end.
func (r *run) move(ctx context.Context, i int, step Step) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout(step))
	defer cancel()
	refusal := r.cluster.Move(ctx, step.VM, step.From, step.Host)
	if ctx.Err() != nil {
		return fmt.Errorf("%w within %s, and may still be moving", errUnseen, r.timeout(step))
	}
	if refusal != nil {
		// Only the answer may have been lost.
		err := r.follow(ctx, step, refusal, 0)
		if err != nil && !errors.Is(err, refusal) {
			err = fmt.Errorf("%w; %w", refusal, err)
		}
		return err
	}
	// Without this entry, a later run only waits less before it asks again.
	_ = r.note(i, state.Asked, step.String())
	return r.follow(ctx, step, nil, 0)
}

// callOff cancels a move that has timed out, where the cluster can, and returns how it then ends.
func (r *run) callOff(ctx context.Context, step Step, cause error) error {
	canceller, ok := r.cluster.(driver.Canceller)
	if !ok || !errors.Is(cause, errUnseen) || ctx.Err() != nil {
		return cause
	}
	ctx, cancel := context.WithTimeout(ctx, cancelTimeout)
	defer cancel()
	if err := r.cancel(ctx, canceller, step); errors.Is(err, errors.ErrUnsupported) {
		return cause
	} else if err != nil {
		return fmt.Errorf("%w; it could not be cancelled: %w", cause, err)
	}
	r.poll(ctx, cancelTimeout, func() bool {
		switch at, err := r.locate(ctx, step.VM); {
		case err != nil || at.Moving:
		case at.Host == step.Host:
			cause = nil
		case at.Host == step.From:
			cause = fmt.Errorf("it was cancelled after %s, and the VM is still on %s", r.timeout(step), step.From)
		}
		return !errors.Is(cause, errUnseen)
	})
	return cause
}

// finish lets the cluster complete a move that has landed.
func (r *run) finish(ctx context.Context, step Step, cause error) error {
	if finisher, ok := r.cluster.(driver.Finisher); ok && cause == nil {
		return finisher.FinishMove(ctx, step.VM, step.Host)
	}
	return cause
}

// rejoin follows a move that an earlier run started.
func (r *run) rejoin(ctx context.Context, i int, step Step) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout(step))
	defer cancel()
	patience, last := grace, r.journal.Last[i]
	if last.Stage == state.Asked {
		patience = max(grace, r.timeout(step)-r.since(last.Time))
	}
	return r.follow(ctx, step, errNeverAsked, min(patience, r.timeout(step)-2*pollInterval))
}

// follow waits for a VM to rest on its target. One that rests on its source for
// longer than patience gives the error idle; if that is nil, the cluster has agreed
// to the move and may take until the end of ctx to begin it.
func (r *run) follow(ctx context.Context, step Step, idle error, patience time.Duration) (err error) {
	since, sighting := r.clock.Now(), "it could not be located"
	ended := r.poll(ctx, r.timeout(step), func() bool {
		at, lost := r.locate(ctx, step.VM)
		switch {
		case errors.Is(lost, driver.ErrMissing):
			err = lost
			return r.since(since) >= grace
		case ctx.Err() != nil && lost != nil:
		case lost != nil:
			sighting = lost.Error()
		case at.Moving:
			since, patience, sighting = r.clock.Now(), grace, "it is still moving"
			if idle == nil || errors.Is(idle, errNeverAsked) {
				idle = fmt.Errorf("the move ended with the VM still on %s", step.From)
			}
		case at.Host == step.Host:
			err = nil
			return true
		case at.Host == step.From:
			err, sighting = idle, "the cluster took the request, but it is still on "+step.From
			return idle != nil && r.since(since) >= patience
		case at.Host != "":
			err = fmt.Errorf("the VM turned up on %s", at.Host)
			return true
		}
		return false
	})
	if ended {
		return err
	}
	return fmt.Errorf("%w within %s: %s", errUnseen, r.timeout(step), sighting)
}
