// Package maintain carries rolling maintenance out on a cluster: for each wave it drains some
// hosts, runs the operator's command for each, waits until they are back, and lets them take VMs again.
package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

const (
	// lookEvery is how often a host that should come back is looked for.
	lookEvery = 5 * time.Second
	// drainTries is how often a wave is drained, as VMs may start on its hosts meanwhile.
	drainTries = 3
)

// Options says what to do, and to which hosts.
type Options struct {
	// Hosts is empty for all.
	Hosts []string
	// Job tells this maintenance from another, and Do does it to one host.
	Job string
	Do  func(ctx context.Context, host string) error
	// Since is the time before which an unfinished run is too old to go on from: its hosts are all done again.
	Since time.Time
	// OnlyResume refuses to begin afresh, which would do hosts again that the caller takes to be done.
	OnlyResume bool
	// A host is back once it has been healthy for Settle, which must be within Timeout.
	Settle, Timeout time.Duration
	Plan            plan.Options
	Apply           apply.Options
	Log             func(string)
	// Waiting, if set, is called every few seconds while hosts are worked on or awaited.
	Waiting func()
}

type run struct {
	Options
	cluster  driver.Cluster
	clock    driver.Clock
	folder   state.Folder
	progress state.Maintenance
}

// Run goes on from where an earlier run of the same job stopped, and stops at the first failure.
// It returns the hosts that are done.
func Run(ctx context.Context, c driver.Cluster, o Options) (done []string, err error) {
	o.Apply.Who, o.Apply.Via = cmp.Or(o.Apply.Who, audit.User("").Who), cmp.Or(o.Apply.Via, "maintain")
	if o.Waiting == nil {
		o.Waiting = func() {}
	}
	r := &run{Options: o, cluster: c, clock: driver.ClockOf(c), folder: state.Folder(o.Apply.State)}
	unlock, err := r.folder.Lock("maintain")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err = r.begin(ctx); err == nil {
		err = r.roll(ctx)
	}
	return r.at(state.Back), err
}

func (r *run) look(ctx context.Context) (*cluster.Snapshot, error) {
	return apply.Remember(r.cluster, r.Apply.State).Snapshot(ctx, 0)
}

func (r *run) begin(ctx context.Context) error {
	memory, err := r.folder.Memory()
	if err != nil {
		return err
	}
	r.progress = memory.Maintenance
	if err := r.endUnended(ctx); err != nil {
		return err
	}
	down := r.at(state.Draining, state.Working, state.Returning)
	drained := slices.ContainsFunc(down, func(host string) bool { _, cordoned := memory.Cordoned[host]; return cordoned })
	same, old := r.progress.Job == r.Job && r.sameHosts(), r.progress.Changed.Before(r.Since)
	if drained && !same {
		return fault.Inputf("another maintenance stopped at %s: finish it with the same command, or give it up with tonnage uncordon", strings.Join(down, ", "))
	} else if r.OnlyResume && !same {
		return fault.Inputf("no maintenance of these hosts with this command is left unfinished, so there is none to go on with")
	}
	s, err := r.look(ctx)
	if err != nil {
		return err
	}
	if same && old {
		r.Log("an earlier maintenance of these hosts was left unfinished; this one does them all again")
	}
	if same && (drained || !old) {
		return r.resume(ctx, s, old)
	}
	r.progress = state.Maintenance{Job: r.Job, Hosts: map[string]state.Phase{}}
	for _, h := range s.Hosts {
		if _, cordoned := memory.Cordoned[h.ID]; cordoned {
			r.progress.Cordoned = append(r.progress.Cordoned, h.ID)
		}
		if len(r.Hosts) == 0 {
			r.progress.Hosts[h.ID] = state.Waiting
		}
	}
	for _, host := range r.Hosts {
		r.progress.Hosts[host] = state.Waiting
	}
	return nil
}

// endUnended tells the audit log of the commands that a kill cut off.
func (r *run) endUnended(ctx context.Context) error {
	for _, host := range r.at(state.Working, state.Returning) {
		last, err := audit.Latest(ctx, r.Apply.State, audit.Filter{Host: host, Text: ofMaintenance}, 0, 1)
		if err == nil && len(last.Entries) > 0 && last.Entries[0].Outcome == audit.Begun {
			err = audit.Add(r.Apply.State, last.Entries[0].Cut(r.clock.Now()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// resume takes up the moves of a wave that was cut off. Only the journal of their own plan says
// which were asked for, and which have arrived with something left to finish.
func (r *run) resume(ctx context.Context, s *cluster.Snapshot, again bool) error {
	for _, h := range s.Hosts {
		switch phase := r.progress.Hosts[h.ID]; {
		case phase == "" && len(r.Hosts) == 0, phase == state.Back && again:
			r.progress.Hosts[h.ID] = state.Waiting
		case phase == state.Returning && again:
			r.progress.Hosts[h.ID] = state.Working
		}
	}
	r.Log(fmt.Sprintf("resuming, with %d of %d hosts done", len(r.at(state.Back)), len(r.progress.Hosts)))
	// A cordon may have been lifted by hand.
	err := r.folder.Cordon(r.at(state.Draining, state.Working, state.Returning), true, audit.Entry{Time: r.clock.Now(), Actor: r.actor(), Why: "its maintenance goes on"})
	if err != nil || len(r.at(state.Draining)) == 0 {
		return err
	}
	steps, err := r.applyStored(ctx)
	// What is refused now is planned afresh.
	failed := slices.ContainsFunc(steps, func(s apply.Step) bool { return s.Status == apply.Failed })
	if errors.Is(err, fs.ErrNotExist) || steps != nil && !failed && ctx.Err() == nil {
		return nil
	}
	return err
}

func (r *run) planPath() string { return filepath.Join(r.Apply.State, "wave.json") }

func (r *run) store(p *snapshot.Plan) error {
	return source.WriteFile(r.planPath(), func(w io.Writer) error { return snapshot.WritePlan(w, p) })
}

// applyStored reads the plan back even in the run that stored it, so that the journal knows it again.
// That a host is not yet empty is for drain to find.
func (r *run) applyStored(ctx context.Context) ([]apply.Step, error) {
	if _, err := os.Stat(r.planPath()); err != nil {
		return nil, err
	}
	p, err := snapshot.ReadPlan(r.planPath(), nil)
	if err != nil {
		return nil, err
	}
	steps, err := apply.Run(ctx, r.cluster, p, r.Apply)
	if errors.Is(err, apply.ErrUnfinished) {
		err = nil
	}
	return steps, err
}

func (r *run) sameHosts() bool {
	return len(r.progress.Hosts) > 0 && (len(r.Hosts) == 0 || slices.Equal(slices.Sorted(maps.Keys(r.progress.Hosts)), slices.Compact(slices.Sorted(slices.Values(r.Hosts)))))
}

// at returns the hosts in some phases.
func (r *run) at(phases ...state.Phase) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.progress.Hosts)), func(host string) bool { return !slices.Contains(phases, r.progress.Hosts[host]) })
}

// enter is on disk before anything is done in the new phase.
func (r *run) enter(phase state.Phase, hosts ...string) error {
	r.progress.Changed = r.clock.Now().UTC()
	return r.folder.Update(func(m *state.Memory) {
		for _, host := range hosts {
			if r.progress.Hosts[host] = phase; phase == state.Draining {
				m.Cordon(host, true, r.clock.Now())
			} else if phase == state.Back && !slices.Contains(r.progress.Cordoned, host) {
				delete(m.Cordoned, host)
			}
		}
		if m.Maintenance = r.progress; len(r.at(state.Back)) == len(r.progress.Hosts) {
			m.Maintenance = state.Maintenance{}
		}
	})
}

func (r *run) roll(ctx context.Context) error {
	for len(r.at(state.Back)) < len(r.progress.Hosts) {
		if len(r.at(state.Draining, state.Working, state.Returning)) == 0 {
			if err := r.mayGoOn(); err != nil {
				return err
			}
			if err := r.nextWave(ctx); err != nil {
				return err
			}
		}
		for _, phase := range []func(context.Context) error{r.drain, r.work, r.await} {
			if ctx.Err() != nil {
				return ctx.Err()
			} else if err := phase(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// ErrDeferred is the error of a maintenance that [apply.Options.MayStart] keeps from going on.
var ErrDeferred = errors.New("the maintenance may not go on at this time")

func (r *run) mayGoOn() error {
	if err := r.folder.Paused(); err != nil || r.Apply.MayStart == nil || r.Apply.MayStart() {
		return err
	}
	return ErrDeferred
}

// nextWave plans afresh, since the cluster has had a wave's time to change.
func (r *run) nextWave(ctx context.Context) error {
	s, err := r.look(ctx)
	if err != nil {
		return err
	}
	waiting := r.at(state.Waiting)
	for i := range s.Hosts {
		if h := &s.Hosts[i]; h.Doubt() != "" {
			return fmt.Errorf("%w: no host is taken down while %s %s", apply.ErrUnfinished, h.ID, h.Doubt())
		}
	}
	s = s.ToDrain(waiting)
	m, err := plan.Maintain(ctx, s, waiting, r.Plan)
	if err != nil {
		return err
	}
	if len(m.Waves) == 0 {
		host := slices.Min(slices.Collect(maps.Keys(m.Left)))
		return fmt.Errorf("%w: %s cannot be emptied: %s", apply.ErrUnfinished, s.Hosts[host].ID, m.Left[host])
	}
	r.number(s, m.Waves)
	wave, p := m.Waves[0], &snapshot.Plan{Plan: m.Waves[0].Plan, Basis: s, Drain: m.Waves[0].Hosts}
	var hosts []string
	for _, host := range wave.Hosts {
		hosts = append(hosts, s.Hosts[host].ID)
	}
	r.Log(fmt.Sprintf("draining %s; waves left: %d", strings.Join(hosts, ", "), len(m.Waves)))
	if err := r.store(p); err != nil {
		return err
	}
	for _, host := range hosts {
		if err := audit.Add(r.Apply.State, r.entry("drain", "keep "+host+" drained", host)); err != nil {
			return err
		}
	}
	if err := r.enter(state.Draining, hosts...); err != nil {
		return err
	}
	_, err = r.applyStored(ctx)
	return err
}

// number counts some waves on from those that are over.
func (r *run) number(s *cluster.Snapshot, waves []plan.Wave) {
	numbers, over := map[string]int{}, 0
	for _, host := range r.at(state.Back) {
		numbers[host], over = r.progress.Wave[host], max(over, r.progress.Wave[host])
	}
	for n, wave := range waves {
		for _, host := range wave.Hosts {
			numbers[s.Hosts[host].ID] = over + n + 1
		}
	}
	r.progress.Wave = numbers
}

// drain ends only when the wave's hosts have just been seen on and empty, in a cluster that can spare them.
func (r *run) drain(ctx context.Context) error {
	hosts := r.at(state.Draining, state.Working)
	for try := 0; len(hosts) > 0; try++ {
		if err := r.mayGoOn(); err != nil {
			return err
		}
		s, err := r.look(ctx)
		if err != nil {
			return err
		}
		s = s.ToDrain(hosts)
		var down, asleep []int
		ledger, holds := cluster.NewLedger(s), ""
		for i := range s.Hosts {
			if h := &s.Hosts[i]; slices.Contains(hosts, h.ID) {
				if down = append(down, i); h.State == cluster.Off {
					asleep = append(asleep, i)
				} else if ledger.Held(i) > 0 || h.Doubt() != "" && r.progress.Hosts[h.ID] == state.Draining {
					holds = h.ID
				}
			} else if h.Doubt() != "" && r.progress.Hosts[h.ID] != state.Returning {
				return fmt.Errorf("%w: no host is taken down while %s %s", apply.ErrUnfinished, h.ID, h.Doubt())
			}
		}
		if holds == "" && asleep == nil {
			return nil
		} else if try == drainTries {
			return fmt.Errorf("%w: %s is not seen to be on and empty", apply.ErrUnfinished, cmp.Or(holds, hosts[0]))
		}
		o := r.Plan
		o.Goal, o.Drain = plan.Repair, hosts
		result, err := plan.Make(ctx, s, o)
		if err != nil {
			return err
		}
		result.PowerOn = slices.Compact(slices.Sorted(slices.Values(append(result.PowerOn, asleep...))))
		if err := r.store(&snapshot.Plan{Plan: result.Plan, Basis: s, Drain: down}); err != nil {
			return err
		}
		if _, err := r.applyStored(ctx); err != nil {
			return err
		}
		// Moves that others began are only waited for.
		for waited := time.Duration(0); len(s.Moving) > 0 && waited < cmp.Or(r.Apply.MoveTimeout, apply.DefaultMoveTimeout); waited += lookEvery {
			if err := r.clock.Sleep(ctx, lookEvery); err != nil {
				return err
			}
			if s, err = r.look(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// work does the job on all hosts of the wave at once, and lets each end though another has failed.
func (r *run) work(ctx context.Context) error {
	hosts := r.at(state.Draining, state.Working)
	if len(hosts) == 0 {
		return nil
	}
	for _, host := range hosts {
		r.Log("running the command for " + host)
	}
	// This comes last, since reading the cluster and logging take time.
	if err := r.mayGoOn(); err != nil {
		return err
	}
	if err := r.enter(state.Working, hosts...); err != nil {
		return err
	}
	type outcome struct {
		host string
		err  error
	}
	ended := make(chan outcome)
	for _, host := range hosts {
		e := r.entry("maintain", "run the command for "+host, host)
		go func() {
			ended <- outcome{host, audit.Around(r.Apply.State, e, r.clock.Now, func() error { return r.Do(ctx, host) })}
		}()
	}
	var failures []error
	for len(failures) < len(hosts) {
		select {
		case <-time.After(lookEvery):
			r.Waiting()
		case o := <-ended:
			if o.err != nil {
				failures = append(failures, fmt.Errorf("%s, which stays drained: %w", o.host, o.err))
			} else {
				failures = append(failures, r.enter(state.Returning, o.host))
			}
		}
	}
	return errors.Join(failures...)
}

const ofMaintenance = " of a rolling maintenance"

func (r *run) actor() audit.Actor { return audit.Actor{Who: r.Apply.Who, Via: r.Apply.Via} }

func (r *run) entry(action, what, host string) audit.Entry {
	return audit.Entry{Time: r.clock.Now(), Actor: r.actor(), Action: action, What: what, Host: host, Why: fmt.Sprint("wave ", max(r.progress.Wave[host], 1), ofMaintenance)}
}

// release lets a host take VMs again, in the cluster too if that has cordons of its own.
func (r *run) release(ctx context.Context, host string) error {
	return audit.Around(r.Apply.State, r.entry("return", "take "+host+" back", host), r.clock.Now, func() error {
		if evictor, ok := r.cluster.(driver.Evictor); ok && !slices.Contains(r.progress.Cordoned, host) {
			if err := evictor.Cordon(ctx, host, driver.Open); err != nil {
				return err
			}
		}
		return r.enter(state.Back, host)
	})
}

// await waits for each host to be healthy without a break, since a reboot may begin only
// after the command has returned.
func (r *run) await(ctx context.Context) error {
	since := map[string]time.Time{}
	for began := r.clock.Now(); ; {
		s, err := r.look(ctx)
		for _, host := range r.at(state.Returning) {
			healthy := err == nil && slices.ContainsFunc(s.Hosts, func(h cluster.Host) bool { return h.ID == host && h.State == cluster.On && h.Doubt() == "" })
			if since[host] = cmp.Or(since[host], r.clock.Now()); !healthy {
				delete(since, host)
			} else if r.clock.Now().Sub(since[host]) >= r.Settle {
				if err := r.release(ctx, host); err != nil {
					return err
				}
				r.Log(host + " is back")
			}
		}
		away := r.at(state.Returning)
		if len(away) == 0 {
			return nil
		} else if r.clock.Now().Sub(began) >= r.Timeout+r.Settle {
			return errors.Join(fmt.Errorf("%s is not back after %v, and stays drained", strings.Join(away, ", "), r.Timeout), err)
		}
		r.Waiting()
		if err := r.clock.Sleep(ctx, min(lookEvery, max(r.Settle, time.Second))); err != nil {
			return err
		}
	}
}
