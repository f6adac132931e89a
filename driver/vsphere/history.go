package vsphere

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/vmware/govmomi/performance"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

// vmsPerQuery keeps to 64 series, the lowest default of vpxd.stats.maxQueryMetrics.
const vmsPerQuery = 32

// addHistory puts the past before each VM's present use. Its two counters are of level 1, which vCenter always keeps.
func (in *inventory) addHistory(ctx context.Context, client *vim25.Client, span time.Duration) error {
	if span <= 0 || len(in.running) == 0 {
		return nil
	}
	manager := performance.NewManager(client)
	intervals, err := manager.HistoricalInterval(ctx)
	if err != nil {
		return err
	}
	counters, err := manager.CounterInfoByName(ctx)
	if err != nil {
		return err
	}
	cpu, memory := counters["cpu.usagemhz.average"], counters["mem.consumed.average"]
	interval, found := finest(intervals, span)
	if cpu == nil || memory == nil || !found {
		return errors.New("it keeps no statistics of CPU and memory: turn an interval on, or give --history 0")
	}
	in.s.Step, span = time.Duration(interval.SamplingPeriod)*time.Second, min(span, time.Duration(interval.Length)*time.Second)
	samples, now := max(int(span/in.s.Step), 1), time.Unix(0, int64(in.s.Time))
	for i := range in.s.VMs {
		h := &in.s.VMs[i].History
		gaps := func(present []float32) []float32 {
			return append(slices.Repeat([]float32{float32(math.NaN())}, samples-len(present)), present...)
		}
		h.CPU, h.Memory = gaps(h.CPU), gaps(h.Memory)
	}
	for vms := range slices.Chunk(in.running, vmsPerQuery) {
		var specs []types.PerfQuerySpec
		for _, vm := range vms {
			specs = append(specs, types.PerfQuerySpec{
				Entity: vm.Self, StartTime: new(now.Add(-span)), EndTime: &now, IntervalId: interval.SamplingPeriod,
				MetricId: []types.PerfMetricId{{CounterId: cpu.Key}, {CounterId: memory.Key}},
			})
		}
		answers, err := manager.Query(ctx, specs)
		if err != nil {
			return fmt.Errorf("reading history: %w", err)
		}
		for _, answer := range answers {
			if metric, ok := answer.(*types.PerfEntityMetric); ok {
				in.note(metric, now, cpu.Key)
			}
		}
	}
	driver.TrimHistory(in.s)
	for i := range in.s.VMs {
		if h := &in.s.VMs[i].History; !slices.ContainsFunc(slices.Concat(h.CPU, h.Memory), func(x float32) bool { return !math.IsNaN(float64(x)) }) {
			*h = cluster.History{}
		}
	}
	return nil
}

// finest returns the interval with the shortest step among those that reach back far enough, or else the one that reaches furthest.
func finest(intervals []types.PerfInterval, span time.Duration) (types.PerfInterval, bool) {
	intervals = slices.DeleteFunc(intervals, func(i types.PerfInterval) bool { return !i.Enabled || i.SamplingPeriod <= 0 })
	if len(intervals) == 0 {
		return types.PerfInterval{}, false
	}
	reach := func(i types.PerfInterval) time.Duration { return min(time.Duration(i.Length)*time.Second, span) }
	return slices.MinFunc(intervals, func(a, b types.PerfInterval) int {
		return cmp.Or(cmp.Compare(reach(b), reach(a)), cmp.Compare(a.SamplingPeriod, b.SamplingPeriod))
	}), true
}

// note files samples by their times. They are in MHz and KiB, and -1 where there is none.
func (in *inventory) note(metric *types.PerfEntityMetric, now time.Time, cpuCounter int32) {
	i, known := in.vmAt[metric.Entity]
	for _, values := range metric.Value {
		series, ok := values.(*types.PerfMetricIntSeries)
		if !known || !ok || series.Id.Instance != "" {
			continue
		}
		vm := &in.s.VMs[i]
		history, size := vm.History.Memory, float64(vm.Size[cluster.Memory])/1024
		if series.Id.CounterId == cpuCounter {
			history, size = vm.History.CPU, vm.MIPS()
		}
		for k, value := range series.Value[:min(len(series.Value), len(metric.SampleInfo))] {
			at := len(history) - 1 - int(now.Sub(metric.SampleInfo[k].Timestamp).Round(in.s.Step)/in.s.Step)
			if value >= 0 && at >= 0 && at < len(history) && math.IsNaN(float64(history[at])) {
				history[at] = share(float64(value), size)
			}
		}
	}
}
