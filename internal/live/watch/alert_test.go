package watch

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver/simulated"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/live/webhook"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/plan"
)

func TestWebhookHearsOfEachChangeOnce(t *testing.T) {
	var mutex sync.Mutex
	var heard []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		var e webhook.Event
		if err := json.NewDecoder(r.Body).Decode(&e); err != nil || len(heard) == 0 {
			e.Event += " (lost)"
			w.WriteHeader(http.StatusBadGateway)
		}
		heard = append(heard, e.Event)
	}))
	defer server.Close()
	server.Config.SetKeepAlivesEnabled(false) // An idle connection would stop the test's clock.
	inOffice(t, "", func(o *office) {
		o.terms.Webhook.URL, o.Truth.Rules = server.URL, []cluster.Rule{{Kind: cluster.Pin, VMs: []int{0}, Hosts: []int{1}}}
		o.open()
		o.pass(16 * time.Minute)
		o.must(o.approve(o.Board().Proposed))
		o.pass(15 * time.Minute)
		o.at = failing("snapshot 0s")
		o.pass(15 * time.Minute)
	})
	if got := strings.Join(heard, ", "); got != "findings (lost), plan, findings, resolved, trouble" {
		t.Error(got)
	}
}

// The fleet's load jumps at every round, which is the worst case for an estimate from one round to the next.
func TestEnergyIsNearTheSimulators(t *testing.T) {
	run := func(act bool) (state.Period, float64) {
		c, err := simulated.New(restless(rand.New(rand.NewPCG(1, 14))))
		if err != nil {
			t.Fatal(err)
		}
		o := options(t, act)
		o.Every, o.History, o.Plan = soakRound, 0, plan.LoopOptions(plan.Energy)
		o.Plan.Effort = 0.05
		err = Run(t.Context(), c, o)
		account, unread := state.Folder(o.Apply.State).Energy()
		if err != nil || unread != nil {
			t.Fatal(err, unread)
		}
		// The account lacks the first round and the last, so mean kilowatts are compared.
		return account.Total, c.Result().EnergyKWh / soakLife.Hours()
	}
	idle, untouched := run(false)
	acted, exact := run(true)
	for name, c := range map[string]struct{ got, want, within float64 }{
		"used when advising": {idle.Used.KWh / idle.Hours, untouched, 0.01}, "used": {acted.Used.KWh / acted.Hours, exact, 0.01}, "saved": {acted.Saved.KWh / acted.Hours, untouched - exact, 0.05},
	} {
		if t.Logf("%s: %.4f kW, and in truth %.4f", name, c.got, c.want); !(math.Abs(c.got/c.want-1) < c.within) {
			t.Errorf("%s is off by more than %v", name, c.within)
		}
	}
	if idle.Saved.KWh != 0 {
		t.Error("advice has saved", idle.Saved)
	}
}

func TestExampleAlerts(t *testing.T) {
	folder := filepath.Join(testenv.Root(t), "examples", "prometheus")
	rules, err := os.ReadFile(filepath.Join(folder, "alerts.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	inOffice(t, "name real series", func(o *office) {
		o.open()
		metrics := get(o.options.Monitor, "/metrics").Body.String()
		for _, series := range regexp.MustCompile(`(tonnage_\w+)(?:\{(.+?)\})?`).FindAllStringSubmatch(string(rules), -1) {
			if !regexp.MustCompile(fmt.Sprintf(`(?m)^%s\b.*%s`, series[1], regexp.QuoteMeta(series[2]))).MatchString(metrics) {
				o.Errorf("/metrics lacks %s", series[0])
			}
		}
	})
	for _, line := range []string{"check rules --lint-fatal alerts.yaml", "test rules alerts-test.yaml"} {
		promtool := exec.CommandContext(t.Context(), testenv.Program(t, "promtool"), strings.Fields(line)...)
		promtool.Dir = folder
		if output, err := promtool.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", line, err, output)
		}
	}
}
