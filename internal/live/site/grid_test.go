package site

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

func TestSignalsAreReadAfreshForEachSnapshot(t *testing.T) {
	path, now := filepath.Join(t.TempDir(), "carbon.csv"), time.Date(2026, 3, 4, 12, 30, 0, 0, time.UTC)
	s := overTwoHosts(t, fmt.Sprintf("price: 0.2\ncarbon: {path: %q, forecast: perfect}\nsites: [{name: north, carbon: 40}]", path))
	look := func() *cluster.Snapshot {
		host := cluster.Host{Size: cluster.Resources{cluster.Core}, Power: cluster.Power{Curve: []float64{100, 200}}}
		snapshot := &cluster.Snapshot{Time: time.Duration(now.UnixNano()), Hosts: []cluster.Host{host, host},
			VMs: []cluster.VM{{Size: host.Size, History: cluster.History{CPU: []float32{0.5}}}}}
		snapshot.Hosts[1].Labels = cluster.Labels{"site": "north"}
		s.addGrid(snapshot)
		return snapshot
	}
	rate := func(s *cluster.Snapshot, of cluster.Tariff, host int, ahead time.Duration) float64 {
		value, _ := s.Grid.Rate(of, host, s.Time+ahead)
		return value
	}
	if got := look(); len(got.Warnings) != 1 || !math.IsNaN(rate(got, cluster.Carbon, 0, 0)) {
		t.Errorf("with no file, got %v", got.Warnings)
	}
	if err := os.WriteFile(path, []byte("time,value\n2026-03-04T12:00Z,300\n2026-03-04T13:00Z,200"), 0o600); err != nil {
		t.Fatal(err)
	}
	got := look()
	all := [...]float64{rate(got, cluster.Carbon, 0, 0), rate(got, cluster.Carbon, 0, time.Hour), rate(got, cluster.Carbon, 1, 0), rate(got, cluster.Price, 1, 0), got.Grid.Watts(cluster.NoHost)}
	if all != [...]float64{300, 200, 40, 0.2, 250} || got.Warnings != nil {
		t.Errorf("got %v, %v", all, got.Warnings)
	}
	if now = now.Add(48 * time.Hour); !strings.Contains(fmt.Sprint(look().Warnings), "no new value") {
		t.Error("a stale file gives no warning")
	}
}
