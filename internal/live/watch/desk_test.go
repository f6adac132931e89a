package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fakecluster"
	"github.com/tonnage/tonnage/internal/live/calendar"
	"github.com/tonnage/tonnage/internal/live/maintain"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/testkit/audittest"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

// office is a watch with a desk, on four hosts with a small VM each. Its first plan empties three and powers them off.
type office struct {
	*testing.T
	*fakecluster.Cluster
	*Desk
	source  driver.Source
	options Options
	terms   Terms
	// work is how long the maintenance of a host takes.
	work time.Duration
	// at, if set, sees each call to the cluster.
	at func(call string) error
	// turns counts the test's waits. The watch reads it, and so comes after what the test has changed before one.
	turns  atomic.Int64
	cancel func()
	ended  chan error
}

func inOffice(t *testing.T, name string, test func(o *office)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			c := fakecluster.New(4, [2]int{0, 2}, [2]int{1, 2}, [2]int{2, 2}, [2]int{3, 2})
			o := &office{T: t, Cluster: c, source: c, options: options(t, true)}
			o.options.Plan.Goal, o.options.Plan.Effort, o.options.Apply.Parallel, o.options.Apply.Via = plan.Pack, 0.01, 1, Via
			c.Hook = func(call string) error {
				o.turns.Load()
				if audittest.Announced(t, o.options.Apply.State, call); o.at != nil {
					return o.at(call)
				}
				return nil
			}
			defer func() {
				if o.shut(); len(c.Faults)+len(audittest.Open(t, o.options.Apply.State)) > 0 {
					t.Errorf("unsafe requests %q, or steps without an end: %s", c.Faults, o.story())
				}
			}()
			test(o)
		})
	})
}

// open starts a watch, and returns its first proposal.
func (o *office) open() *Order {
	ctx, cancel := context.WithCancel(o.Context())
	o.Desk, o.cancel, o.ended = &Desk{Folder: state.Folder(o.options.Apply.State), Clock: driver.ClockOf(nil), Acts: true}, cancel, make(chan error, 1)
	o.Maintain = func(ctx context.Context, job maintain.Options) error {
		job.Job, job.Timeout, job.Plan = "test", time.Hour, o.options.Plan
		job.Do = func(context.Context, string) error { time.Sleep(o.work); return nil }
		_, err := maintain.Run(ctx, o.source.(driver.Cluster), job)
		return err
	}
	options := o.options
	options.Desk, options.Terms = o.Desk, func() Terms { o.turns.Load(); return o.terms }
	go func() { o.ended <- Run(ctx, o.source, options) }()
	synctest.Wait()
	return o.Board().Proposed
}

func (o *office) shut() {
	if o.cancel != nil {
		o.cancel()
		o.must(<-o.ended)
		o.cancel = nil
	}
}

func (o *office) must(err error) {
	if o.Helper(); err != nil {
		o.Fatal(err, "\n", o.story())
	}
}

func (o *office) story() string { return audittest.Story(o, o.options.Apply.State) }

func (o *office) approve(p *Order, steps ...int) error {
	o.turns.Add(1)
	return o.Approve(o.Context(), "on-call", "a test", p.ID, steps)
}

func (o *office) pass(d time.Duration) { o.turns.Add(1); time.Sleep(d); synctest.Wait() }

// after lets time pass, and expects that the cluster has been asked for just these, in any order.
func (o *office) after(d time.Duration, want ...string) {
	o.Helper()
	if o.pass(d); !slices.Equal(slices.Sorted(slices.Values(o.Changes)), slices.Sorted(slices.Values(want))) {
		o.Fatalf("asked for %q, want %q\n%s", o.Changes, want, o.story())
	}
}

func (o *office) endedAs(outcome string) {
	if o.Helper(); o.Board().Last == nil || o.Board().Last.Outcome != outcome || !strings.Contains(o.story(), "end "+outcome) {
		o.Fatalf("the last order is %+v, want %s\n%s", o.Board().Last, outcome, o.story())
	}
}

func (o *office) freeze(d time.Duration) {
	o.terms.Calendar.Freezes = []calendar.Freeze{{From: time.Now(), To: time.Now().Add(d)}}
}

// requests returns what the fake is asked for some steps of an order, or for all.
func requests(p *Order, steps ...int) (calls []string) {
	for i, s := range p.Steps {
		if steps == nil || slices.Contains(steps, i) {
			calls = append(calls, map[apply.Action]string{apply.PowerOn: "on", apply.Move: "move " + s.VM, apply.PowerOff: "off"}[s.Action]+" "+s.Host)
		}
	}
	return calls
}

// offOf returns the step that powers off the host which a move leaves.
func offOf(p *Order, move int) int {
	return slices.IndexFunc(p.Steps, func(s Step) bool { return s.Action == apply.PowerOff && s.Host == p.Steps[move].From })
}

func refused(err error, words string) error {
	if !strings.Contains(fmt.Sprint(err), words) {
		return fmt.Errorf("got the error %v, want %q", err, words) //nolint:errorlint // It may be nil.
	}
	return nil
}

func TestApproval(t *testing.T) {
	inOffice(t, "nothing without it, and then all once", func(o *office) {
		p := o.open()
		if o.after(20 * time.Minute); len(p.Steps) != 6 || o.Board().Proposed.ID != p.ID {
			o.Fatal(p.Steps, o.Board().Proposed)
		}
		var both sync.WaitGroup
		var errs [2]error
		for i := range errs {
			both.Go(func() { errs[i] = o.approve(p) })
		}
		if both.Wait(); (errs[0] == nil) == (errs[1] == nil) || !errors.Is(errors.Join(errs[:]...), ErrConflict) {
			o.Fatal(errs)
		}
		o.after(10*time.Minute, requests(p)...)
		o.endedAs("done")
		o.must(refused(o.approve(p), "is over"))
		for _, e := range audittest.Read(o, o.options.Apply.State) {
			if e.Who != "on-call" || e.Via != "serve" || e.Plan != p.ID {
				o.Errorf("%+v", e)
			}
		}
	})
	inOffice(t, "in part", func(o *office) {
		p := o.open()
		o.must(refused(o.approve(p, offOf(p, 1)), "cannot be made without"))
		o.must(refused(o.approve(p, 6), "no step 7"))
		o.must(refused(o.approve(p, []int{}...), "no step is chosen"))
		o.must(o.approve(p, 1, offOf(p, 1)))
		o.after(20*time.Minute, requests(p, 1, offOf(p, 1))...)
	})
	inOffice(t, "stale", func(o *office) {
		p := o.open()
		o.Truth.VMs[p.Plan.Moves[2].VM].Host = p.Plan.Moves[0].From
		o.must(refused(o.approve(p), "stale"))
		o.must(refused(o.approve(&Order{ID: "other"}), "stale"))
		o.after(time.Minute)
		o.endedAs(Stale)
	})
	inOffice(t, "what the cluster refuses is not proposed again", func(o *office) {
		p := o.open()
		host := p.Steps[3].Host
		o.at = failing("can wake " + host)
		o.must(refused(o.approve(p), "said no"))
		if o.after(time.Second); slices.Contains(requests(o.Board().Proposed), "off "+host) {
			o.Error(o.Board().Proposed.Steps)
		}
	})
	inOffice(t, "rejected", func(o *office) {
		o.must(o.Reject("on-call", "", o.open().ID))
		if o.after(6 * time.Minute); o.Board().Proposed != nil {
			o.Error("it is proposed again")
		}
	})
	inOffice(t, "the drain of an empty host", func(o *office) {
		o.Truth.VMs[3].Host = 0
		drain := NewOrder(&snapshot.Plan{Basis: o.open().Plan.Basis, Drain: []int{3}}, nil)
		o.must(o.Propose("on-call", "", drain))
		o.must(o.approve(drain))
		if o.after(time.Second); !strings.Contains(o.story(), "drain 3 done") {
			o.Error(o.story())
		}
	})
	inOffice(t, "waits for another run, and spends nothing meanwhile", func(o *office) {
		p := o.open()
		unlock, err := o.Folder.Lock("apply")
		o.must(errors.Join(err, o.approve(p)))
		o.after(2 * time.Minute)
		unlock()
		o.after(10*time.Minute, requests(p)...)
		memory, err := o.Folder.Memory()
		spent := 0
		for _, moves := range memory.Controller.Asked {
			spent += moves
		}
		if spent != 3 {
			o.Error(spent, err)
		}
	})
}

func failing(call string) func(string) error {
	return func(got string) error {
		if got == call {
			return errors.New("the cluster said no")
		}
		return nil
	}
}

func TestApprovalWaits(t *testing.T) {
	const wait = 12 * time.Minute
	for name, hold := range map[string]func(*office) (release func()){
		"freeze": func(o *office) func() { o.freeze(wait); return func() {} },
		"window": func(o *office) func() {
			hours, _ := calendar.ParseHours(time.Now().Add(wait).Format("15:04-") + time.Now().Add(time.Hour).Format("15:04"))
			o.terms.Calendar.Windows = []calendar.Window{{Hours: hours}}
			return func() {}
		},
		"pause": func(o *office) func() {
			o.must(o.SetPause("on-call", "", true))
			return func() { o.must(o.SetPause("on-call", "", false)) }
		},
	} {
		for _, changed := range []bool{false, true} {
			inOffice(t, fmt.Sprint(name, " changed=", changed), func(o *office) {
				p := o.open()
				release := hold(o)
				o.must(o.approve(p))
				if o.after(wait - time.Minute); changed {
					o.Truth.VMs[p.Plan.Moves[2].VM].Fixed = "it has a tape drive now"
					release()
					o.after(10 * time.Minute)
					o.endedAs(Stale)
					return
				}
				release()
				o.after(10*time.Minute, requests(p)...)
			})
		}
		inOffice(t, name+" in the middle", func(o *office) {
			p := o.open()
			o.must(o.approve(p))
			o.pass(10 * time.Second)
			release := hold(o)
			o.after(wait-time.Minute, requests(p, 0)...)
			release()
			o.after(10*time.Minute, requests(p)...)
			if o.endedAs("done"); strings.Contains(o.story(), "held") || strings.Contains(o.story(), "refused") {
				o.Error(o.story())
			}
		})
	}
	inOffice(t, "not beyond a restart", func(o *office) {
		o.freeze(time.Minute)
		o.must(o.approve(o.open()))
		o.shut()
		o.endedAs(Interrupted)
		o.open()
		o.after(6 * time.Minute)
	})
}

func TestStop(t *testing.T) {
	inOffice(t, "drops the rest, and its pause outlasts a restart", func(o *office) {
		p := o.open()
		o.must(o.approve(p))
		o.pass(10 * time.Second)
		o.must(o.Stop("on-call", ""))
		o.after(time.Minute, requests(p, 0)...)
		o.endedAs(Stopped)
		o.must(o.SetPause("on-call", "", false))
		o.after(6*time.Minute, requests(p, 0)...)
		o.must(o.Stop("on-call", ""))
		o.shut()
		o.terms.Approve = allKinds
		o.open()
		o.after(6*time.Minute, requests(p, 0)...)
		o.must(o.SetPause("on-call", "", false))
		if o.pass(10 * time.Minute); len(o.Changes) < 4 {
			o.Error(o.Changes)
		}
	})
	inOffice(t, "a maintenance waits out a pause", func(o *office) {
		o.open()
		o.must(o.StartMaintenance("on-call", "", []string{"0", "1"}, false))
		o.pass(10 * time.Second)
		o.must(o.SetPause("on-call", "", true))
		if o.pass(6 * time.Minute); len(o.Changes) != 1 || strings.Contains(o.story(), "maintain") {
			o.Fatal(o.story())
		}
		o.must(o.SetPause("on-call", "", false))
		o.pass(6 * time.Minute)
		if o.endedAs("done"); len(o.Changes) != 2 || !strings.Contains(o.story(), "return 1 done") {
			o.Error(o.story())
		}
	})
}

func TestMaintenanceAtADesk(t *testing.T) {
	inOffice(t, "going on with one that is over does no host again", func(o *office) {
		o.open()
		o.must(o.StartMaintenance("on-call", "", []string{"0"}, true))
		o.after(time.Minute)
		if o.endedAs("failed"); strings.Contains(o.story(), "maintain 0") {
			o.Error(o.story())
		}
	})
	inOffice(t, "a pause does not hide a move that failed", func(o *office) {
		o.open()
		o.at = func(call string) error {
			if strings.HasPrefix(call, "move") {
				return errors.Join(errors.New("no route"), o.SetPause("on-call", "", true))
			}
			return nil
		}
		o.must(o.StartMaintenance("on-call", "", []string{"0", "1"}, false))
		o.pass(3 * time.Minute)
		o.endedAs("failed")
	})
	inOffice(t, "a host that dies meanwhile is seen", func(o *office) {
		o.work = 20 * time.Minute
		o.open()
		o.must(o.StartMaintenance("on-call", "", []string{"0"}, false))
		o.pass(5 * time.Minute)
		o.Truth.Hosts[3].State = cluster.Off
		if o.pass(2 * time.Minute); o.Board().Running == nil || len(o.Board().Sight.Faults()) == 0 {
			o.Error(o.Board().Sight.Findings, o.story())
		}
		o.Truth.Hosts[3].State = cluster.On
		o.pass(o.work)
	})
}

func TestStandingApproval(t *testing.T) {
	inOffice(t, "a person adds the rest", func(o *office) {
		o.terms.Approve = []Kind{Move}
		o.open()
		o.pass(2 * time.Minute)
		p := o.Board().Proposed
		o.after(0, requests(p, 0, 1, 2)...)
		o.must(refused(o.approve(p, 0), "no step is chosen"))
		o.must(o.approve(p))
		o.after(3*time.Minute, requests(p)...)
	})
	inOffice(t, "a step that fails does not hide the others", func(o *office) {
		o.Truth.Rules = []cluster.Rule{{Kind: cluster.Pin, VMs: []int{0}, Hosts: []int{1}}}
		o.terms.Approve, o.at = []Kind{Repair}, failing("move a 1")
		p := o.open()
		if p == nil || p.Left() == 0 || slices.Contains(requests(p), "move a 1") || slices.Contains(requests(p), "off 0") {
			o.Fatalf("%+v\n%s", p, o.story())
		}
		o.must(o.approve(p))
		o.after(4*time.Minute, requests(p)...)
	})
	for kinds, want := range map[string]int{"none": 0, "power_off": 0, "repair": 0, "move": 3, "move, power-off": 6, "all": 6} {
		inOffice(t, "watch with "+kinds, func(o *office) {
			approve, err := ParseKinds(kinds)
			o.options.Terms = func() Terms { return Terms{Approve: approve} }
			if watchFor(o.T, 5*time.Minute, o.Cluster, o.options); len(o.Changes) != want || err != nil {
				o.Error(o.Changes, err)
			}
		})
	}
	inOffice(t, "a freeze lets hosts wake, and a pause does not", func(o *office) {
		o.terms.Approve = allKinds
		o.open()
		o.pass(4 * time.Minute)
		o.freeze(time.Hour)
		o.must(o.SetPause("on-call", "", true))
		o.Changes, o.Truth.Rules = nil, []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 1}}}
		o.after(5 * time.Minute)
		o.must(o.SetPause("on-call", "", false))
		o.pass(10 * time.Minute)
		if len(o.Changes) != 1 || !strings.HasPrefix(o.Changes[0], "on ") || !strings.Contains(get(o.options.Monitor, "/metrics").Body.String(), "tonnage_waiting_steps 0") {
			o.Error(o.Changes)
		}
	})
}

func (o *office) evicts() *fakecluster.Evictor {
	e := fakecluster.Evicting(o.Cluster)
	o.source = e
	return e
}

func TestEvictions(t *testing.T) {
	inOffice(t, "in part, and paused", func(o *office) {
		e, p := o.evicts(), o.open()
		o.must(refused(o.approve(p, 0), "cannot be made without"))
		o.must(o.approve(p, 0, 1, offOf(p, 0), offOf(p, 1)))
		o.pass(10 * time.Second)
		o.must(o.SetPause("on-call", "", true))
		if o.pass(6 * time.Minute); len(e.Closed) > 0 || strings.Count(fmt.Sprint(o.Changes), "move") != 1 {
			o.Fatal(e.Closed, o.Changes)
		}
		o.must(o.SetPause("on-call", "", false))
		o.pass(6 * time.Minute)
		if o.endedAs("done"); len(e.Closed) != 2 || e.Closed[p.Steps[0].From] != driver.Freed || e.Closed[p.Steps[1].From] != driver.Freed || strings.Count(fmt.Sprint(o.Changes), "move") != 2 {
			o.Error(e.Closed, o.Changes)
		}
	})
	inOffice(t, "a drain from the command line cordons once, after the freeze, and evicts nothing", func(o *office) {
		o.evicts()
		o.options.Plan.Drain = []string{"0"}
		o.freeze(7 * time.Minute)
		o.open()
		o.after(6 * time.Minute)
		o.after(15*time.Minute, "cordon 0 drained")
		o.must(refused(o.Uncordon("on-call", "", "0"), "--drain"))
		if o.story() != "drain 0 done, cordon 0 begun, cordon 0 done" {
			o.Error(o.story())
		}
		o.shut()
		o.options.Plan.Drain = nil
		o.open()
		o.must(o.Uncordon("on-call", "", "0"))
		if o.after(time.Second, "cordon 0 drained", "uncordon 0"); o.Board().Sight.Hosts[0].Maintenance {
			o.Error("it is still drained")
		}
	})
}

// A kill is the state folder as it was at one call to the cluster, and what the dying run asks for after that is lost.
func TestKilledAtEveryCall(t *testing.T) {
	for _, evicts := range []bool{false, true} {
		for point, killed := 0, true; killed && !t.Failed(); point++ {
			inOffice(t, fmt.Sprint("evicts=", evicts, " ", point), func(o *office) {
				if o.Truth.Hosts, o.Truth.VMs = o.Truth.Hosts[:2], o.Truth.VMs[:2]; evicts {
					o.evicts()
				}
				p, left, seen, watchful := o.open(), o.TempDir(), map[string]bool{}, o.Hook
				killed, o.Hook = false, func(call string) error {
					// Of the polls, one in each twenty seconds is enough.
					if seen[fmt.Sprint(call, len(o.Changes), len(o.Truth.Moving), len(o.story()), time.Now().Unix()/20)] = true; !killed && len(seen) > point {
						killed = true
						o.cancel()
						return errors.Join(os.CopyFS(left, os.DirFS(o.options.Apply.State)), context.Canceled)
					} else if killed {
						return context.Canceled
					}
					return nil
				}
				_ = o.approve(p) // It fails if the kill comes first.
				o.pass(2 * time.Minute)
				if o.shut(); !killed {
					return
				}
				asked := slices.Clone(o.Changes)
				for _, call := range asked {
					if host, emptying := strings.CutSuffix(call, " emptying"); emptying && !slices.Contains(asked, host+" freed") {
						asked = append(asked, "un"+host)
					}
				}
				o.options.Apply.State, o.Hook = left, watchful
				o.open()
				o.after(3*time.Minute, asked...)
				if running, err := o.Folder.Running(); running.Name != "" || err != nil || len(asked) > 0 && !strings.Contains(o.story(), "end interrupted") {
					o.Error(running, err, o.story())
				}
			})
		}
	}
}
