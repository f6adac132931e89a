package watch

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

const (
	keptHistory = 5 * 7 * 24 * time.Hour
	// leastStep bounds the history's size however often the rounds come.
	leastStep = 5 * time.Minute
)

var gap = float32(math.NaN())

func measured(x float32) bool { return !math.IsNaN(float64(x)) }

// grid is the times of a series: samples step apart, of which the last ends at end.
type grid struct{ end, step time.Duration }

// merge gives s the history and the knowledge of past, which may be empty, and
// returns what to keep for the next round. That is s on a steady grid, plus the VMs
// that have stopped, on no host.
func merge(s, past *cluster.Snapshot, step time.Duration) *cluster.Snapshot {
	now, before := grid{s.Time, step}, grid{past.Time, cmp.Or(past.Step, step)}
	if elapsed := (s.Time - past.Time).Round(step); past.Time > 0 && elapsed >= 0 {
		now.end = past.Time + elapsed
	}
	stopped := recall(s, past)
	earlier := make(map[string]cluster.History, len(past.VMs))
	for _, vm := range past.VMs {
		earlier[vm.ID] = vm.History
	}
	extend := func(vm *cluster.VM) {
		vm.History.CPU = now.join(earlier[vm.ID].CPU, before, vm.History.CPU, s.Step)
		vm.History.Memory = now.join(earlier[vm.ID].Memory, before, vm.History.Memory, s.Step)
	}
	for i := range s.VMs {
		extend(&s.VMs[i])
	}
	kept := *s
	kept.Time, kept.Step, kept.VMs = now.end, step, slices.Clone(s.VMs)
	// A stopped VM's history is kept under its id, which one with terms would hold too.
	kept.Stopped = slices.Clone(s.Stopped)
	for i := range kept.Stopped {
		kept.Stopped[i].Terms = nil
	}
	for _, vm := range stopped {
		if extend(&vm); len(vm.History.CPU)+len(vm.History.Memory) > 0 {
			kept.VMs = append(kept.VMs, vm)
		}
	}
	s.Step = step
	return &kept
}

// recall puts back what an unreachable host hides, dates the moves that were not
// seen to end, and returns the VMs that no longer run.
func recall(s, past *cluster.Snapshot) (stopped []cluster.VM) {
	hosts, vms := make(map[string]int), make(map[string]int)
	for i := range s.Hosts {
		hosts[s.Hosts[i].ID] = i
	}
	for i := range s.VMs {
		vms[s.VMs[i].ID] = i
	}
	for _, h := range past.Hosts {
		if i, ok := hosts[h.ID]; ok && s.Hosts[i].State == cluster.Unknown {
			s.Hosts[i].Size, s.Hosts[i].Speed, s.Hosts[i].Reserved = h.Size, h.Speed, h.Reserved
			s.Hosts[i].GPUs, s.Hosts[i].GPUModel = h.GPUs, h.GPUModel
		}
	}
	for _, vm := range past.VMs {
		host := cluster.NoHost
		if vm.Host != cluster.NoHost {
			if i, ok := hosts[past.Hosts[vm.Host].ID]; ok {
				host = i
			}
		}
		vm.Host, vm.History = host, cluster.History{}
		if i, ok := vms[vm.ID]; ok {
			s.VMs[i].MovedAt = max(s.VMs[i].MovedAt, min(vm.MovedAt, s.Time))
			if s.VMs[i].Labels[driver.SizeLabel] == "unknown" {
				s.VMs[i].Size = vm.Size
			}
			if host != cluster.NoHost && host != s.VMs[i].Host && s.VMs[i].MovedAt < past.Time {
				s.VMs[i].MovedAt = s.Time
			}
		} else if s.Migration.Restart {
			continue // A pod that has gone never returns.
		} else if host != cluster.NoHost && s.Hosts[host].State == cluster.Unknown {
			s.VMs = append(s.VMs, vm)
		} else {
			vm.Host, vm.GPUs = cluster.NoHost, 0
			stopped = append(stopped, vm)
		}
	}
	return stopped
}

// join returns old and fresh samples on g, the fresh ones winning, from the first
// that was measured.
func (g grid) join(old []float32, oldGrid grid, fresh []float32, freshStep time.Duration) []float32 {
	if len(fresh) <= 1 || freshStep <= 0 {
		freshStep = g.step
	}
	span := max(time.Duration(len(fresh))*freshStep, g.end-oldGrid.end+time.Duration(len(old))*oldGrid.step)
	if len(old) == 0 {
		span = time.Duration(len(fresh)) * freshStep
	}
	series := slices.Repeat([]float32{gap}, int((min(span, keptHistory)+g.step-1)/g.step))
	g.lay(series, old, oldGrid)
	g.lay(series, fresh, grid{g.end, freshStep})
	if first := slices.IndexFunc(series, measured); first >= 0 {
		return series[first:]
	}
	return nil
}

// lay sets each sample of series to the mean of those of from that fall in it.
func (g grid) lay(series, from []float32, of grid) {
	// back counts the samples of from that come after a time.
	back := func(t time.Duration) float64 { return float64(of.end-t) / float64(of.step) }
	for i := range series {
		end := g.end - time.Duration(len(series)-1-i)*g.step
		newest, oldest := int(math.Round(back(end))), int(math.Round(back(end-g.step)))
		if newest == oldest {
			newest = int(math.Floor(back(end - g.step/2)))
			oldest = newest + 1
		}
		var sum, count float32
		for k := max(newest, 0); k < min(oldest, len(from)); k++ {
			if x := from[len(from)-1-k]; measured(x) {
				sum, count = sum+x, count+1
			}
		}
		if count > 0 {
			series[i] = sum / count
		}
	}
}
