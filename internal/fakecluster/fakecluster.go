// Package fakecluster is a cluster in memory, for the tests of what acts on real
// ones. Its moves and power changes take time, and outlive whoever asked for them.
package fakecluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

// Duration is how long a move, a boot or a shutdown takes.
const Duration = 30 * time.Second

// Cluster is a [driver.Cluster] and a [driver.Switch]. Like a libvirt host, one that
// is not on shows neither its size nor its VMs.
type Cluster struct {
	// Truth is the cluster as it really is. Change it only in Hook or between runs.
	Truth *cluster.Snapshot
	// Hook sees each call, such as "move a 1", before it takes effect, and may fail it.
	Hook func(call string) error
	// Quiet hides moves under way, as an HA manager's queue does.
	Quiet bool
	// Stuck names a VM whose moves are accepted and never made.
	Stuck string
	// Changes lists the requests that were accepted, and Times when.
	Changes []string
	Times   []time.Time
	// Faults lists the requests that a careful caller would not have made.
	Faults []string
	// Peak is the most moves that were under way at once.
	Peak int

	mutex  sync.Mutex
	events []event
}

type event struct {
	at time.Time
	do func()
}

// call runs do on the cluster as it is by now.
func (c *Cluster) call(ctx context.Context, name string, do func()) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for len(c.events) > 0 && !c.events[0].at.After(time.Now()) {
		c.events[0].do()
		c.events = c.events[1:]
	}
	if c.Hook != nil {
		if err := c.Hook(name); err != nil {
			return err
		}
	}
	if ctx.Err() == nil {
		do()
		return nil
	}
	return ctx.Err()
}

func (c *Cluster) change(ctx context.Context, name string, begin func() (safe bool), end func()) error {
	return c.call(ctx, name, func() {
		c.Changes, c.Times = append(c.Changes, name), append(c.Times, time.Now())
		if !begin() {
			c.Faults = append(c.Faults, name)
		}
		c.events = append(c.events, event{time.Now().Add(Duration), end})
	})
}

func (c *Cluster) host(id string) int {
	return slices.IndexFunc(c.Truth.Hosts, func(h cluster.Host) bool { return h.ID == id })
}

func (c *Cluster) vm(id string) int {
	return slices.IndexFunc(c.Truth.VMs, func(vm cluster.VM) bool { return vm.ID == id })
}

// Snapshot implements [driver.Source]. Rules must not name VMs of a silent host.
func (c *Cluster) Snapshot(ctx context.Context, history time.Duration) (*cluster.Snapshot, error) {
	var s cluster.Snapshot
	err := c.call(ctx, fmt.Sprint("snapshot ", history), func() {
		s = *c.Truth
		s.Time, s.Hosts, s.Moving = time.Duration(time.Now().UnixNano()), slices.Clone(s.Hosts), nil
		s.VMs = slices.DeleteFunc(slices.Clone(s.VMs), func(vm cluster.VM) bool { return s.Hosts[vm.Host].State != cluster.On })
		for i := range s.Hosts {
			if h := &s.Hosts[i]; h.State == cluster.ShuttingDown {
				h.State = cluster.On
			} else if h.State != cluster.On {
				h.State, h.Size = cluster.Unknown, cluster.Resources{cluster.CPU: cluster.Core}
			}
		}
		for i := range s.VMs {
			if past := &s.VMs[i].History; history == 0 {
				past.CPU = past.CPU[max(0, len(past.CPU)-1):]
			}
		}
	})
	return &s, err
}

// Close implements [driver.Source].
func (c *Cluster) Close() error { return nil }

// Move implements [driver.Cluster]. It returns at once.
func (c *Cluster) Move(ctx context.Context, id, from, to string) error {
	s := c.Truth
	var vm int
	return c.change(ctx, "move "+id+" "+to, func() bool {
		vm = c.vm(id)
		l := cluster.NewLedger(s)
		if id != c.Stuck {
			s.Moving = append(s.Moving, cluster.Move{VM: vm, From: c.host(from), To: c.host(to)})
		}
		c.Peak = max(c.Peak, len(s.Moving))
		return l.Host(vm) == c.host(from) && l.Movable(vm) && l.FitsWith(vm, c.host(to), cluster.Checked) && s.Hosts[c.host(to)].State == cluster.On
	}, func() {
		if id != c.Stuck {
			s.VMs[vm].Host, s.Moving = c.host(to), s.Moving[1:]
		}
	})
}

// Locate implements [driver.Cluster].
func (c *Cluster) Locate(ctx context.Context, id string) (at driver.Location, err error) {
	err = c.call(ctx, "locate "+id, func() {
		at.Host = c.Truth.Hosts[c.Truth.VMs[c.vm(id)].Host].ID
		at.Moving = !c.Quiet && slices.ContainsFunc(c.Truth.Moving, func(m cluster.Move) bool { return m.VM == c.vm(id) })
	})
	return at, err
}

// CanWake implements [driver.Switch].
func (c *Cluster) CanWake(ctx context.Context, host string) error {
	return c.call(ctx, "can wake "+host, func() {})
}

// CanSleep implements [driver.Switch].
func (c *Cluster) CanSleep(ctx context.Context, host string) error {
	return c.call(ctx, "ask "+host, func() {})
}

// PowerOff implements [driver.Switch].
func (c *Cluster) PowerOff(ctx context.Context, host string) error {
	return c.power(ctx, "off", host, cluster.On, cluster.ShuttingDown, cluster.Off)
}

// PowerOn implements [driver.Switch].
func (c *Cluster) PowerOn(ctx context.Context, host string) error {
	return c.power(ctx, "on", host, cluster.Off, cluster.Booting, cluster.On)
}

func (c *Cluster) power(ctx context.Context, verb, host string, before, during, after cluster.State) error {
	i := c.host(host)
	return c.change(ctx, verb+" "+host, func() bool {
		was := c.Truth.Hosts[i].State
		c.Truth.Hosts[i].State = during
		return was == before && cluster.NewLedger(c.Truth).Held(i) == 0
	}, func() { c.Truth.Hosts[i].State = after })
}

// New returns a cluster of hosts "0", "1"... with 8 cores and 10 GiB, and VMs "a",
// "b"... with one core, each given as its host and its GiB.
func New(hosts int, vms ...[2]int) *Cluster {
	s := new(cluster.Snapshot)
	for i := range hosts {
		s.Hosts = append(s.Hosts, cluster.Host{ID: fmt.Sprint(i), Size: cluster.Resources{8 * cluster.Core, 10 * cluster.GiB}})
	}
	for i, vm := range vms {
		s.VMs = append(s.VMs, cluster.VM{ID: string(rune('a' + i)), Host: vm[0], Size: cluster.Resources{cluster.Core, int64(vm[1]) * cluster.GiB}})
	}
	return &Cluster{Truth: s}
}
