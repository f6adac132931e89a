package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/large"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/workload"
)

const (
	maxTaskCores = 1_000_000
	// maxAsk bounds one ask for memory or bandwidth, in bytes or bits a second.
	maxAsk = 1 << 50
)

func (c *Config) applyDefaults() {
	if c.Migration == nil {
		c.Migration = new(cluster.LiveMigration())
	}
	if c.Controller == nil {
		c.Controller = new(plan.LoopOptions(plan.Energy))
	}
	if c.Controller.Goal == plan.Energy {
		// Overload is what a consolidation policy is judged on, so it is free to risk it.
		c.Overcommit.CPUUsed = cmp.Or(c.Overcommit.CPUUsed, cluster.Unlimited())
		if c.Policy == nil {
			c.Policy = consolidate.None{}
		}
	} else {
		c.StartAwake = true
	}
	c.Interval = cmp.Or(c.Interval, 5*time.Minute)
	c.SwapPenalty = cmp.Or(c.SwapPenalty, 4)
}

// off reports whether the run has no controller, but to wake its spare hosts.
func (c *Config) off() bool {
	_, none := c.Policy.(consolidate.None)
	return none
}

// fleet returns the hosts and all VMs of the run, none of them placed.
func (c *Config) fleet() *cluster.Snapshot {
	fleet := &cluster.Snapshot{Hosts: c.Hosts, Overcommit: c.Overcommit, Migration: *c.Migration, Rules: c.Rules, Spares: c.Spares}
	fleet.VMs = large.Make[cluster.VM](len(c.VMs), len(c.VMs))
	for i := range c.VMs {
		fleet.VMs[i] = c.VMs[i].model()
	}
	return fleet
}

func (v *VM) model() cluster.VM {
	return cluster.VM{ID: v.ID, Host: cluster.NoHost, Size: v.Size, Needs: v.Needs, Labels: v.Labels, Speed: v.Speed, Fixed: v.Fixed}
}

func nonNegative(x float64) bool { return x >= 0 && !math.IsInf(x, 1) }

func onClock(t time.Duration) bool { return t >= 0 && t <= horizon }

func (c *Config) validate(fleet *cluster.Snapshot) error {
	switch {
	case len(c.Hosts) == 0:
		return errors.New("there are no hosts")
	case !onClock(c.Interval) || !onClock(c.Duration):
		return errors.New("the interval and the duration must be from 0 to 100 years")
	case !nonNegative(c.SwapPenalty):
		return errors.New("the swap penalty cannot be negative")
	case c.Binding > BestPlan:
		return errors.New("the binding of tasks to VMs is unknown")
	case c.PreCopy.DirtyRate < 0 || !onClock(c.PreCopy.Downtime):
		return errors.New("the dirty rate and the downtime of moves cannot be negative")
	case !onClock(c.Checkpoints.Every) || !onClock(c.Checkpoints.Takes):
		return errors.New("the times between checkpoints and for each must be from 0 to 100 years")
	case c.Shortfall > Swap:
		return errors.New("the effect of a memory shortfall is unknown")
	case c.Controller.Goal != plan.Energy && c.Policy != nil && !c.off():
		return fmt.Errorf("a consolidation policy needs the goal energy, not %s", c.Controller.Goal)
	case slices.ContainsFunc(c.Drains, func(d Drain) bool { return d.Host < 0 || d.Host >= len(c.Hosts) || !onClock(d.At) || !onClock(d.Lasts) }):
		return errors.New("a drain needs a host that exists, and times from 0 to 100 years")
	case len(c.Tasks) > math.MaxInt32:
		return errors.New("there are more than 2^31 tasks")
	}
	if err := errors.Join(c.validateSites(), c.Failures.validate(c.Hosts), c.Autoscale.validate(), fleet.Validate()); err != nil {
		return err
	}
	var last *workload.Series
	for i := range c.VMs {
		if err := c.VMs[i].validate(last); err != nil {
			return fmt.Errorf("VM %q: %w", c.VMs[i].ID, err)
		}
		last = c.VMs[i].Usage
	}
	return nil
}

func (v *VM) validate(last *workload.Series) error {
	switch {
	case v.Size[cluster.CPU] == 0:
		return errors.New("it has no CPU")
	case v.Speed != 0 && v.Speed < 1:
		return errors.New("its speed is below 1 MIPS")
	case v.Sharing > StrictOrder:
		return errors.New("its way of sharing is unknown")
	case v.MinMemory < 0 || v.MinMemory > v.Size[cluster.Memory]:
		return errors.New("its minimum memory must be from 0 to its memory")
	case !nonNegative(v.MemoryShares):
		return errors.New("its memory shares cannot be negative")
	case !onClock(v.Arrive) || !onClock(v.Leave):
		return errors.New("it must arrive and leave within 100 years of time 0")
	case v.Leave != 0 && v.Leave <= v.Arrive:
		return errors.New("it must leave after it arrives")
	case v.MaxCPU != 0 && v.MaxCPU < v.Size[cluster.CPU] || v.MaxCPU > maxTaskCores*cluster.Core:
		return errors.New("its most vCPUs cannot be fewer than it starts with")
	case v.Usage != nil && (v.OnDemand || v.MaxCPU != 0):
		return errors.New("only a VM that runs tasks can autoscale")
	case v.DirtyRate < 0:
		return errors.New("its dirty rate cannot be negative")
	case !nonNegative(v.Revenue):
		return errors.New("its revenue cannot be negative")
	case v.Usage != nil:
		return cmp.Or(v.Terms.validate(), validateSeries(v.Usage, last))
	}
	return v.Terms.validate()
}

// validateSeries does not look again at times that a series shares with the last, which is valid or nil.
func validateSeries(u, last *workload.Series) error {
	n := len(u.Times)
	fits := func(s *workload.Samples) bool { return len(s.Values) == n || s.Stream != nil && !u.Batch }
	if n == 0 || !fits(&u.CPU) || !u.Memory.Empty() && !fits(&u.Memory) {
		return errors.New("its usage needs at least one time, and one value for each")
	}
	shared := last != nil && len(last.Times) == n && &last.Times[0] == &u.Times[0]
	for i := 1; i < n && !shared; i++ {
		if u.Times[i] <= u.Times[i-1] {
			return fmt.Errorf("the times of its usage do not rise at sample %d", i+1)
		}
	}
	if !onClock(u.Times[0]) || !onClock(u.End) || u.End <= u.Times[n-1] {
		return errors.New("its usage must end after its last sample, and lie within 100 years of time 0")
	}
	invalid := func(x float64) bool { return !nonNegative(x) }
	if slices.ContainsFunc(u.CPU.Values, invalid) || slices.ContainsFunc(u.Memory.Values, invalid) {
		return errors.New("its usage must be finite and not negative")
	}
	return nil
}

func validateTask(t *workload.Task) error {
	switch {
	case !onClock(t.Submit):
		return errors.New("it must be submitted within 100 years of time 0")
	case !(t.Length >= 0 && t.Length < 1e30):
		return errors.New("its length must be from 0 to 1e30")
	case t.Cores < 1 || t.Cores > maxTaskCores:
		return fmt.Errorf("it must have from 1 to %d cores", maxTaskCores)
	}
	return nil
}

func validateDetail(d *workload.Detail) error {
	if d.Data != nil && (len(d.Data) != len(d.After) || slices.ContainsFunc(d.Data, func(bytes float64) bool { return !nonNegative(bytes) })) {
		return errors.New("its data must be bytes from 0, for each task that it comes after")
	}
	for _, ask := range [...]*workload.Ask{&d.Memory, &d.Bandwidth} {
		if ask.Amount < 0 || !nonNegative(ask.Share) {
			return errors.New("it cannot ask for less than nothing")
		}
	}
	for _, use := range [...]workload.Utilisation{d.CPU, d.Memory.Use, d.Bandwidth.Use} {
		if use == nil {
			continue
		}
		if err := use.Validate(); err != nil {
			return err
		}
	}
	return nil
}
