// Package replay turns a snapshot and its history into a simulation, to show what
// each policy would have done with a cluster's own past.
package replay

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

// What a host is taken to be where nothing is known of its power.
const (
	usualIdle, usualFull = 120, 350
	usualOff             = 10
	usualBoot            = 5 * time.Minute
	usualShutdown        = time.Minute
)

// leastSamples is the shortest history worth replaying.
const leastSamples = 3

// Options is what the operator adds to a snapshot.
type Options struct {
	// Curve, if set, is the power curve of every host.
	Curve []float64
	// Interval is the time between rounds; zero means the history's step, or 5 minutes if that is longer.
	Interval time.Duration
}

// Config returns the simulation, without a policy, and what had to be assumed.
func Config(s *cluster.Snapshot, options Options) (config sim.Config, assumed []string, err error) {
	samples := 0
	for i := range s.VMs {
		samples = max(samples, len(s.VMs[i].History.CPU))
	}
	if samples < leastSamples || s.Step <= 0 {
		return config, nil, fault.Inputf("it has no history of CPU use to replay: take it with tonnage snapshot --history 7d, from Proxmox or with --prometheus")
	}
	config = sim.Config{
		Hosts: slices.Clone(s.Hosts), StartAwake: true, Overcommit: s.Overcommit, Migration: new(s.Migration),
		Spares: s.Spares, MinHostsOn: s.MinHostsOn,
		Interval: cmp.Or(options.Interval, max(s.Step, 5*time.Minute)), Duration: time.Duration(samples) * s.Step,
	}
	config.Overcommit.CPUUsed = cmp.Or(s.Overcommit.CPUUsed, 1) // as on the cluster
	assumed = append(assumePower(config.Hosts, options.Curve), assumeSleep(config.Hosts)...)
	return config, append(assumed, addVMs(&config, s, samples)...), nil
}

func assumePower(hosts []cluster.Host, curve []float64) []string {
	var noCurve, noBoot int
	for i := range hosts {
		power := &hosts[i].Power
		switch {
		case curve != nil:
			power.Curve = curve
		case len(power.Curve) == 0:
			power.Curve, power.OffWatts, noCurve = []float64{usualIdle, usualFull}, cmp.Or(power.OffWatts, usualOff), noCurve+1
		}
		if power.Boot.Time == 0 && power.Shutdown.Time == 0 {
			power.Boot.Time, power.Shutdown.Time, noBoot = usualBoot, usualShutdown, noBoot+1
		}
		power.Boot.Watts, power.Shutdown.Watts = cmp.Or(power.Boot.Watts, power.Curve[0]), cmp.Or(power.Shutdown.Watts, power.Curve[0])
		if hosts[i].UnknownLoad != "" {
			hosts[i].State, hosts[i].UnknownLoad = cluster.Unknown, ""
		}
		if hosts[i].State == cluster.Unknown {
			*power, hosts[i].Fenced = cluster.Power{}, true // Its VMs are left out.
		}
	}
	notes := []string{"Watts come from the curves in the snapshot."}
	if curve != nil {
		notes[0] = fmt.Sprintf("Watts come from --power: %g idle to %g at full load.", curve[0], curve[len(curve)-1])
	} else if noCurve > 0 {
		notes[0] = fmt.Sprintf("Watts are a default for %d of %d hosts: %d idle to %d at full load, and %d off. Give yours with --power, or in the site file.",
			noCurve, len(hosts), usualIdle, usualFull, usualOff)
	}
	if noBoot > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d hosts are taken to boot in %g minutes and shut down in %g.", noBoot, len(hosts), usualBoot.Minutes(), usualShutdown.Minutes()))
	}
	return notes
}

// assumeSleep lets every host sleep if none may, since people ask what they would
// save before they allow anything.
func assumeSleep(hosts []cluster.Host) []string {
	if slices.ContainsFunc(hosts, func(h cluster.Host) bool { return !h.KeepOn }) {
		return nil
	}
	for i := range hosts {
		hosts[i].KeepOn = hosts[i].Labels[driver.KeepOnLabel] != ""
	}
	return []string{"No host is marked may_sleep, so this is what you would save if all were."}
}

func addVMs(config *sim.Config, s *cluster.Snapshot, samples int) (notes []string) {
	times := make([]time.Duration, samples)
	for i := range times {
		times[i] = time.Duration(i) * s.Step
	}
	var leftOut, unmeasured int
	index := make([]int, len(s.VMs))
	for i := range s.VMs {
		vm := &s.VMs[i]
		if index[i] = -1; vm.Host == cluster.NoHost || config.Hosts[vm.Host].State == cluster.Unknown || vm.Size[cluster.CPU] == 0 {
			leftOut++
			continue
		}
		usage := &workload.Series{Name: vm.ID, Times: times, End: config.Duration}
		usage.CPU.Values, usage.Memory.Values = filled(vm.History.CPU, samples), filled(vm.History.Memory, samples)
		if usage.CPU.Values == nil {
			usage.CPU.Values, unmeasured = slices.Repeat([]float64{1}, samples), unmeasured+1
		}
		index[i] = len(config.VMs)
		config.VMs = append(config.VMs, sim.VM{ID: vm.ID, Size: vm.Size, Needs: vm.Needs, Labels: vm.Labels, Speed: vm.Speed, Host: s.Hosts[vm.Host].ID, Fixed: vm.Fixed, Usage: usage})
	}
	for _, rule := range s.Rules {
		members := rule.VMs
		rule.VMs = nil
		for _, vm := range members {
			if index[vm] >= 0 {
				rule.VMs = append(rule.VMs, index[vm])
			}
		}
		config.Rules = append(config.Rules, rule)
	}
	if unmeasured > 0 {
		notes = append(notes, fmt.Sprintf("%d VMs have no measured CPU, and count as fully busy.", unmeasured))
	}
	if leftOut > 0 {
		notes = append(notes, fmt.Sprintf("%d VMs have no CPU or no host that answered, and are left out.", leftOut))
	}
	return notes
}

// filled stretches a history to some samples. A gap holds the sample before it, and
// the time before the first holds that. It returns nil if nothing was measured.
func filled(history []float32, samples int) []float64 {
	history = history[max(len(history)-samples, 0):]
	first := slices.IndexFunc(history, func(x float32) bool { return !math.IsNaN(float64(x)) })
	if first < 0 {
		return nil
	}
	values, held := make([]float64, samples), float64(history[first])
	for i := range values {
		if j := i - (samples - len(history)); j >= 0 && !math.IsNaN(float64(history[j])) {
			held = float64(history[j])
		}
		values[i] = held
	}
	return values
}
