// Package watch runs the controller on a cluster, and applies its plans if told to.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"slices"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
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
	Hours Hours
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
	w := &watcher{Options: options, cluster: c, clock: driver.ClockOf(c), path: folder.Path(historyFile), past: new(cluster.Snapshot)}
	if w.controller, err = plan.NewController(w.Plan, nil); err != nil {
		return err
	}
	memory, err := folder.Memory()
	if err != nil {
		return err
	}
	w.controller.Memory = memory.Controller
	w.Log = slog.New(clocked{w.Log.Handler(), w.clock})
	if _, err := os.Stat(w.path); !errors.Is(err, fs.ErrNotExist) {
		if w.past, _, err = snapshot.Read(w.path); err != nil {
			return err
		}
		w.History = 0
	}
	w.Apply.MayStart = func() bool { return w.Hours.Contain(w.clock.Now()) && !w.controller.Memory.Halted(w.now()) }
	w.Apply.Progress = w.note
	w.Log.Info("watching", "goal", w.Plan.Goal, "every", w.Every.String(), "apply", w.Apply.Act, "hours", w.Hours.String(), "state", w.Apply.State)
	for first, began := true, w.clock.Now(); ; first = false {
		switch err := w.round(ctx, first); {
		case ctx.Err() != nil, errors.Is(err, driver.ErrEnded):
		case w.Once, first && fault.IsInput(err) && !w.Monitor.healthy.Load():
			return err
		case err != nil && !errors.Is(err, apply.ErrUnfinished):
			w.Monitor.rounds.WithLabelValues("failed").Inc()
			w.Log.Error("round failed", "cause", err.Error())
		default:
			w.Monitor.rounds.WithLabelValues("ok").Inc()
		}
		// Rounds keep to their times: one that runs late costs the next its turn.
		switch err := w.clock.Sleep(ctx, w.Every-w.clock.Now().Sub(began)%w.Every); {
		case ctx.Err() != nil, errors.Is(err, driver.ErrEnded):
			w.Log.Info("stopped")
			return nil
		case err != nil:
			return err
		}
	}
}

// clocked dates a log by the cluster's clock.
type clocked struct {
	slog.Handler
	clock driver.Clock
}

func (c clocked) Handle(ctx context.Context, record slog.Record) error {
	record.Time = c.clock.Now()
	return c.Handler.Handle(ctx, record)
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
	var p *snapshot.Plan
	if err == nil {
		p, err = w.advise(ctx)
	}
	halted := w.controller.Memory.Halted(w.now())
	if w.Monitor.healthy.Store(err == nil && !halted); err != nil {
		return err
	}
	if w.Monitor.halted.Set(0); halted {
		w.Monitor.halted.Set(1)
		w.Log.Error("halted", "failures", w.controller.Memory.Streak.Count, "until", time.Unix(0, int64(w.controller.Memory.Streak.Until)).UTC())
	}
	if w.Apply.Act && (!p.Empty() || first && len(p.Drain) > 0 || p.Basis.Migration.Restart && !w.tidy) {
		return w.act(ctx, p)
	} else if !p.Finished() {
		return apply.ErrUnfinished
	}
	return nil
}

func (w *watcher) now() time.Duration { return time.Duration(w.clock.Now().UnixNano()) }

func (w *watcher) act(ctx context.Context, p *snapshot.Plan) error {
	if !w.Hours.Contain(w.clock.Now()) {
		if w.Log.Info("outside the hours", "hours", w.Hours.String()); len(p.PowerOn)+len(p.Drain) == 0 && !p.Basis.Migration.Restart {
			return nil
		}
	} else if len(p.Moves) > 0 {
		// The budget is spent first, so that no kill can make it go further.
		w.controller.Memory.Spend(p.Basis.Time, len(p.Moves))
		if err := w.keepMemory(); err != nil {
			return err
		}
	}
	_, err := apply.Run(ctx, w.cluster.(driver.Cluster), p, w.Apply)
	w.tidy = err == nil || errors.Is(err, apply.ErrUnfinished)
	return cmp.Or(w.keepMemory(), w.save(), err)
}

func (w *watcher) keepMemory() error {
	return state.Folder(w.Apply.State).Update(func(m *state.Memory) { m.Controller = w.controller.Memory })
}

func (w *watcher) advise(ctx context.Context) (*snapshot.Plan, error) {
	s, err := w.look(ctx)
	if err != nil {
		return nil, err
	}
	var result plan.Result
	if s = s.ToDrain(w.Plan.Drain); w.Once {
		result, err = w.controller.Settle(ctx, s)
	} else {
		dateByRounds(s, w.Every)
		result, err = w.controller.Round(ctx, s)
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	w.Monitor.planned(result)
	w.logPlan(result)
	return report.StoredPlan(s, w.Plan, result), nil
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
func dateByRounds(s *cluster.Snapshot, every time.Duration) {
	for i := range s.VMs {
		if vm := &s.VMs[i]; vm.MovedAt != 0 {
			vm.MovedAt = s.Time - (s.Time - vm.MovedAt + every - 1).Truncate(every)
		}
	}
}

// note tells the controller of a step that has ended.
func (w *watcher) note(step apply.Step) {
	if w.logStep(step); step.Status == apply.UnderWay {
		return
	}
	w.Monitor.steps.WithLabelValues(string(step.Action), string(step.Status)).Inc()
	memory, done := &w.controller.Memory, step.Status == apply.Done
	switch {
	case !done && step.Status != apply.Failed && step.Status != apply.Refused:
		return
	case step.Action == apply.Move:
		memory.Moved(step.VM, step.Host, w.now(), done)
	default:
		memory.Switched(step.Host, step.Action == apply.PowerOn, w.now(), done)
	}
	if step.Status != apply.Refused {
		memory.Tried(w.now(), done)
	}
	if step.Action == apply.Move && done && !w.past.Migration.Restart {
		// Its new host may be silent in the next round.
		vm := slices.IndexFunc(w.past.VMs, func(vm cluster.VM) bool { return vm.ID == step.VM })
		w.past.VMs[vm].Host = slices.IndexFunc(w.past.Hosts, func(h cluster.Host) bool { return h.ID == step.Host })
	}
}

// logGrid writes a line for each site that has a price or carbon.
func (w *watcher) logGrid(g cluster.Grid, hosts []cluster.Host) {
	var firsts []int
	watts := map[string]float64{}
	for h := range hosts {
		site := hosts[h].Labels[cluster.SiteLabel]
		if _, seen := watts[site]; !seen {
			firsts = append(firsts, h)
		}
		watts[site] += g.Watts(h)
	}
	for _, h := range firsts {
		log, site := w.Log, hosts[h].Labels[cluster.SiteLabel]
		if site != "" {
			log = log.With("site", site)
		}
		price, _ := g.Rate(cluster.Price, h, g.Now())
		if carbon, _ := g.Rate(cluster.Carbon, h, g.Now()); math.Abs(price) > 0 || carbon > 0 {
			log.Info("grid", "watts", watts[site], "price", fmt.Sprint(price), "carbon", fmt.Sprint(carbon))
		}
	}
}

func (w *watcher) logPlan(r plan.Result) {
	s := r.Basis
	w.Log.Info("planned", "hosts", len(s.Hosts), "vms", len(s.VMs), "moves", len(r.Moves), "imbalance", r.ImbalanceBefore, "imbalance_after", r.ImbalanceAfter)
	if s.Grid != nil {
		w.logGrid(s.Grid, s.Hosts)
	}
	for _, host := range r.PowerOn {
		w.Log.Info("advice", "action", apply.PowerOn, "host", s.Hosts[host].ID)
	}
	for _, m := range r.Moves {
		w.Log.Info("advice", "action", apply.Move, "vm", s.VMs[m.VM].ID, "from", s.Hosts[m.From].ID, "host", s.Hosts[m.To].ID, "reason", m.Reason)
	}
	for _, host := range r.PowerOff {
		w.Log.Info("advice", "action", apply.PowerOff, "host", s.Hosts[host].ID)
	}
	for _, b := range r.Blocked {
		w.Log.Warn("blocked", "vm", s.VMs[b.VM].ID, "reason", b.Reason)
	}
	for _, text := range r.Unfinished {
		w.Log.Warn("unfinished", "reason", text)
	}
	if r.OutOfMoves {
		w.Log.Info("the budget of moves is spent")
	}
}

func (w *watcher) logStep(step apply.Step) {
	if step.Cause == "" {
		w.Log.Info("step", "step", step.String(), "status", step.Status)
	} else {
		w.Log.Warn("step", "step", step.String(), "status", step.Status, "cause", step.Cause)
	}
}
