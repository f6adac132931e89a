package app

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/snapshot"
)

// twoRacks has 48 of 64 GiB allocated in each of r1's hosts, and 16 in r2's.
const twoRacks = `
hosts:
  - {id: h1, cpu: 16, memory: 64, labels: {rack: r1}}
  - {id: h2, cpu: 16, memory: 64, labels: {rack: r1}}
  - {id: h10, cpu: 16, memory: 64, labels: {rack: r2}}
vms:
  - {id: a, host: h1, cpu: 4, memory: 24, cpu_used: 50%}
  - {id: b, host: h1, cpu: 2, memory: 24, labels: {app: db}}
  - {id: c, host: h2, cpu: 2, memory: 48}
  - {id: d, host: h10, cpu: 2, memory: 16, labels: {app: db}}
rules:
  - {apart: [b, c]}
`

func consoleOf(t *testing.T, text string) *Console {
	t.Helper()
	var o ServeOptions
	o.Source.Name, o.Monitor = filepath.Join(t.TempDir(), "cluster.yaml"), watch.NewMonitor()
	must(t, os.WriteFile(o.Source.Name, []byte(text), 0o600))
	c, err := OpenConsole(t.Context(), o, quiet{})
	must(t, err)
	return c
}

func TestWhatIf(t *testing.T) {
	c := consoleOf(t, twoRacks)
	for _, test := range []struct {
		q       Question
		ok      bool
		verdict string
	}{
		{Question{Lose: []string{"h1"}}, true, "survived, with 2 VMs to restart"},
		{Question{Lose: []string{"rack=r1"}}, false, "not survived"},
		{Question{Lose: []string{"rack=r1"}, Hosts: 1, Host: "cpu=16,memory=64"}, true, "survived, with 3 VMs"},
		{Question{Drain: []string{"h2"}}, true, "takes 1 move"},
		{Question{Drain: []string{"rack=r1"}}, false, "cannot be finished"},
		{Question{Drain: []string{"h2"}, Lose: []string{"h1"}}, false, "not survived"},
		// Each host keeps 2 GiB, so 14, 14 and 46 are left.
		{Question{VMs: 6, VM: "cpu=1,memory=10"}, true, "room for 6 new VMs"},
		{Question{VMs: 7, VM: "cpu=1,memory=10"}, false, "only 6 of the 7"},
	} {
		answer, err := c.WhatIf(t.Context(), test.q)
		must(t, err)
		if answer.OK != test.ok || !strings.Contains(strings.Join(answer.Verdict, " "), test.verdict) {
			t.Errorf("%+v: %v %q", test.q, answer.OK, answer.Verdict)
		}
	}
	for _, q := range []Question{{Lose: []string{"h3"}}, {Drain: []string{"rack=r3"}}, {VMs: 1, VM: "cpu=1"}, {Hosts: -1}, {VMs: mostNewVMs + 1}} {
		if _, err := c.WhatIf(t.Context(), q); !fault.IsInput(err) || strings.Contains(err.Error(), "--") {
			t.Errorf("%+v: %v", q, err)
		}
	}
}

// A question overfills no host and loses no VM, and the cluster on show must stay as it was.
func TestWhatIfOnRandomClusters(t *testing.T) {
	placed := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 3))
		s := oracle.Snapshot(random)
		c := &Console{Desk: new(watch.Desk), searches: make(chan struct{}, 1)}
		c.Display(watch.NewSight(s), nil)
		var before, after bytes.Buffer
		_ = snapshot.Write(&before, s)
		shown := fmt.Sprint(s.Rules, s.Hosts, s.VMs)
		q := Question{Lose: []string{s.Hosts[random.IntN(len(s.Hosts))].ID}, VMs: random.IntN(3), VM: "cpu=1,memory=1"}
		if random.IntN(2) == 0 {
			q.Drain = []string{s.Hosts[random.IntN(len(s.Hosts))].ID}
		}
		answer, err := c.WhatIf(t.Context(), q)
		must(t, err)
		if _ = snapshot.Write(&after, s); before.String() != after.String() || shown != fmt.Sprint(s.Rules, s.Hosts, s.VMs) {
			t.Fatalf("seed %d: the question changed the cluster", seed)
		}
		overfull := func(findings []report.Finding, host string) bool {
			return slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Kind == string(cluster.OverfullHost) && f.Hosts[0] == host })
		}
		for _, p := range answer.Placed {
			if placed++; overfull(answer.Effect.After.Findings, p.Host) && !overfull(answer.Effect.Before.Findings, p.Host) {
				t.Fatalf("seed %d: %+v overfills its host", seed, p)
			}
		}
		if total := answer.Effect.After.Totals.VMs; answer.OK && total != answer.Effect.Before.Totals.VMs+q.VMs {
			t.Fatalf("seed %d: all is said to be well with %d VMs left: %q", seed, total, answer.Verdict)
		}
	}
	if placed < 200 {
		t.Error(placed)
	}
}

func TestViewsOfACluster(t *testing.T) {
	c := consoleOf(t, twoRacks)
	now, err := c.Cluster()
	must(t, err)
	o := now.Overview()
	// The one measured VM uses 2 cores, and the others count in full.
	if m, cpu := o.Totals.Memory, o.Totals.CPU; m.Capacity != 192 || m.Allocated != 112 || m.Used != nil || cpu.Allocated != 10 || *cpu.Used != 8 {
		t.Errorf("%+v", o.Totals)
	}
	if len(o.Racks) != 2 || o.Racks[0].Totals.VMs != 3 || o.Spare.Verdict != "holds" || o.Spare.Required {
		t.Errorf("%+v", o)
	}
	for q, want := range map[inspect.Query]string{{}: "h1 h2 h10", {Sort: "memory"}: "h10 h1 h2", {Text: "RACK=r1", Sort: "-vms"}: "h1 h2", {Text: "rack=r"}: "", {Text: "h1"}: "h1 h10"} {
		list, err := now.ListHosts(q)
		var ids []string
		for _, h := range list.Rows {
			ids = append(ids, h.ID)
		}
		if err != nil || strings.Join(ids, " ") != want {
			t.Errorf("%+v: %v, %v", q, ids, err)
		}
	}
	if found := now.Search("app=db host=h10"); found.VMs.Total != 1 || found.Hosts.Total != 0 {
		t.Errorf("%+v", found)
	}
	vm, err := c.VM(t.Context(), "b")
	must(t, err)
	if vm.Takers != 1 || vm.Targets[0].ID != "h10" || len(vm.Refusals) != 1 || vm.Refusals[0].Hosts[0] != "h2" || len(vm.Rules) != 1 {
		t.Errorf("%+v", vm)
	}
	if _, err := c.Host(t.Context(), "h3", inspect.Query{}); !errors.Is(err, inspect.ErrNotFound) {
		t.Error(err)
	}
}

func TestNothingIsSaidToHoldBesideASilentHost(t *testing.T) {
	c := consoleOf(t, strings.Replace(twoRacks, "vms:", "  - {id: silent, cpu: 16, memory: 64, state: unknown}\nvms:", 1))
	now, err := c.Cluster()
	must(t, err)
	answer, err := c.WhatIf(t.Context(), Question{Lose: []string{"h1"}})
	if must(t, err); answer.OK || now.Standing().Spare.Verdict != "unknown" {
		t.Error(answer.Verdict, now.Standing().Spare)
	}
}

func TestAHostsHistoryAddsItsVMs(t *testing.T) {
	c := consoleOf(t, `
step: 5m
hosts: [{id: h, cpu: 8, memory: 64}]
vms:
  - {id: a, host: h, cpu: 4, memory: 8, history: {cpu: [0.5, 1, null, 0.5]}}
  - {id: b, host: h, cpu: 2, memory: 8, history: {cpu: [null, 1]}}
`)
	host, err := c.Host(t.Context(), "h", inspect.Query{})
	must(t, err)
	if past := host.History.CPU.Past; len(past) != 4 || *past[0] != 0.25 || *past[1] != 0.5 || past[2] != nil || *past[3] != 0.5 {
		t.Error(past)
	}
}
