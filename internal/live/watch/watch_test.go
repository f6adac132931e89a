package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fakecluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/calendar"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

func options(t *testing.T, act bool) Options {
	return Options{
		Every: 5 * time.Minute, History: time.Hour, Plan: plan.DefaultOptions(), Apply: apply.Options{State: t.TempDir(), Act: act},
		Log: slog.New(slog.DiscardHandler), Monitor: NewMonitor(),
	}
}

// watchFor returns what the watch has stored after running for a time.
func watchFor(t *testing.T, d time.Duration, c *fakecluster.Cluster, o Options) *cluster.Snapshot {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), d-time.Millisecond)
	defer stop()
	err := Run(ctx, c, o)
	time.Sleep(time.Millisecond)
	s, _, unread := snapshot.Read(filepath.Join(o.Apply.State, historyFile))
	if err != nil || unread != nil || len(c.Faults) > 0 {
		t.Fatal(err, unread, c.Faults)
	}
	return s
}

func get(m *Monitor, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	m.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer
}

func TestAdviceHoursAndCooldown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, o := fakecluster.New(2, [2]int{0, 4}, [2]int{0, 4}), options(t, false)
		watchFor(t, 10*time.Minute, c, o)
		if metrics := get(o.Monitor, "/metrics").Body.String(); len(c.Changes) > 0 || !strings.Contains(metrics, "tonnage_planned_moves 1") {
			t.Fatal(c.Changes, metrics)
		}
		opens := time.Now().Add(20 * time.Minute)
		o.Apply.Act = true
		o.Hours, _ = calendar.ParseHours(opens.Format("15:04-") + opens.Add(5*time.Hour).Format("15:04"))
		watchFor(t, 25*time.Minute, c, o)
		if len(c.Changes) != 1 || !c.Times[0].Equal(opens) {
			t.Fatal(c.Changes, c.Times, opens)
		}
		// After a restart, only the VM that has just moved could even the hosts out.
		moved := slices.IndexFunc(c.Truth.VMs, func(vm cluster.VM) bool { return vm.Host == 1 })
		c.Truth.VMs[1-moved].Host, c.Truth.VMs[1-moved].Fixed = 1, "test"
		watchFor(t, 40*time.Minute, c, o)
		if len(c.Changes) != 2 || c.Times[1].Sub(c.Times[0]) < o.Plan.Cooldown {
			t.Fatal(c.Changes, c.Times)
		}
	})
}

func TestHistoryOverARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, o := fakecluster.New(1, [2]int{0, 4}), options(t, false)
		c.Truth.Step, c.Truth.VMs[0].History.CPU = 150*time.Second, []float32{0, 0.5, 1, 0.5}
		watchFor(t, 10*time.Minute, c, o)
		time.Sleep(10 * time.Minute)
		c.Truth.VMs[0].History.CPU = []float32{0.1, 1}
		if got := fmt.Sprint(watchFor(t, 5*time.Minute, c, o).VMs[0].History.CPU); got != "[0.25 0.75 0.5 NaN NaN 1]" {
			t.Error(got)
		}
		time.Sleep(keptHistory - 10*time.Minute)
		if got := watchFor(t, 5*time.Minute, c, o).VMs[0].History.CPU; len(got) != int(keptHistory/leastStep) {
			t.Error(len(got))
		}
	})
}

func TestSilentHostAndSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, o := fakecluster.New(4, [2]int{0, 1}, [2]int{1, 1}), options(t, false)
		watchFor(t, 5*time.Minute, c, o)
		c.Truth.Hosts[1].State, o.Apply.Act, o.Plan.Goal = cluster.Off, true, plan.Energy
		s := watchFor(t, time.Hour, c, o)
		if len(s.VMs) != 2 || s.VMs[1].Host != 1 || s.Hosts[1].Size != s.Hosts[0].Size || len(c.Changes) > 0 {
			t.Fatal(s.VMs, c.Changes)
		}
		// The rest of the cluster is still looked after.
		o.Plan.Drain = []string{"0"}
		if watchFor(t, 5*time.Minute, c, o); len(c.Changes) != 1 || get(o.Monitor, "/healthz").Code != http.StatusOK {
			t.Fatal(c.Changes)
		}
		c.Hook = func(string) error { return errors.New("no route") }
		if watchFor(t, 15*time.Minute, c, o); get(o.Monitor, "/healthz").Code != http.StatusServiceUnavailable {
			t.Error("healthy without a source")
		}
		c.Hook, c.Truth.Hosts[1].State = nil, cluster.On
		if watchFor(t, 3*time.Hour, c, o); !slices.ContainsFunc(c.Changes, func(s string) bool { return strings.HasPrefix(s, "off") }) {
			t.Errorf("no host slept once all answered: %q", c.Changes)
		}
	})
}

func TestServe(t *testing.T) {
	// With no valid port, not even a broken guard would listen.
	for _, address := range []string{":x", "0.0.0.0:x", "[::]:x", "9750"} {
		if _, _, err := NewMonitor().Serve(address); !fault.IsInput(err) || !strings.Contains(err.Error(), "not a loopback") {
			t.Errorf("%s: %v", address, err)
		}
	}
	address, stop, err := NewMonitor().Serve("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	answer, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if body, _ := io.ReadAll(answer.Body); !strings.Contains(string(body), `tonnage_rounds_total{result="ok"} 0`) {
		t.Errorf("%s", body)
	}
}
