package prometheus

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/prometheustest"
)

const (
	step    = 5 * time.Minute
	long    = 12_000
	gib     = float64(cluster.GiB)
	cpuTime = "libvirt_domain_info_cpu_time_seconds_total"
)

var end = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// fleet has VMs of 4 cores and 8 GiB, taken a little after a scrape, with a present use of 0.125.
func fleet(ids ...string) *cluster.Snapshot {
	s := &cluster.Snapshot{Time: time.Duration(end.UnixNano()) + 10*time.Second + 1234567, Step: time.Minute}
	for _, id := range ids {
		s.VMs = append(s.VMs, cluster.VM{
			ID: id, Size: cluster.Resources{4 * cluster.Core, 8 * cluster.GiB},
			History: cluster.History{CPU: []float32{0.9, 0.125}, Memory: []float32{0.125}},
		})
	}
	return s
}

func fill(t *testing.T, c Config, s *cluster.Snapshot, history, step time.Duration) error {
	t.Helper()
	server, err := New(c)
	if err != nil {
		return err
	}
	return server.Fill(t.Context(), s, history, step)
}

func flat(value float64, n int) []float64 { return slices.Repeat([]float64{value}, n) }

func wantShares(t *testing.T, got []float32, want ...float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d samples, want %d", len(got), len(want))
	}
	for i := range want {
		if g := float64(got[i]); math.IsNaN(g) != math.IsNaN(want[i]) || math.Abs(g-want[i]) > 1e-5 {
			t.Fatalf("sample %d is %v, want %v", i, g, want[i])
		}
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRealServer(t *testing.T) {
	cores, shares := make([]float64, long), make([]float64, long)
	for i := range cores {
		cores[i] = float64(i%31) / 8
		shares[i] = cores[i] / 4
	}
	ago := func(steps time.Duration, name string, values []float64) prometheustest.Series {
		return prometheustest.Series{Name: name, End: end.Add(-steps * step), Step: step, Values: values}
	}
	counter := func(rates []float64) []float64 { return prometheustest.Counter(step, rates) }
	nan, dates := math.NaN(), make([]float64, 20)
	for i := range dates {
		dates[i] = float64(end.Add(time.Duration(i-19) * step).Unix())
	}
	const scrape = 15 * time.Second
	url := prometheustest.Start(t,
		ago(0, cpuTime+`{domain="web",instance="a"}`, counter(cores)),
		ago(4, cpuTime+`{domain="moved",instance="a"}`, counter(flat(1, 20))),
		ago(0, cpuTime+`{domain="moved",instance="b"}`, counter(flat(1, 6))),
		ago(0, cpuTime+`{domain="young",instance="b"}`, counter(flat(2, 2))),
		ago(0, `libvirt_domain_memory_stats_available_bytes{domain="web"}`, flat(8*gib, 20)),
		ago(0, `libvirt_domain_memory_stats_usable_bytes{domain="web"}`, flat(2*gib, 20)),
		ago(0, balloonDate+`{domain="web"}`, dates),
		ago(0, cpuTime+`{domain="stale"}`, counter(flat(1, 12))),
		ago(0, balloon+`available_bytes{domain="stale"}`, flat(8*gib, 12)),
		ago(0, balloon+`usable_bytes{domain="stale"}`, flat(7*gib, 12)),
		ago(0, balloonDate+`{domain="stale"}`, flat(dates[8], 12)),
		ago(0, balloon+`available_bytes{domain="frozen"}`, flat(8*gib, 12)),
		ago(0, balloon+`usable_bytes{domain="frozen"}`, flat(7*gib, 12)),
		ago(0, balloon+`available_bytes{domain="undated"}`, flat(8*gib, 2)),
		ago(0, balloon+`usable_bytes{domain="undated"}`, []float64{7 * gib, 4 * gib}),
		prometheustest.Series{Name: cpuTime + `{domain="midway",instance="a"}`, End: end.Add(-450 * time.Second), Step: scrape, Values: prometheustest.Counter(scrape, flat(2, 100))},
		prometheustest.Series{Name: cpuTime + `{domain="midway",instance="b"}`, End: end, Step: scrape, Values: prometheustest.Counter(scrape, flat(2, 29))},
		ago(0, `libvirt_domain_memory_stats_available_bytes{domain="moved"}`, flat(0, 20)),
		ago(0, `libvirt_domain_memory_stats_usable_bytes{domain="moved"}`, flat(0, 20)),
		ago(0, `pve_cpu_usage_ratio{id="qemu/100",instance="a"}`, []float64{0.25, 0.75, 0.5, 1}),
		ago(0, `pve_cpu_usage_ratio{id="qemu/100",instance="b"}`, []float64{0.25, 0.75, 0.5, 1}),
		ago(0, `pve_cpu_usage_limit{id="qemu/100",instance="a"}`, flat(4, 4)),
		ago(0, `pve_cpu_usage_limit{id="qemu/100",instance="b"}`, flat(4, 4)),
		ago(0, `pve_memory_usage_bytes{id="qemu/100"}`, flat(2*gib, 4)),
		ago(0, `pve_cpu_usage_ratio{id="lxc/101"}`, flat(0.5, 4)),
		ago(0, `pve_cpu_usage_limit{id="lxc/101"}`, flat(2, 4)),
		ago(0, `own{vm="db"}`, []float64{1, nan, math.Inf(1), -1, 400}),
	)
	libvirt := Config{URL: url, Exporter: "libvirt"}

	t.Run("a long range is split without a seam", func(t *testing.T) {
		s := fleet("web")
		must(t, fill(t, libvirt, s, long*step, step))
		wantShares(t, s.VMs[0].History.CPU, shares...)
	})
	t.Run("libvirt", func(t *testing.T) {
		s := fleet("web", "moved", "a-uuid", "unseen")
		s.VMs[2].Labels = map[string]string{"name": "young"}
		must(t, fill(t, libvirt, s, 8*step, step))
		wantShares(t, s.VMs[0].History.Memory, flat(0.75, 8)...)
		wantShares(t, s.VMs[1].History.CPU, flat(0.25, 8)...)
		wantShares(t, s.VMs[1].History.Memory, 0.125)
		wantShares(t, s.VMs[2].History.CPU, append(flat(nan, 6), 0.5, 0.5)...)
		wantShares(t, s.VMs[3].History.CPU, 0.125)
		wantText(t, strings.Join(s.Warnings, "\n"), "cpu for 1 of 4 VMs: unseen", "memory for 3 of 4")
		if s.Step != step {
			t.Errorf("step %s", s.Step)
		}
	})
	t.Run("stale balloons, and less history than was asked for", func(t *testing.T) {
		s := fleet("stale", "frozen", "undated")
		for i := range s.VMs {
			s.VMs[i].History.Memory = nil
		}
		must(t, fill(t, libvirt, s, 60*24*time.Hour, step))
		wantShares(t, s.VMs[0].History.CPU, flat(0.25, 12)...)
		wantShares(t, s.VMs[0].History.Memory, slices.Concat(flat(0.125, 2), flat(nan, 9), flat(1, 1))...)
		wantShares(t, s.VMs[1].History.Memory)
		wantShares(t, present(s.VMs[2].History.Memory), 0.5)
	})
	t.Run("a move in the middle of a step", func(t *testing.T) {
		s := fleet("midway")
		must(t, fill(t, libvirt, s, 4*step, step))
		wantShares(t, s.VMs[0].History.CPU, flat(0.5, 4)...)
	})
	t.Run("proxmox averages over a step", func(t *testing.T) {
		s := fleet("100", "101")
		must(t, fill(t, Config{URL: url, Exporter: "proxmox"}, s, 4*step, 2*step))
		wantShares(t, s.VMs[0].History.CPU, 0.5, 0.75)
		wantShares(t, s.VMs[0].History.Memory, 0.25, 0.25)
		wantShares(t, s.VMs[1].History.CPU, 0.25, 0.25)
	})
	t.Run("an own query with odd values", func(t *testing.T) {
		s := fleet("db")
		must(t, fill(t, Config{URL: url, CPUQuery: "last_over_time(own[$step])", Label: "vm"}, s, 5*step, step))
		wantShares(t, s.VMs[0].History.CPU, 0.25, nan, nan, nan, 1)
		wantText(t, strings.Join(s.Warnings, "\n"), "over twice the size")
	})
	t.Run("no memory from a default query", func(t *testing.T) {
		s := fleet("young")
		must(t, fill(t, libvirt, s, step, step))
		wantText(t, strings.Join(s.Warnings, "\n"), "no history of memory")
	})
	for want, c := range map[string]Config{
		"[5m]) finds no series":          {CPUQuery: "rate(" + cpuTime + `{domain="web"}[$step])`},
		`series include own{vm="db"}`:    {CPUQuery: "own"},
		"only NaN":                       {CPUQuery: cpuTime + " * NaN"},
		"parse error":                    {CPUQuery: "rate("},
		"memory query absent_metric fin": {MemoryQuery: "absent_metric"},
	} {
		t.Run(want, func(t *testing.T) {
			c.URL, c.Exporter = url, "libvirt"
			s := fleet("web")
			err := fill(t, c, s, time.Hour, step)
			if !fault.IsInput(err) {
				t.Fatalf("got %v", err)
			}
			wantText(t, err.Error(), want)
			wantShares(t, s.VMs[0].History.CPU, 0.9, 0.125)
		})
	}
}

func TestASharedNameMatchesNoVM(t *testing.T) {
	named := func(id, name string) cluster.VM { return cluster.VM{ID: id, Labels: map[string]string{"name": name}} }
	x := indexOf([]cluster.VM{named("1", "twin"), named("2", "twin"), named("3", "1"), {ID: "4"}})
	for label, want := range map[string]int{"twin": -1, "": -1, "node/1": -1, "1": 0, "lxc/2": 1} {
		if vm, ok := x.find(label); ok != (want >= 0) || ok && vm != want {
			t.Errorf("%q finds %d, %v", label, vm, ok)
		}
	}
}
