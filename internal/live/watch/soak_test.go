package watch

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver/simulated"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/testkit/audittest"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

var (
	soakSteps = flag.Int("steps", 1500, "how many requests the soak test makes")
	soakSeed  = flag.Uint64("seed", 0, "the soak test's first seed")
)

// judge checks each request on the true cluster, with no code of the planner's or of apply's.
type judge struct {
	steps  int
	moves  []time.Duration
	faults []string
	// log is the watch's, whose end goes with a fault.
	log     bytes.Buffer
	logLock sync.Mutex
	// drained is the host that must take nothing, once that has been asked.
	drained string
}

func (j *judge) Write(line []byte) (int, error) {
	j.logLock.Lock()
	defer j.logLock.Unlock()
	return j.log.Write(line)
}

// held returns the world in which every VM under way is on both its hosts.
func held(s *cluster.Snapshot) oracle.World {
	both := *s
	both.VMs = slices.Clone(s.VMs)
	for _, m := range s.Moving {
		ghost := s.VMs[m.VM]
		ghost.Host = m.To
		both.VMs = append(both.VMs, ghost)
	}
	return oracle.Of(&both)
}

func landed(s *cluster.Snapshot) oracle.World {
	w := oracle.Of(s)
	for _, m := range s.Moving {
		w = w.With(m.VM, cluster.Seat{Host: m.To})
	}
	return w
}

func (j *judge) move(s *cluster.Snapshot, id, from, to string, silent bool) {
	j.steps, j.moves = j.steps+1, append(j.moves, s.Time)
	vm, seat := vmOf(s, id), cluster.Seat{Host: hostOf(s, to)}
	switch {
	case vm < 0 || s.VMs[vm].Host != hostOf(s, from) || isMoving(s, vm):
		j.fault(s, "%s is not at rest on %s, so its move to %s is a repeat or a guess", id, from, to)
	case silent || s.Hosts[seat.Host].State != cluster.On || to == j.drained || s.VMs[vm].Fixed != "":
		j.fault(s, "%s may not go from %s to %s", id, from, to)
	case !held(s).With(vm, seat).Holds(vm):
		j.fault(s, "%s does not fit on %s", id, to)
	case landed(s).With(vm, seat).Worsens(landed(s), cluster.Together):
		j.fault(s, "%s on %s breaks a rule", id, to)
	}
}

func (j *judge) powerOff(s *cluster.Snapshot, id string, silent func(string) bool) {
	j.steps++
	host, w := hostOf(s, id), landed(s)
	var on []int
	for i, h := range s.Hosts {
		if h.State == cluster.On && silent(h.ID) {
			j.fault(s, "%s is powered off while %s is silent", id, h.ID)
		} else if h.State == cluster.On && i != host && h.ID != j.drained {
			on = append(on, i)
		}
	}
	if s.Hosts[host].State != cluster.On || slices.ContainsFunc(held(s).Seats, func(seat cluster.Seat) bool { return seat.Host == host }) {
		j.fault(s, "%s is not on and empty", id)
	}
	if len(on) < s.MinHostsOn+len(s.Spares) {
		j.fault(s, "powering %s off leaves %d on", id, len(on))
	}
	for _, lost := range on[:len(on)*len(s.Spares)] {
		var homeless []int
		after := w
		for vm, seat := range w.Seats {
			if seat.Host == lost {
				homeless, after = append(homeless, vm), after.With(vm, cluster.Seat{Host: cluster.NoHost})
			}
		}
		if !restarts(after, homeless, slices.DeleteFunc(slices.Clone(on), func(h int) bool { return h == lost })) {
			j.fault(s, "without %s, losing %s is not survived", id, s.Hosts[lost].ID)
		}
	}
}

// restarts tries every way to put some VMs on some hosts.
func restarts(w oracle.World, vms, hosts []int) bool {
	return len(vms) == 0 || slices.ContainsFunc(hosts, func(host int) bool {
		next := w.With(vms[0], cluster.Seat{Host: host})
		return next.Holds(vms[0]) && !next.Worsens(w, cluster.Together) && restarts(next, vms[1:], hosts)
	})
}

const (
	soakRound = 10 * time.Minute
	soakLife  = 7 * time.Hour
	// soakCalm is the end of each run, in which nothing fails and watch must catch up.
	soakCalm = time.Hour
)

// restless returns a small fleet whose load jumps at every round.
func restless(random *rand.Rand) sim.Config {
	c := sim.Config{
		Interval: soakRound, StartAwake: true, Overcommit: cluster.Overcommit{CPU: 3, Memory: 1.25, CPUUsed: 1}, Seed: random.Uint64(),
		Migration: new(cluster.LiveMigration()), Spares: cluster.SpareHosts(random.IntN(2)), MinHostsOn: 2 * random.IntN(2),
		Rules: []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 1, 2}}, {Kind: cluster.Pin, VMs: []int{3, 4}, Hosts: []int{1, 2, 3, 4}}},
	}
	for i := range 8 {
		c.Hosts = append(c.Hosts, cluster.Host{
			ID: fmt.Sprint("h", i), Size: cluster.Resources{8 * cluster.Core, 16 * cluster.GiB, 0, 100 * cluster.Gbit},
			Power: cluster.Power{Curve: []float64{100, 200}, Boot: cluster.Transition{Time: 3 * time.Second}, Shutdown: cluster.Transition{Time: time.Second}},
		})
	}
	for i := range 18 {
		usage := &workload.Series{End: soakLife}
		for at := time.Duration(0); at < soakLife; at += soakRound {
			usage.Times = append(usage.Times, at)
			usage.CPU.Values, usage.Memory.Values = append(usage.CPU.Values, random.Float64()), append(usage.Memory.Values, 0.5+random.Float64()/2)
		}
		size := cluster.Resources{(1 + random.Int64N(4)) * cluster.Core, (1 + random.Int64N(4)) * cluster.GiB}
		c.VMs = append(c.VMs, sim.VM{ID: fmt.Sprint("v", i), Size: size, Usage: usage})
	}
	return c
}

// TestSoak leaves watch alone on clusters that fail in every way, and kills it now and then.
func TestSoak(t *testing.T) {
	steps, kills := 0, 0
	seed := *soakSeed
	for ; steps < *soakSteps && !t.Failed(); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f, killed := soak(t, seed)
			steps, kills = steps+f.steps, kills+killed
			for _, fault := range f.faults {
				t.Error(fault)
			}
		})
	}
	if t.Logf("%d steps and %d kills in %d runs", steps, kills, seed-*soakSeed); kills < steps/100 {
		t.Error("too few kills")
	}
}

func soak(t *testing.T, seed uint64) (f *faulty, kills int) {
	random := rand.New(rand.NewPCG(seed, 14))
	inner, err := simulated.New(restless(random))
	if err != nil {
		t.Fatal(err)
	}
	f = &faulty{Cluster: inner, random: random, calmFrom: soakLife - soakCalm, silentUntil: map[string]time.Duration{}}
	o := options(t, true)
	o.Every, o.History, o.Apply.MoveTimeout, o.Apply.Parallel = soakRound, 0, 2*time.Minute, 1+random.IntN(4)
	o.Plan = plan.LoopOptions([]plan.Goal{plan.Energy, plan.Balance}[seed%8/7])
	o.Plan.Policy, o.Plan.Cooldown, o.Plan.Effort, o.Plan.MovesPerHour = []string{"thr-mmt:threshold=0.7", "lr-mu", "thr-rs:threshold=0.6", "best"}[seed%4], 0, 0.05, 100
	o.Log = slog.New(slog.NewTextHandler(&f.judge, nil))
	o.Plan.Drain = []string{"h0"}
	for killed := true; killed; {
		ctx, stop := context.WithCancel(t.Context())
		running := o.Apply.State
		killed, f.kill = false, func() {
			// What the run writes as it winds down is lost, as after kill -9.
			o.Apply.State, killed, kills = t.TempDir(), true, kills+1
			for _, name := range []string{"memory.json", "journal.jsonl", "audit.jsonl", "running-plan.json", "running.json", historyFile} {
				if text, err := os.ReadFile(filepath.Join(running, name)); err == nil && os.WriteFile(filepath.Join(o.Apply.State, name), text, 0o600) != nil {
					t.Error("the state could not be copied")
				}
			}
			stop()
		}
		if err := Run(ctx, f, o); err != nil {
			t.Fatal(err)
		}
		if stop(); len(f.moves) > 0 {
			o.Plan.Drain, f.drained = nil, "h0" // The drain must hold without being asked for again.
		}
	}
	for i, at := range f.moves {
		// A plan's moves begin up to some minutes after they were counted.
		if n := o.Plan.MovesPerHour; i >= n && at-f.moves[i-n] < 25*time.Minute {
			t.Errorf("at %v, the budget is passed", at)
		}
	}
	if open := audittest.Open(t, o.Apply.State); len(open) > 0 {
		t.Errorf("these have no end: %+v", open)
	}
	s, err := apply.Remember(f, o.Apply.State).Snapshot(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, h := range s.Hosts {
		if h.State == cluster.Unknown || h.Maintenance != (i == 0) {
			f.fault(s, "in the end watch has lost track of %s, which is %s", h.ID, h.State)
		}
	}
	return f, kills
}

// TestSoakAtADesk approves random parts of the plans for such clusters, and pauses now and then.
func TestSoakAtADesk(t *testing.T) {
	random, approved, made := rand.New(rand.NewPCG(*soakSeed, 20)), map[[4]string]int{}, 0
	inner, err := simulated.New(restless(random))
	if err != nil {
		t.Fatal(err)
	}
	f := &faulty{Cluster: inner, random: rand.New(rand.NewPCG(*soakSeed, 21)), calmFrom: soakLife, silentUntil: map[string]time.Duration{}, kill: func() {}}
	o := options(t, true)
	o.Every, o.History, o.Apply.MoveTimeout, o.Plan, o.Log = soakRound, 0, 2*time.Minute, plan.LoopOptions(plan.Energy), slog.New(slog.NewTextHandler(&f.judge, nil))
	o.Plan.Policy, o.Plan.Cooldown, o.Plan.MovesPerHour = "thr-mmt:threshold=0.7", 0, 100
	o.Desk = &Desk{Folder: state.Folder(o.Apply.State), Clock: f, Acts: true, board: Board{Speed: 1000}}
	// The approver acts whenever the watch asks for the terms, and so cannot wait for a verdict.
	o.Terms = func() Terms {
		if paused := o.Desk.Folder.Paused() != nil; random.IntN(5) == 0 && (paused || random.IntN(10) == 0) {
			_ = o.Desk.SetPause("on-call", "", !paused)
		} else if p := o.Desk.Board().Proposed; p != nil {
			chosen, steps := p.choose(func(Step) bool { return random.IntN(5) > 0 }), []int{}
			for i := range chosen {
				if chosen[i] {
					steps = append(steps, i)
				}
			}
			if _, _, err := o.Desk.submit("on-call", "", p.ID, steps); err == nil {
				for _, i := range steps {
					approved[[4]string{p.ID, string(p.Steps[i].Action), p.Steps[i].VM, p.Steps[i].Host}]++
				}
			}
		}
		return Terms{}
	}
	if err := Run(t.Context(), f, o); err != nil || len(f.faults) > 0 {
		t.Fatal(err, f.faults)
	}
	for _, e := range audittest.Read(t, o.Apply.State) {
		if key := [4]string{e.Plan, e.Action, e.VM, e.Host}; e.Outcome == "begun" && e.Action != "cancel" {
			if approved[key], made = approved[key]-1, made+1; approved[key] < 0 {
				t.Errorf("nobody has approved %+v", e)
			}
		}
	}
	if t.Log(made, "steps"); made != f.steps || made < 20 {
		t.Errorf("the cluster was asked for %d steps, and the log has %d", f.steps, made)
	}
}
