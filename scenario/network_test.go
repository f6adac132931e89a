package scenario_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

func TestFlowsEndAsInSimGrid(t *testing.T) {
	flows, _ := filepath.Abs(testenv.Shared(t, "data/network/flows_10000.csv.gz"))
	path := filepath.Join(t.TempDir(), "s.yaml")
	text := fmt.Sprintf("hosts: [{name: h, count: 1024, cpu: 1, memory: 1}]\nnetwork: {hosts_per_rack: 32, uplink: 80Gbit/s}\nflows: %q", flows)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Load(t.Context(), path, scenario.Options{})
	if err != nil {
		t.Fatal(err)
	}
	config, _ := s.Config("none")
	config.Records = true
	result, err := sim.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	r, err := table.Open(testenv.Shared(t, "data/network/finish_10000.csv.gz"), table.Column{Name: "id"}, table.Column{Name: "finish"})
	if err != nil {
		t.Fatal(err)
	}
	rows := 0
	for ; r.Next(); rows++ {
		i, _ := strconv.Atoi(r.Text(0))
		if got := result.Records.Flows[i].Finish.Seconds(); math.Abs(got-r.Number(1)) > 1e-6 {
			t.Fatalf("flow %d ends at %v, want %v", i, got, r.Number(1))
		}
	}
	if rows != 10_000 {
		t.Errorf("%d rows", rows)
	}
}
