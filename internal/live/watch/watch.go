// Package watch runs the controller on a cluster, and applies its plans if told to.
package watch

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/live/calendar"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

const historyFile = "history.json"

// Options says what to watch for. Log and Monitor must be set.
type Options struct {
	Every time.Duration
	// Once makes one round that settles the cluster, as plan does.
	Once bool
	// History is how much of the source's own history to start from.
	History time.Duration
	Plan    plan.Options
	// Apply names the state folder. Unless its Act is set, the watch only advises.
	Apply apply.Options
	Hours calendar.Hours
	// Terms, if set, gives the site's as they are now.
	Terms func() Terms
	// Desk, if set, is where people see the cluster, and approve the steps that the terms do not.
	Desk *Desk
	// Reload, if set, is called before each round but the first, which fails if it does.
	Reload func(context.Context) error
	// Forgive, if it has something to give before a round, makes the watch forget what has failed.
	Forgive <-chan os.Signal
	Log     *slog.Logger
	Monitor *Monitor
}

type watcher struct {
	Options
	cluster    driver.Source
	clock      driver.Clock
	controller *plan.Controller
	path       string
	past       *cluster.Snapshot
	// warned holds the last round's warnings, which are not logged again.
	warned map[string]bool
	// tidy says that the last run ended well. Any other may have left cordons, which the next lifts.
	tidy bool
	// drained says that the hosts of Plan.Drain are cordoned, wherever that is kept.
	drained bool
	// retry is when an approved order is tried again, after another run was in its way.
	retry time.Time
	// rejoined says that no plan of an earlier watch is left to account for.
	rejoined bool
	folder   state.Folder
	meter    meter
	told     told
	// sight is the latest, and glanced when that was taken, by the wall.
	sight   *Sight
	glanced time.Time
}

// Run makes rounds until ctx is cancelled, or a simulation ends. It outlives any failure but one of its
// input in the first round. If it is to act, c must be a [driver.Cluster].
func Run(ctx context.Context, c driver.Source, options Options) error {
	folder := state.Folder(options.Apply.State)
	unlock, err := folder.Lock("watch")
	if err != nil {
		return err
	}
	defer unlock()
	w := &watcher{Options: options, cluster: c, clock: driver.ClockOf(c), path: folder.Path(historyFile), past: new(cluster.Snapshot), folder: folder}
	if w.Terms == nil {
		w.Terms = func() Terms { return Terms{} }
	}
	if w.controller, err = plan.NewController(w.Plan, nil); err != nil {
		return err
	}
	memory, err := folder.Memory()
	if err != nil {
		return err
	}
	w.controller.Memory = memory.Controller
	if w.meter.Energy, err = folder.Energy(); err != nil {
		return err
	}
	w.Log = slog.New(clocked{w.Log.Handler(), w.clock})
	if _, err := os.Stat(w.path); !errors.Is(err, fs.ErrNotExist) {
		if w.past, _, err = snapshot.Read(w.path); err != nil {
			return err
		}
		w.History = 0
	}
	w.Desk.edit(func(*Board) { w.Desk.drains = w.Plan.Drain })
	w.Monitor.interval.Set(w.Every.Seconds())
	w.Log.Info("watching", "goal", w.Plan.Goal, "every", w.Every.String(), "apply", w.Apply.Act, "hours", w.Hours.String(), "state", w.Apply.State)
	for first, began := true, w.clock.Now(); ; first = false {
		err := w.round(ctx, first)
		switch w.Monitor.active.SetToCurrentTime(); {
		case ctx.Err() != nil, errors.Is(err, driver.ErrEnded):
		case w.Once, first && fault.IsInput(err) && !w.Monitor.healthy.Load():
			return err
		case err != nil && !errors.Is(err, apply.ErrUnfinished) && !errors.Is(err, apply.ErrPaused):
			w.Monitor.rounds.WithLabelValues("failed").Inc()
			w.Log.Error("round failed", "cause", err.Error())
		default:
			w.Monitor.rounds.WithLabelValues("ok").Inc()
		}
		// Rounds keep to their times: one that runs late costs the next its turn.
		switch err := w.wait(ctx, w.Every-w.clock.Now().Sub(began)%w.Every); {
		case ctx.Err() != nil, errors.Is(err, driver.ErrEnded):
			defer w.Log.Info("stopped")
			return w.leave()
		case err != nil:
			return err
		}
	}
}

func (w *watcher) round(ctx context.Context, first bool) (err error) {
	select {
	case <-w.Forgive:
		w.controller.Memory = plan.Memory{Asked: w.controller.Memory.Asked}
		w.Log.Info("failures are forgotten")
	default:
	}
	if !first && w.Reload != nil {
		err = w.Reload(ctx)
	}
	if err == nil && w.Apply.Act && !w.rejoined {
		err = w.rejoin(ctx)
	}
	var fresh *Order
	if err == nil {
		fresh, err = w.advise(ctx)
	}
	halted := w.controller.Memory.Halted(w.now())
	w.Monitor.healthy.Store(err == nil && !halted)
	defer w.alert(ctx, err)
	if w.Desk.edit(func(b *Board) { b.Trouble = text(err) }); err != nil {
		return err
	}
	if w.Monitor.halted.Set(0); halted {
		w.Monitor.halted.Set(1)
		w.Log.Error("halted", "failures", w.controller.Memory.Streak.Count, "until", time.Unix(0, int64(w.controller.Memory.Streak.Until)).UTC())
	}
	if w.Apply.Act {
		err = w.actAlone(ctx, fresh)
	}
	if w.Desk != nil {
		w.offer(fresh)
	}
	if err == nil && !fresh.Plan.Finished() && !fresh.begun() {
		return apply.ErrUnfinished
	}
	return err
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (w *watcher) now() time.Duration { return time.Duration(w.clock.Now().UnixNano()) }

func (w *watcher) keepMemory() error {
	return w.folder.Update(func(m *state.Memory) { m.Controller = w.controller.Memory })
}

func (w *watcher) advise(ctx context.Context) (*Order, error) {
	s, err := w.look(ctx)
	if err != nil {
		return nil, err
	}
	if err := w.account(s); err != nil {
		return nil, err
	}
	w.show(s)
	var result plan.Result
	s = s.ToDrain(w.Plan.Drain)
	if w.Once {
		result, err = w.controller.Settle(ctx, s)
	} else {
		s = dateByRounds(s, w.Every)
		result, err = w.controller.Round(ctx, s)
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	w.Monitor.planned(result)
	w.logPlan(result)
	return NewOrder(report.StoredPlan(s, w.Plan, result), result.Repaired), nil
}

// look returns a snapshot with all that the watch knows, and stores that.
func (w *watcher) look(ctx context.Context) (*cluster.Snapshot, error) {
	from := apply.Remember(w.cluster, w.Apply.State)
	s, err := from.Snapshot(ctx, min(w.History, keptHistory))
	if err == nil {
		w.History = 0
	} else if cause := err; w.History > 0 && ctx.Err() == nil {
		if s, err = from.Snapshot(ctx, 0); err == nil {
			s.Warnings = append(s.Warnings, "the source's own history cannot be read yet: "+cause.Error())
		}
	}
	if err != nil {
		return nil, err
	}
	warned := make(map[string]bool)
	for _, warning := range slices.Concat(s.Warnings, s.Unmatched) {
		if warned[warning] = true; !w.warned[warning] {
			w.Log.Warn("source", "warning", warning)
		}
	}
	w.warned, w.past = warned, merge(s, w.past, max(w.Every, leastStep))
	return s, w.save()
}

func (w *watcher) save() error {
	return source.WriteFile(w.path, func(out io.Writer) error { return snapshot.Write(out, w.past) })
}

// dateByRounds dates each move from the start of the round that it ended in, as the
// simulator does, so that a cooldown lasts as many rounds in both.
func dateByRounds(exact *cluster.Snapshot, every time.Duration) *cluster.Snapshot {
	s := *exact
	s.VMs = slices.Clone(s.VMs)
	for i := range s.VMs {
		if vm := &s.VMs[i]; vm.MovedAt != 0 {
			vm.MovedAt = s.Time - (s.Time - vm.MovedAt + every - 1).Truncate(every)
		}
	}
	return &s
}
