package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/prometheustest"
	"github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/snapshot"
)

// lopsided has three nodes of 16 cores, and on a two guests that use 4 cores each.
func lopsided(t *testing.T) proxmoxSite {
	return startProxmoxSite(t, proxmoxtest.Cluster{
		Nodes:  []proxmoxtest.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}},
		Guests: []proxmoxtest.Guest{{ID: 100, Node: "a", Cores: 8, GiB: 24, CPU: 0.5}, {ID: 101, Node: "a", Cores: 8, GiB: 24, CPU: 0.5}},
	})
}

func saved(t *testing.T, path string) *cluster.Snapshot {
	t.Helper()
	s, _, err := snapshot.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestReplayOfAProxmoxDay(t *testing.T) {
	p := lopsided(t)
	p.run(0, "snapshot SOURCE --history 1d --out snapshot.json")
	p.says("replay snapshot.json --policy best --power 100,300", "Watts come from --power")
	var result struct {
		Policies []struct {
			Energy float64 `json:"energy_kwh"`
		} `json:"runs"`
	}
	output := p.run(0, "replay snapshot.json --policy best --power 100,300 --json")
	if err := json.NewDecoder(strings.NewReader(output)).Decode(&result); err != nil || len(result.Policies) != 2 {
		t.Fatalf("%v in\n%s", err, output)
	}
	// Three idle nodes and half a node's load draw 400 W. Quorum lets one node sleep, after 6 minutes.
	none, best := result.Policies[0].Energy, result.Policies[1].Energy
	if math.Abs(none-24*0.4) > 1e-9 || math.Abs(best-(0.1*0.4+23.9*0.3)) > 1e-9 {
		t.Errorf("none uses %v kWh and best %v, want 9.6 and 7.21", none, best)
	}
	p.wantEvents()
}

func TestSnapshotCountsSpareHostsAsARule(t *testing.T) {
	p := lopsided(t)
	if err := os.WriteFile("site.yaml", []byte("version: 1\nrules: [{spare_hosts: 1}]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.says("snapshot SOURCE --site site.yaml --history 0", "3 hosts and 2 VMs, of which 0 cannot move, with 1 rule and no history.")
}

func TestSnapshotTakesHistoryFromPrometheus(t *testing.T) {
	var series []prometheustest.Series
	for name, value := range map[string]float64{"pve_cpu_usage_ratio": 0.25, "pve_cpu_usage_limit": 8} {
		series = append(series, prometheustest.Series{Name: name + `{id="qemu/100"}`, End: time.Now(), Step: time.Minute, Values: slices.Repeat([]float64{value}, 180)})
	}
	url := prometheustest.Start(t, series...)
	lopsided(t).says("snapshot SOURCE --history 2h --out snapshot.json --prometheus "+url, "101")
	s := saved(t, "snapshot.json")
	if got := s.VMs[0].History.CPU; s.Step != 5*time.Minute || len(got) < 24 || got[0] != 0.25 || got[20] != 0.25 {
		t.Errorf("the history is %v at a step of %v", got, s.Step)
	}
}

func TestCheckReadsTheSnapshotOfAWorkbook(t *testing.T) {
	workbook, dir := testenv.Shared(t, "data/inventory/rvtools-migration-planner-example1.xlsx"), t.TempDir()
	out := filepath.Join(dir, "snapshot.json")
	var stdout, stderr strings.Builder
	if code := Run(t.Context(), []string{"snapshot", workbook, "--state", dir, "--out", out}, &stdout, &stderr); code != 0 || !strings.Contains(stderr.String(), "warning") {
		t.Fatalf("exit code %d, want 0 and warnings of an untidy workbook\n%s", code, &stderr)
	}
	stdout.Reset()
	// Two of its VMs run on hosts that the workbook does not list.
	if code := Run(t.Context(), []string{"check", out}, &stdout, &stderr); code != 3 || strings.Count(stdout.String(), "cannot be reached") != 2 || len(saved(t, out).VMs) == 0 {
		t.Errorf("exit code %d\n%s%s", code, &stdout, &stderr)
	}
}

func TestWatchActsOnlyWhenToldAndWithinItsHours(t *testing.T) {
	p := lopsided(t)
	p.says("watch SOURCE --once", "msg=advice action=move")
	later := time.Now().Add(6 * time.Hour)
	p.says(fmt.Sprintf("watch SOURCE --once --apply --hours %s-%s", later.Format("15:04"), later.Add(time.Hour).Format("15:04")), "outside the hours")
	p.wantEvents()
	for range 2 {
		p.run(0, "watch SOURCE --once --apply")
		if events := p.Events(); len(events) != 2 || p.NodeOf(100) == p.NodeOf(101) {
			t.Errorf("want one move that parts the guests, got %q", events)
		}
	}
	if _, err := os.Stat("state/history.json"); err != nil {
		t.Error(err)
	}
}

// Neither source exists, so any other answer would be a failure to read it.
func TestWhatASourceCannotDoIsRefusedBeforeItIsRead(t *testing.T) {
	p := planForEnergy(t)
	const libvirt = "qemu:///session?socket=none --state state"
	for line, want := range map[string]string{
		"apply plan.json --to none.xlsx --state state":  "rvtools cannot migrate",
		"watch none.xlsx --apply --state state":         "rvtools cannot migrate",
		"apply plan.json --yes --to " + libvirt:         "libvirt cannot power",
		"watch --once --apply --goal energy " + libvirt: "libvirt cannot power",
	} {
		if got := p.run(exitInput, line); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", line, got)
		}
	}
	p.says("drivers", "read, migrate, power, history")
	p.says("drivers --json", `"can": []`)
}
