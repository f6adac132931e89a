package replay

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/sim"
)

// quiet has four hosts of 8 cores: two with a VM that uses 2 cores, one empty, one off.
func quiet() *cluster.Snapshot {
	s := &cluster.Snapshot{Step: 30 * time.Minute, Overcommit: cluster.Overcommit{CPU: cluster.Unlimited()}}
	size := cluster.Resources{8 * cluster.Core, 16 * cluster.GiB}
	for _, id := range []string{"a", "b", "c", "d"} {
		s.Hosts = append(s.Hosts, cluster.Host{ID: id, Size: size.Add(cluster.Resources{0, 48 * cluster.GiB}), KeepOn: true})
	}
	s.Hosts[3].State = cluster.Off
	history := slices.Repeat([]float32{0.25}, 48)
	history[0], history[9] = float32(math.NaN()), float32(math.NaN())
	s.VMs = []cluster.VM{{ID: "x", Host: 1, Size: size, History: cluster.History{CPU: history}}, {ID: "y", Host: 2, Size: size, History: cluster.History{CPU: history[40:]}}}
	return s
}

func replayed(t *testing.T, s *cluster.Snapshot, policy string, options Options) (sim.Result, string) {
	t.Helper()
	config, notes, err := Config(s, options)
	if err != nil {
		t.Fatal(err)
	}
	if config.Policy, err = consolidate.New(policy, 1); err != nil {
		t.Fatal(err)
	}
	result, err := sim.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return result, strings.Join(notes, "\n")
}

func TestNoneCostsWhatTheClusterDid(t *testing.T) {
	result, notes := replayed(t, quiet(), "none", Options{Curve: []float64{100, 200}})
	if want := 24 * (0.1 + 2*0.125); math.Abs(result.EnergyKWh-want) > 1e-9 || !strings.Contains(notes, "--power: 100 idle to 200") {
		t.Errorf("%v kWh, want %v; notes: %s", result.EnergyKWh, want, notes)
	}
}

func TestPoliciesKeepTheClustersRules(t *testing.T) {
	free, notes := replayed(t, quiet(), "best", Options{})
	if math.Abs(free.MeanHostsOn-1.0431) > 1e-4 || !strings.Contains(notes, "a default for 4 of 4") || !strings.Contains(notes, "if all were") {
		t.Errorf("%v hosts on; notes: %s", free.MeanHostsOn, notes)
	}
	for name, limit := range map[string]func(*cluster.Snapshot){
		"apart":     func(s *cluster.Snapshot) { s.Rules = []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 1}}} },
		"spare":     func(s *cluster.Snapshot) { s.Spares = cluster.SpareHosts(1) },
		"quorum":    func(s *cluster.Snapshot) { s.MinHostsOn = 2 },
		"may sleep": func(s *cluster.Snapshot) { s.Hosts[0].KeepOn = false },
		"labelled": func(s *cluster.Snapshot) {
			s.Hosts[1].Labels = map[string]string{driver.KeepOnLabel: "it serves the API"}
			s.Hosts[2].Labels = s.Hosts[1].Labels
		},
	} {
		s := quiet()
		limit(s)
		if result, _ := replayed(t, s, "best", Options{}); math.Abs(result.MeanHostsOn-2.0215) > 1e-4 {
			t.Errorf("%s: %v hosts on, want 2 once the third is off", name, result.MeanHostsOn)
		}
	}
}

// Each limit must bind by itself: the hosts on follow it, up and down.
func TestHostsOnFollowTheLimit(t *testing.T) {
	for want := 1; want <= 3; want++ {
		quorum, marked := quiet(), quiet()
		quorum.MinHostsOn = want
		for i, host := range []int{1, 2, 0, 3} {
			marked.Hosts[host].KeepOn = i < want
		}
		for name, s := range map[string]*cluster.Snapshot{"quorum": quorum, "may sleep": marked} {
			if result, _ := replayed(t, s, "best", Options{}); result.MeanHostsOn < float64(want)-1e-9 || result.MeanHostsOn > float64(want)+0.3 {
				t.Errorf("%s: %v hosts on, want %d", name, result.MeanHostsOn, want)
			}
		}
	}
}

func TestNoHistoryIsAnInputError(t *testing.T) {
	s := quiet()
	s.VMs[0].History.CPU, s.VMs[1].History.CPU = []float32{0.5}, nil
	if _, _, err := Config(s, Options{}); !fault.IsInput(err) {
		t.Errorf("got %v", err)
	}
}
