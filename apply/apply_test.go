package apply_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fakecluster"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/testkit/audittest"
	"github.com/tonnage/tonnage/snapshot"
)

type rig struct {
	*testing.T
	*fakecluster.Cluster
	options apply.Options
}

// bubble runs a test on a clock that jumps whenever all wait.
func bubble(t *testing.T, name string, c *fakecluster.Cluster, test func(r *rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			test(&rig{t, c, apply.Options{State: t.TempDir(), Act: true, MoveTimeout: 2 * time.Minute}})
			if len(c.Faults) > 0 {
				t.Errorf("unsafe requests: %q", c.Faults)
			}
		})
	})
}

func (r *rig) plan(p cluster.Plan) *snapshot.Plan {
	s, err := apply.Remember(r.Cluster, r.options.State).Snapshot(r.Context(), 0)
	if err != nil {
		r.Fatal(err)
	}
	return &snapshot.Plan{Plan: cluster.Order(s, p), Basis: s}
}

// run expects an error with the given words, or none, and then the statuses.
func (r *rig) run(p *snapshot.Plan, words string, statuses ...apply.Status) {
	r.Helper()
	steps, err := apply.Run(r.Context(), r.Cluster, p, r.options)
	if (err == nil) != (words == "") || !strings.Contains(fmt.Sprint(err), words) {
		r.Fatalf("error %v, want %q", err, words)
	}
	for i, status := range statuses {
		if steps[i].Status != status {
			r.Errorf("%s: %s (%s), want %s", steps[i], steps[i].Status, steps[i].Cause, status)
		}
	}
}

func (r *rig) asked(want ...string) {
	r.Helper()
	if !slices.Equal(r.Changes, want) {
		r.Errorf("asked for %q, want %q", r.Changes, want)
	}
}

func moves(list ...[3]int) (p cluster.Plan) {
	for _, m := range list {
		p.Moves = append(p.Moves, cluster.Move{VM: m[0], From: m[1], To: m[2], Reason: "a test"})
	}
	return p
}

func failing(call string) func(string) error {
	return func(got string) error {
		if got == call {
			return errors.New("the cluster said no")
		}
		return nil
	}
}

// chain has b wait for the room that a frees, and c wait for nothing.
func chain() (*fakecluster.Cluster, cluster.Plan) {
	return fakecluster.New(4, [2]int{1, 6}, [2]int{0, 6}, [2]int{3, 1}), moves([3]int{0, 1, 2}, [3]int{1, 0, 1}, [3]int{2, 3, 2})
}

// A kill is the folder as it was at one call to the cluster, with a torn line added.
func TestKilledAtEveryPoint(t *testing.T) {
	for point, killed := 0, true; killed; point++ {
		// a is parked on the woken host and comes back, so its place proves nothing.
		c := fakecluster.New(4, [2]int{0, 6}, [2]int{3, 2})
		bubble(t, fmt.Sprint(point), c, func(r *rig) {
			r.run(r.plan(cluster.Plan{PowerOff: []int{2}}), "")
			steps := moves([3]int{0, 0, 2}, [3]int{1, 3, 1}, [3]int{0, 2, 0})
			steps.PowerOn, steps.PowerOff = []int{2}, []int{3}
			p, left := r.plan(steps), r.TempDir()
			ctx, kill := context.WithCancel(r.Context())
			defer kill()
			calls, seen := 0, make(map[string]bool)
			killed = false
			c.Hook = func(call string) error {
				// Of the polls, one in each ten seconds is enough.
				key := fmt.Sprint(call, len(c.Changes), len(c.Truth.Moving), time.Now().Unix()/10)
				if !seen[key] && !killed {
					if seen[key], killed = true, calls == point; killed {
						copyFolder(r.T, r.options.State, left)
						kill()
					}
					calls++
				}
				return nil
			}
			if _, err := apply.Run(ctx, c, p, r.options); (err != nil) != killed {
				r.Fatalf("killed %v, error %v", killed, err)
			}
			if c.Hook = nil; killed {
				r.options.State = left
			}
			r.run(p, "")
			r.run(p, "", slices.Repeat([]apply.Status{apply.DoneBefore}, 5)...)
			if open := audittest.Open(r, r.options.State); len(open) > 0 {
				r.Errorf("these have no end: %+v", open)
			}
			slices.Sort(c.Changes)
			r.asked("move a 0", "move a 2", "move b 1", "off 2", "off 3", "on 2")
		})
	}
}

// copyFolder reads the journal last, since it has a move first and other steps go on meanwhile.
func copyFolder(t *testing.T, from, to string) {
	for _, file := range [][2]string{{"audit.jsonl", ""}, {"memory.json", ""}, {"journal.jsonl", `{"step":1,"sta`}} {
		name, torn := file[0], file[1]
		text, err := os.ReadFile(filepath.Join(from, name))
		if err = errors.Join(err, os.WriteFile(filepath.Join(to, name), append(text, torn...), 0o600)); err != nil {
			t.Error(err)
		}
	}
}

func TestKilledBeforeTheAnswerIsRecorded(t *testing.T) {
	c, steps := chain()
	bubble(t, "", c, func(r *rig) {
		r.options.Parallel = 1
		p := r.plan(steps)
		ctx, kill := context.WithTimeout(r.Context(), 5*time.Second)
		defer kill()
		if _, err := apply.Run(ctx, c, p, r.options); err == nil {
			r.Fatal("the run was not cut short")
		}
		path := filepath.Join(r.options.State, "journal.jsonl")
		text, _ := os.ReadFile(path)
		if err := os.WriteFile(path, text[:strings.Index(string(text), `"asked"`)], 0o600); err != nil {
			r.Fatal(err)
		}
		r.run(p, "", apply.Done, apply.Done, apply.Done)
		r.asked("move a 2", "move b 1", "move c 2")
	})
}

func TestARequestIsNotAMove(t *testing.T) {
	c, steps := chain()
	bubble(t, "late", c, func(r *rig) {
		c.Quiet, r.options.Parallel = true, 1
		r.run(r.plan(steps), "", apply.Done, apply.Done, apply.Done)
		if waited := c.Times[1].Sub(c.Times[0]); waited < fakecluster.Duration {
			r.Errorf("the second move began after %s", waited)
		}
	})
	c, steps = chain()
	bubble(t, "never", c, func(r *rig) {
		c.Quiet, c.Stuck = true, "a"
		r.run(r.plan(steps), "still on 1", apply.Failed, apply.Held, apply.Done)
	})
	c, steps = chain()
	bubble(t, "refused, then repeated", c, func(r *rig) {
		p := r.plan(steps)
		c.Hook = failing("move a 2")
		r.run(p, "the cluster said no", apply.Failed, apply.Held, apply.Done)
		c.Hook = nil
		r.run(p, "", apply.Done, apply.Done, apply.DoneBefore)
	})
}

func TestWindow(t *testing.T) {
	for peak, inTurn := range map[int]bool{3: false, 1: true} {
		c := fakecluster.New(2, [2]int{0, 1}, [2]int{0, 1}, [2]int{0, 1}, [2]int{0, 1})
		bubble(t, fmt.Sprint(inTurn), c, func(r *rig) {
			steps := moves([3]int{0, 0, 1}, [3]int{1, 0, 1}, [3]int{2, 0, 1}, [3]int{3, 0, 1})
			steps.InTurn, r.options.Parallel = inTurn, 3
			if r.run(r.plan(steps), ""); c.Peak != peak {
				r.Errorf("%d moves at once, want %d", c.Peak, peak)
			}
		})
	}
	c := fakecluster.New(2, [2]int{0, 1}, [2]int{0, 1}, [2]int{0, 1})
	bubble(t, "slides past a slow move", c, func(r *rig) {
		c.Stuck = "a"
		r.run(r.plan(moves([3]int{0, 0, 1}, [3]int{1, 0, 1}, [3]int{2, 0, 1})), "not seen")
		if waited := c.Times[2].Sub(c.Times[0]); waited > time.Minute {
			r.Errorf("the third move waited %s", waited)
		}
	})
}

func TestOnlyStepsThatAreNoLongerSafeAreRefused(t *testing.T) {
	const done, refused, held = apply.Done, apply.Refused, apply.Held
	rule := func(r cluster.Rule) func(*cluster.Snapshot) {
		return func(s *cluster.Snapshot) { s.Rules = []cluster.Rule{r} }
	}
	for name, c := range map[string]struct {
		words  string
		want   []apply.Status
		change func(s *cluster.Snapshot)
	}{
		"load":     {"", []apply.Status{done, done, done}, func(s *cluster.Snapshot) { s.VMs[0].History.CPU = []float32{0.9} }},
		"a new VM": {"", []apply.Status{done, done, done}, func(s *cluster.Snapshot) { s.VMs = append(s.VMs, cluster.VM{ID: "z"}) }},
		"shrunk":   {"", []apply.Status{done, done, done}, func(s *cluster.Snapshot) { s.VMs[0].Size[cluster.Memory] /= 2 }},
		"grown":    {"2 has 4 GiB of memory left", []apply.Status{done, done, refused}, func(s *cluster.Snapshot) { s.VMs[2].Size[cluster.Memory] *= 5 }},
		"moved":    {"no longer runs on 3", []apply.Status{done, done, refused}, func(s *cluster.Snapshot) { s.VMs[2].Host = 0 }},
		"stopped":  {"no longer runs on 3", []apply.Status{done, done, refused}, func(s *cluster.Snapshot) { s.VMs = s.VMs[:2] }},
		"another":  {`named "x"`, []apply.Status{done, done, refused}, func(s *cluster.Snapshot) { s.VMs[2].Name = "x" }},
		"silent":   {"the host 2 is unknown", []apply.Status{refused, held, refused}, func(s *cluster.Snapshot) { s.Hosts[2].State = cluster.Off }},
		"drained":  {"2 is in maintenance", []apply.Status{refused, held, refused}, func(s *cluster.Snapshot) { s.Hosts[2].Maintenance = true }},
		"apart":    {"break the rule apart", []apply.Status{done, done, refused}, rule(cluster.Rule{Kind: cluster.Apart, VMs: []int{2, 0}})},
		"pinned":   {"break the rule pin", []apply.Status{refused, held, done}, rule(cluster.Rule{Kind: cluster.Pin, VMs: []int{0}, Hosts: []int{1}})},
		"elsewhere": {"the plan is for another", nil, func(s *cluster.Snapshot) {
			*s = cluster.Snapshot{Hosts: []cluster.Host{{ID: "x", Size: s.Hosts[0].Size}}}
		}},
		"together": {"break the rule together", []apply.Status{done, done, refused}, func(s *cluster.Snapshot) {
			s.VMs, s.Rules = append(s.VMs, cluster.VM{ID: "z", Host: 3}), []cluster.Rule{{Kind: cluster.Together, VMs: []int{2, 3}}}
		}},
	} {
		for _, act := range []bool{false, true} {
			fake, steps := chain()
			fake.Truth.VMs[2].Name = "mail"
			bubble(t, fmt.Sprint(name, act), fake, func(r *rig) {
				p, want := r.plan(steps), slices.Clone(c.want)
				c.change(fake.Truth)
				for i := range want {
					if r.options.Act = act; !act && want[i] == done {
						want[i] = apply.Planned
					}
				}
				if r.run(p, c.words, want...); !act {
					r.asked()
				}
			})
		}
	}
}

func TestAMoveThatNowCostsTheSpareIsRefused(t *testing.T) {
	// a can restart only on host 1, and only until b is there.
	c := fakecluster.New(3, [2]int{0, 7}, [2]int{2, 4}, [2]int{2, 1})
	bubble(t, "", c, func(r *rig) {
		p := r.plan(moves([3]int{2, 2, 1}, [3]int{1, 2, 1}))
		c.Truth.Spares, c.Truth.Rules = cluster.SpareHosts(1), []cluster.Rule{{Kind: cluster.Pin, VMs: []int{0}, Hosts: []int{0, 1}}}
		r.run(p, "too little spare room", apply.Done, apply.Refused)
	})
}

func TestADrainHoldsAndMustEndEmpty(t *testing.T) {
	c := fakecluster.New(2, [2]int{0, 1})
	bubble(t, "", c, func(r *rig) {
		p := r.plan(moves([3]int{0, 0, 1}))
		p.Drain, c.Truth.VMs = []int{0}, append(c.Truth.VMs, cluster.VM{ID: "newcomer"})
		if _, err := apply.Run(r.Context(), c, p, r.options); !errors.Is(err, apply.ErrUnfinished) || !r.plan(cluster.Plan{}).Basis.Hosts[0].Maintenance {
			r.Errorf("the error is %v, or the drain is forgotten", err)
		}
	})
}

// careful can judge and cancel a move.
type careful struct{ *fakecluster.Cluster }

func (careful) CanMove(_ context.Context, vm, _, _ string) error {
	if vm == "c" {
		return errors.New("its bridge is missing")
	}
	return nil
}

func (c careful) CancelMove(_ context.Context, vm string) error { return c.Hook("cancel " + vm) }

func TestTheClusterIsAskedFirstAndToCancel(t *testing.T) {
	for act, want := range map[bool]string{false: "[planned planned refused] 0", true: "[failed held back refused] 1"} {
		c, steps := chain()
		bubble(t, fmt.Sprint(act), c, func(r *rig) {
			cancelled := 0
			c.Stuck, r.options.Act, c.Hook = "a", act, func(call string) error {
				if call == "cancel a" {
					cancelled++
				}
				return nil
			}
			done, err := apply.Run(r.Context(), careful{c}, r.plan(steps), r.options)
			if got := fmt.Sprint([]apply.Status{done[0].Status, done[1].Status, done[2].Status}, cancelled); got != want || act != strings.Contains(err.Error(), "was cancelled") {
				r.Errorf("got %s, %v", got, err)
			}
		})
	}
}

func TestEachMoveIsCheckedAgain(t *testing.T) {
	c := fakecluster.New(2, [2]int{0, 4}, [2]int{0, 4}, [2]int{1, 1})
	bubble(t, "", c, func(r *rig) {
		p := r.plan(moves([3]int{0, 0, 1}, [3]int{1, 0, 1}))
		// After a's check, c grows so that b fits only if a is overlooked.
		c.Hook = func(call string) error {
			if call == "locate a" {
				c.Truth.VMs[2].Size[cluster.Memory] = 3 * cluster.GiB
			}
			return nil
		}
		r.run(p, "memory", apply.Done, apply.Refused)
	})
}

func TestPowerOffGuards(t *testing.T) {
	for words, change := range map[string]func(c *fakecluster.Cluster){
		"not allowed to sleep": func(c *fakecluster.Cluster) { c.Truth.Hosts[1].KeepOn = true },
		"not empty":            func(c *fakecluster.Cluster) { c.Truth.VMs[0].Host = 1 },
		"as a spare":           func(c *fakecluster.Cluster) { c.Truth.Spares = cluster.SpareHosts(2) },
		"2 cannot be reached":  func(c *fakecluster.Cluster) { c.Truth.Hosts[2].State = cluster.Off },
		"quorum":               nil,
	} {
		c := fakecluster.New(3, [2]int{0, 4})
		bubble(t, words, c, func(r *rig) {
			c.Hook = func(call string) error {
				if call == "ask 1" && change == nil {
					return errors.New("quorum")
				} else if call == "ask 1" {
					change(c)
				}
				return nil
			}
			r.run(r.plan(cluster.Plan{PowerOff: []int{1}}), words, apply.Refused)
			r.asked()
		})
	}
}

func TestRemember(t *testing.T) {
	c := fakecluster.New(2, [2]int{1, 4})
	bubble(t, "", c, func(r *rig) {
		steps := moves([3]int{0, 1, 0})
		steps.PowerOff = []int{1}
		r.run(r.plan(steps), "")
		s := r.plan(cluster.Plan{}).Basis
		if s.Hosts[1].State != cluster.Off || s.Hosts[1].Size != s.Hosts[0].Size || s.VMs[0].MovedAt == 0 {
			r.Errorf("host %+v, VM %+v", s.Hosts[1], s.VMs[0])
		}
		// Once it was woken by hand, its silence is a failure.
		for _, state := range [][2]cluster.State{{cluster.On, cluster.On}, {cluster.Off, cluster.Unknown}} {
			c.Truth.Hosts[1].State = state[0]
			if got := r.plan(cluster.Plan{}).Basis.Hosts[1].State; got != state[1] {
				r.Errorf("the host is %s, want %s", got, state[1])
			}
		}
	})
}

func TestPreviewOnlyReads(t *testing.T) {
	c, steps := chain()
	bubble(t, "", c, func(r *rig) {
		steps.PowerOff, r.options.Act, c.Hook = []int{3}, false, failing("ask 3")
		r.run(r.plan(steps), "said no", apply.Planned, apply.Planned, apply.Planned, apply.Refused)
		r.asked()
		if files, _ := os.ReadDir(r.options.State); len(files) > 0 {
			r.Errorf("it wrote %v", files)
		}
	})
}

func TestTwoRunsAtOnce(t *testing.T) {
	c, steps := chain()
	bubble(t, "", c, func(r *rig) {
		p, second := r.plan(steps), make(chan error, 1)
		time.AfterFunc(5*time.Second, func() {
			_, err := apply.Run(r.Context(), c, p, r.options)
			second <- err
		})
		r.run(p, "")
		if err := <-second; !errors.Is(err, state.ErrBusy) || len(c.Changes) != 3 {
			r.Errorf("the second run gave %v, and the cluster saw %q", err, c.Changes)
		}
	})
}

func TestPowerOffKeepsTheHostsThatMustNowStayOn(t *testing.T) {
	bubble(t, "raised", fakecluster.New(3, [2]int{0, 1}), func(r *rig) {
		p := r.plan(cluster.Plan{PowerOff: []int{1, 2}})
		r.Truth.MinHostsOn = 2
		r.run(p, "2 must stay on", apply.Done, apply.Refused)
	})
}

func TestOnlyWakingIsAllowedOutsideTheHours(t *testing.T) {
	bubble(t, "closed", fakecluster.New(2, [2]int{0, 1}), func(r *rig) {
		r.run(r.plan(cluster.Plan{PowerOff: []int{1}}), "", apply.Done)
		r.Changes, r.options.MayStart = nil, func() bool { return false }
		steps := moves([3]int{0, 0, 1})
		steps.PowerOn = []int{1}
		r.run(r.plan(steps), "", apply.Done, apply.Deferred)
		r.asked("on 1")
	})
}

func TestCopiesOfDisksTakeTurnsAndTime(t *testing.T) {
	c := fakecluster.New(3, [2]int{0, 1}, [2]int{1, 1})
	for i := range c.Truth.Hosts {
		c.Truth.Hosts[i].Named = cluster.Amounts{cluster.LocalDisk("fast", 10*cluster.GiB)}
	}
	disks := func(gib int64) {
		for i := range c.Truth.VMs {
			c.Truth.VMs[i].Needs = &cluster.Needs{Named: cluster.Amounts{cluster.LocalDisk("fast", gib*cluster.GiB)}}
		}
	}
	bubble(t, "", c, func(r *rig) {
		disks(1)
		p := r.plan(moves([3]int{0, 0, 2}, [3]int{1, 1, 2}))
		disks(2)
		r.run(p, "more than the plan showed", apply.Refused, apply.Refused)
		// A move takes 30 s, and 1 GiB is given 40 more.
		disks(1)
		r.options.MoveTimeout = time.Second
		if r.run(p, "", apply.Done, apply.Done); c.Peak != 1 {
			t.Errorf("%d copies to one host at once", c.Peak)
		}
	})
}

// lateHost shows host 1 as booting until some time.
type lateHost struct {
	*fakecluster.Cluster
	up time.Time
}

func (l lateHost) Snapshot(ctx context.Context, history time.Duration) (*cluster.Snapshot, error) {
	s, err := l.Cluster.Snapshot(ctx, history)
	if err == nil && time.Now().Before(l.up) {
		s.Hosts[1].State = cluster.Booting
	}
	return s, err
}

func TestAMoveWaitsForAHostThatOthersWake(t *testing.T) {
	bubble(t, "booting", fakecluster.New(2, [2]int{0, 1}), func(r *rig) {
		late := lateHost{r.Cluster, time.Now().Add(3 * time.Minute)}
		steps, err := apply.Run(r.Context(), late, r.plan(moves([3]int{0, 0, 1})), r.options)
		if err != nil || steps[0].Status != apply.Done || r.Times[0].Before(late.up) {
			r.Error(steps, err, r.Times)
		}
	})
}
