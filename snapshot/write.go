package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/units"
)

// Write writes s as JSON, from which [Read] gives the same snapshot back. It
// refuses, before writing anything, a snapshot that Read would refuse.
func Write(w io.Writer, s *cluster.Snapshot) error {
	if err := storable(s); err != nil {
		return err
	}
	return writePage(w, snapshotPage(s, true))
}

func storable(s *cluster.Snapshot) error {
	if err := s.Validate(); err != nil {
		return err
	}
	if len(s.Hosts) == 0 || s.Step < 0 {
		return errors.New("a snapshot needs at least one host, and a step that is not negative")
	}
	if found := form.Contradictions(s); len(found) > 0 {
		return errors.New(found[0].Text)
	}
	for i := range s.Hosts {
		if rate := s.Hosts[i].FailureRate; !(rate >= 0 && rate <= math.MaxFloat64) {
			return fmt.Errorf("host %q: its failure rate must be finite and not negative", s.Hosts[i].ID)
		}
		if err := storableLabels(s.Hosts[i].Labels); err != nil {
			return fmt.Errorf("host %q: %w", s.Hosts[i].ID, err)
		}
	}
	invalid := func(share float32) bool { return share < 0 || share > math.MaxFloat32 }
	for i := range s.VMs {
		vm := &s.VMs[i]
		if err := storableLabels(vm.Labels); err != nil {
			return fmt.Errorf("VM %q: %w", vm.ID, err)
		}
		if slices.ContainsFunc(vm.History.CPU, invalid) || slices.ContainsFunc(vm.History.Memory, invalid) {
			return fmt.Errorf("VM %q: its history has a negative or infinite sample", vm.ID)
		}
	}
	return nil
}

func storableLabels(labels map[string]string) error {
	for key := range labels {
		if strings.Contains(key, "=") {
			return errors.New(`the name of a label cannot hold "="`)
		}
	}
	return nil
}

func snapshotPage(s *cluster.Snapshot, withHistory bool) page {
	o := object{{"version", version}}
	optional(&o, "source", s.Source)
	o.addIf(len(s.Warnings) > 0, "warnings", s.Warnings)
	o.addIf(len(s.Unmatched) > 0, "unmatched", s.Unmatched)
	o.addIf(s.Time != 0, "time", date(s.Time))
	o.addIf(s.Step != 0, "step", seconds(s.Step))
	optional(&o, "min_hosts_on", s.MinHostsOn)
	var overcommit object
	overcommit.addIf(s.Overcommit.CPU != 0, "cpu", ratio(s.Overcommit.CPU))
	overcommit.addIf(s.Overcommit.Memory != 0, "memory", ratio(s.Overcommit.Memory))
	overcommit.addIf(s.Overcommit.CPUUsed != 0, "cpu_used", ratio(s.Overcommit.CPUUsed))
	o.addIf(len(overcommit) > 0, "overcommit", overcommit)
	o.addIf(s.Migration != cluster.LiveMigration(), "migration", migration(s.Migration))
	hosts, vms := make(rows, len(s.Hosts)), make(rows, len(s.VMs))
	for i := range hosts {
		hosts[i] = hostObject(&s.Hosts[i])
	}
	for i := range vms {
		vms[i] = vmObject(s, &s.VMs[i], withHistory)
	}
	o = append(o, member{"hosts", hosts}, member{"vms", vms})
	stopped := make(rows, len(s.Stopped))
	for i, vm := range s.Stopped {
		row := object{{"id", vm.ID}}
		if optional(&row, "name", vm.Name); vm.Host != cluster.NoHost {
			optional(&row, "host", s.Hosts[vm.Host].ID)
		}
		if t := vm.Terms; t != nil {
			terms := object{}
			terms.addTags(t.Disks, t.Labels)
			optional(&terms, "fixed", t.Fixed)
			terms.addIf(len(t.Hosts) > 0, "hosts", hostIDs(s, t.Hosts))
			optional(&terms, "why", t.Why)
			row = append(row, member{"leaves", terms})
		}
		stopped[i] = row
	}
	o.addIf(len(stopped) > 0, "stopped", stopped)
	o.addIf(len(s.Moving) > 0, "moving", moveRows(s, s.Moving))
	rules := ruleRows(s)
	o.addIf(len(rules) > 0, "rules", rules)
	return page(o)
}

func migration(m cluster.Migration) any {
	if m == (cluster.Migration{}) {
		return "instant"
	} else if m.Restart {
		return "restart"
	}
	return object{
		{"link_share", m.LinkShare}, {"slowdown", m.Slowdown}, {"contend", m.Contend},
		{"parallel", m.Parallel}, {"hold_source", m.HoldSource},
	}
}

func (o *object) addMachine(size cluster.Resources, named cluster.Amounts, labels cluster.Labels) {
	*o = append(*o, member{"cpu", millionths(size[cluster.CPU])}, member{"memory", byteSize(size[cluster.Memory])})
	o.addIf(size[cluster.Storage] != 0, "storage", byteSize(size[cluster.Storage]))
	o.addIf(size[cluster.Bandwidth] != 0, "bandwidth", bandwidth(size[cluster.Bandwidth]))
	o.addTags(named, labels)
}

func (o *object) addTags(named cluster.Amounts, labels cluster.Labels) {
	var resources object
	for _, a := range named {
		resources = append(resources, member{a.Name, millionths(a.Amount)})
	}
	o.addIf(len(resources) > 0, "resources", resources)
	o.addIf(len(labels) > 0, "labels", labels.Pairs())
}

func hostObject(h *cluster.Host) object {
	o := object{{"id", h.ID}}
	o.addMachine(h.Size, h.Named, h.Labels)
	optional(&o, "gpus", h.GPUs)
	optional(&o, "gpu_model", h.GPUModel)
	optional(&o, "speed", h.Speed)
	o.addIf(h.State != cluster.On, "state", h.State.String())
	optional(&o, "fenced", h.Fenced)
	optional(&o, "threads", h.Threads)
	o.addIf(h.Reserved != 0 || h.NoMargin, "reserved_memory", byteSize(h.Reserved))
	o.addIf(h.OwnCPU != 0, "own_cpu", millionths(h.OwnCPU))
	o.addIf(h.OwnMemory != 0, "own_memory", byteSize(h.OwnMemory))
	optional(&o, "unknown_load", h.UnknownLoad)
	optional(&o, "maintenance", h.Maintenance)
	optional(&o, "cordoned", h.Cordoned)
	o = append(o, member{"may_sleep", !h.KeepOn})
	optional(&o, "failure_rate", h.FailureRate)
	curve := h.Power.Curve
	if len(curve) == 1 {
		curve = []float64{curve[0], curve[0]}
	}
	o.addIf(len(curve) > 0, "power", curve)
	o.addIf(h.Power.GPU != cluster.DevicePower{}, "gpu_power", []float64{h.Power.GPU.Idle, h.Power.GPU.Full})
	optional(&o, "off_watts", h.Power.OffWatts)
	o.addTransition("boot", h.Power.Boot)
	o.addTransition("shutdown", h.Power.Shutdown)
	return o
}

func (o *object) addTransition(key string, t cluster.Transition) {
	o.addIf(t != cluster.Transition{}, key, object{{"time", seconds(t.Time)}, {"watts", t.Watts}})
}

func vmObject(s *cluster.Snapshot, vm *cluster.VM, withHistory bool) object {
	var host cluster.Host
	if vm.Host != cluster.NoHost {
		host = s.Hosts[vm.Host]
	}
	o := object{{"id", vm.ID}, {"host", host.ID}}
	optional(&o, "name", vm.Name)
	needs := *cmp.Or(vm.Needs, &cluster.Needs{})
	o.addMachine(vm.Size, needs.Named, vm.Labels)
	o.addIf(needs.GPU != 0, "gpu", millionths(needs.GPU))
	o.addIf(len(needs.GPUModels) > 0, "gpu_models", needs.GPUModels)
	o.addIf(vm.GPUs != 0, "gpu_devices", vm.GPUs.Indices())
	o.addIf(len(needs.Where) > 0, "where", needs.Where.Pairs())
	o.addIf(vm.Speed != host.Speed, "speed", vm.Speed)
	optional(&o, "fixed", vm.Fixed)
	optional(&o, "stopped", vm.Stopped)
	o.addIf(vm.MovedAt != 0, "moved_at", date(vm.MovedAt))
	var history object
	history.addIf(len(vm.History.CPU) > 0, "cpu", vm.History.CPU)
	history.addIf(len(vm.History.Memory) > 0, "memory", vm.History.Memory)
	o.addIf(withHistory && len(history) > 0, "history", history)
	return o
}

func moveRows(s *cluster.Snapshot, moves []cluster.Move) (out rows) {
	for _, m := range moves {
		after := make([]int, len(m.After))
		for i, earlier := range m.After {
			after[i] = earlier + 1
		}
		o := object{{"vm", s.VMs[m.VM].ID}, {"from", s.Hosts[m.From].ID}, {"to", s.Hosts[m.To].ID}}
		optional(&o, "name", s.VMs[m.VM].Name)
		optional(&o, "disk_bytes", s.VMs[m.VM].DiskBytes())
		o.addIf(m.GPUs != 0, "gpu_devices", m.GPUs.Indices())
		out = append(out, append(o, member{"reason", m.Reason}, member{"after", after}))
	}
	return out
}

func ruleRows(s *cluster.Snapshot) (out rows) {
	for _, rule := range s.Rules {
		var vms []string
		for _, vm := range rule.VMs {
			vms = append(vms, s.VMs[vm].ID)
		}
		o := object{{string(rule.Kind), vms}}
		o.addIf(len(rule.Hosts) > 0, "hosts", hostIDs(s, rule.Hosts))
		o.addIf(len(rule.Where) > 0, "where", rule.Where.Pairs())
		optional(&o, "across", rule.Across)
		optional(&o, "at_least", rule.AtLeast)
		optional(&o, "max_skew", rule.MaxSkew)
		optional(&o, "prefer", rule.Prefer)
		optional(&o, "name", rule.Name)
		out = append(out, o)
	}
	for _, spare := range s.Spares {
		o := object{{"spare_hosts", spare.Count}}
		optional(&o, "across", spare.Across)
		optional(&o, "prefer", spare.Prefer)
		out = append(out, o)
	}
	return out
}

func hostIDs(s *cluster.Snapshot, hosts []int) (ids []string) {
	for _, host := range hosts {
		ids = append(ids, s.Hosts[host].ID)
	}
	return ids
}

func date(t time.Duration) string { return time.Unix(0, int64(t)).UTC().Format(time.RFC3339Nano) }

func millionths(n int64) number { return number(strconv.FormatFloat(float64(n)/1e6, 'f', -1, 64)) }

func seconds(d time.Duration) number { return number(units.Seconds(d)) }

func ratio(r float64) any {
	if r == cluster.Unlimited() {
		return "unlimited"
	}
	return r
}

// byteSize picks the largest unit that is exact.
func byteSize(n int64) any {
	switch {
	case n%cluster.GiB == 0:
		return n / cluster.GiB
	case n%cluster.MiB == 0:
		return fmt.Sprintf("%dMiB", n/cluster.MiB)
	}
	return fmt.Sprintf("%dB", n)
}

func bandwidth(n int64) string {
	if n%cluster.Mbit == 0 {
		return fmt.Sprintf("%dMbit/s", n/cluster.Mbit)
	}
	return fmt.Sprintf("%dbit/s", n)
}
