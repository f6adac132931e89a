package maintain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fakecluster"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/testkit/audittest"
	"github.com/tonnage/tonnage/plan"
)

// rig has four hosts, of which two can be down at a time. The job reboots a host after it has returned.
type rig struct {
	*fakecluster.Cluster
	options Options
	mutex   sync.Mutex
	done    []string
	down    map[int]time.Time
	fails   string
}

func newRig(t *testing.T) *rig {
	r := &rig{Cluster: fakecluster.New(4, [2]int{0, 4}, [2]int{0, 4}, [2]int{1, 4}, [2]int{2, 4}, [2]int{3, 4}), down: map[int]time.Time{}}
	r.options = Options{Job: "patch", Settle: time.Minute, Timeout: time.Hour, Plan: plan.DefaultOptions(), Apply: apply.Options{State: t.TempDir(), Act: true}, Log: func(string) {}}
	r.options.Plan.Effort = 0.01
	r.options.Do = func(_ context.Context, id string) error {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		host := int(id[0] - '0')
		if cluster.NewLedger(r.Truth).Held(host) > 0 || slices.ContainsFunc(r.Truth.Hosts, func(h cluster.Host) bool { return h.State != cluster.On && h.ID != id }) {
			t.Errorf("%s is not empty, or another is down", id)
		}
		if id == r.fails {
			return errors.New("no space left")
		}
		r.done, r.down[host] = append(r.done, id), time.Now().Add(20*time.Second)
		return nil
	}
	r.Hook = func(string) error {
		for host, from := range r.down {
			if r.Truth.Hosts[host].State = cluster.On; time.Since(from) >= 0 && time.Since(from) < 5*time.Minute {
				r.Truth.Hosts[host].State = cluster.Off
			}
		}
		return nil
	}
	return r
}

func (r *rig) ended(t *testing.T) {
	t.Helper()
	if story := audittest.Story(t, r.options.Apply.State); len(audittest.Open(t, r.options.Apply.State)) > 0 || strings.Count(story, "return 3 done") != 1 {
		t.Error(story)
	}
	memory, err := state.Folder(r.options.Apply.State).Memory()
	if slices.Sort(r.done); fmt.Sprint(r.done) != "[0 1 2 3]" || len(r.Faults)+len(memory.Cordoned)+len(memory.Maintenance.Hosts) > 0 || err != nil {
		t.Errorf("done %v, faults %v, memory %+v, %v", r.done, r.Faults, memory, err)
	}
}

func TestStoppedAtAnyTime(t *testing.T) {
	for after := time.Second; after < 30*time.Minute; after += 97 * time.Second {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			ctx, stop := context.WithTimeout(t.Context(), after)
			defer stop()
			if _, err := Run(ctx, r, r.options); err != nil {
				if _, err := Run(t.Context(), r, r.options); err != nil {
					t.Errorf("after %v: %v", after, err)
				}
			}
			r.ended(t)
		})
	}
}

func TestKilledInTheCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, left := newRig(t), t.TempDir()
		dying := r.options
		dying.Hosts, dying.Do = []string{"0"}, func(context.Context, string) error {
			return errors.Join(os.CopyFS(left, os.DirFS(r.options.Apply.State)), errors.New("killed"))
		}
		if _, err := Run(t.Context(), r, dying); err == nil {
			t.Fatal("it went on")
		}
		r.options.Hosts, r.options.Apply.State = dying.Hosts, left
		_, err := Run(t.Context(), r, r.options)
		if story := audittest.Story(t, left); err != nil || !strings.HasSuffix(story, "maintain 0 begun, maintain 0 interrupted, maintain 0 begun, maintain 0 done, return 0 begun, return 0 done") {
			t.Error(story, err)
		}
	})
}

func TestTheFirstFailureStopsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.fails = "2"
		done, err := Run(t.Context(), r, r.options)
		if !strings.Contains(fmt.Sprint(err), "2, which stays drained: no space left") || fmt.Sprint(done) != "[0 1]" {
			t.Fatal(done, err)
		}
		other := r.options
		other.Job = "another"
		if _, err := Run(t.Context(), r, other); !strings.Contains(fmt.Sprint(err), "another maintenance stopped at 2") {
			t.Fatal(err)
		}
		r.fails = ""
		if _, err := Run(t.Context(), r, r.options); err != nil {
			t.Fatal(err)
		}
		r.ended(t)
	})
}

func TestNoHostIsSkippedForAnotherRunsSake(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"long ago": func(r *rig) { r.options.Since, r.done = time.Now(), nil },
		"long ago, and given up": func(r *rig) {
			r.options.Since, r.done = time.Now(), nil
			if err := state.Folder(r.options.Apply.State).Uncordon([]string{"2"}, audit.Entry{Time: time.Now(), Actor: audit.User("uncordon")}); err != nil {
				t.Error(err)
			}
		},
		"of fewer hosts": func(*rig) {},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			first := r.options
			first.Hosts, r.fails = []string{"0", "1", "2"}, "2"
			if done, err := Run(t.Context(), r, first); err == nil || len(done) == 0 {
				t.Fatal(name, done, err)
			}
			time.Sleep(time.Hour)
			r.fails = ""
			change(r)
			if _, err := Run(t.Context(), r, r.options); err != nil {
				t.Fatal(name, err)
			}
			r.ended(t)
		})
	}
}

func TestNoCommandBeginsAfterALatePause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.options.Log = func(line string) {
			if strings.HasPrefix(line, "running the command") {
				_ = state.Folder(r.options.Apply.State).SetPause(true, audit.Entry{Time: time.Now()})
			}
		}
		if _, err := Run(t.Context(), r.Cluster, r.options); !errors.Is(err, state.ErrPaused) || len(r.done) > 0 {
			t.Error(err, r.done)
		}
	})
}
