package apply_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fakecluster"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/testkit/audittest"
	"github.com/tonnage/tonnage/snapshot"
)

func (r *rig) logged(want string) {
	r.Helper()
	if got := audittest.Story(r, r.options.State); !strings.HasSuffix(got, want) {
		r.Errorf("the log has: %s\nand should end with: %s", got, want)
	}
}

func (r *rig) pause(on bool) {
	if err := state.Folder(r.options.State).SetPause(on, audit.Entry{Time: time.Now(), Actor: audit.User("test")}); err != nil {
		r.Error(err)
	}
}

// cut stops a run at a request, which the cluster does not take, or some time after it has.
func (r *rig) cut(p *snapshot.Plan, call string, after time.Duration) {
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	r.Hook = func(got string) error {
		if got == call && after == 0 {
			stop()
		} else if got == call {
			time.AfterFunc(after, stop)
		}
		return nil
	}
	if _, err := apply.Run(ctx, r.Cluster, p, r.options); !strings.Contains(err.Error(), "interrupted") {
		r.Fatal(err)
	}
	r.Hook = nil
}

// shift wakes host 2, moves a there, and powers its old host off.
func (r *rig) shift() *snapshot.Plan {
	r.run(r.plan(cluster.Plan{PowerOff: []int{2}}), "")
	steps := moves([3]int{0, 0, 2})
	steps.PowerOn, steps.PowerOff, r.Changes = []int{2}, []int{0}, nil
	return r.plan(steps)
}

func three() *fakecluster.Cluster { return fakecluster.New(3, [2]int{0, 2}) }

func TestAudit(t *testing.T) {
	bubble(t, "each step is announced, and ends once though others look on", three(), func(r *rig) {
		p := r.shift()
		r.Hook = func(call string) error { audittest.Announced(r, r.options.State, call); return nil }
		r.options.Who, r.options.Progress = "on-call", func(apply.Step) { r.plan(cluster.Plan{}) }
		r.run(p, "")
		r.run(p, "")
		r.logged("power off 2 done, power on 2 begun, power on 2 done, move a 2 begun, move a 2 done, power off 0 begun, power off 0 done")
		if e := audittest.Read(r, r.options.State)[5]; e.Who != "on-call" || e.Via != "apply" || e.Why != "a test" || e.What != "move a from 0 to 2" || e.Plan == "" {
			r.Errorf("%+v", e)
		}
	})
	bubble(t, "a failure, and what it holds back", three(), func(r *rig) {
		p := r.shift()
		r.Hook = failing("move a 2")
		r.run(p, "said no")
		r.logged("move a 2 begun, move a 2 failed, power off 0 held back")
	})
	bubble(t, "a move that was given up is followed to its end", three(), func(r *rig) {
		p := r.shift()
		r.Stuck = "a"
		r.run(p, "not seen")
		r.Truth.VMs[0].Host = 2
		r.plan(cluster.Plan{})
		r.plan(cluster.Plan{})
		r.logged("move a 2 failed, power off 0 held back, move a 2 done")
	})
	for call, want := range map[string]int{"": 0, "on 2": 1, "move a 2": 2} {
		bubble(t, "no step after the log breaks at "+call, three(), func(r *rig) {
			p, path := r.shift(), filepath.Join(r.options.State, audit.File)
			r.Hook = func(got string) error {
				if got == call {
					return errors.Join(os.Remove(path), os.Mkdir(path, 0o700))
				}
				return nil
			}
			_ = r.Hook("")
			if r.run(p, audit.File); len(r.Changes) != want {
				r.Error(r.Changes)
			}
		})
	}
}

func TestWhatIsCutOffGetsAnEnd(t *testing.T) {
	for call, step := range map[string]string{"on 2": "power on 2", "move a 2": "move a 2", "off 0": "power off 0"} {
		for after, end := range map[time.Duration]string{0: " interrupted", time.Second: " done"} {
			bubble(t, "rejoined at "+call+end, three(), func(r *rig) {
				p := r.shift()
				r.cut(p, call, after)
				asked := r.Changes
				r.options.Rejoin = true
				r.run(p, "")
				r.asked(asked...)
				r.logged(step + " begun, " + step + end)
			})
			bubble(t, "another plan after "+call+end, three(), func(r *rig) {
				r.cut(r.shift(), call, after)
				for range 2 {
					time.Sleep(10 * time.Minute)
					r.run(r.plan(cluster.Plan{}), "")
				}
				r.logged(step + " begun, " + step + end)
			})
		}
	}
}

func TestPause(t *testing.T) {
	bubble(t, "holds what has not begun", three(), func(r *rig) {
		p := r.shift()
		r.pause(true)
		r.run(p, "paused")
		r.asked()
		r.pause(false)
		r.Hook = func(call string) error {
			if call == "on 2" {
				r.pause(true)
			}
			return nil
		}
		r.run(p, "paused", apply.Done, apply.Deferred, apply.Held)
		r.asked("on 2")
		r.pause(false)
		r.run(p, "")
		r.logged("pause done, power on 2 done, resume done, move a 2 begun, move a 2 done, power off 0 begun, power off 0 done")
	})
}
