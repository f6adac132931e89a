// Package inspect answers an operator's questions about a cluster at one instant. Each answer
// is what the console's API returns, and what its page shows.
package inspect

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/watch"
)

// ErrNotFound is wrapped by the error for a host or a VM that the cluster lacks.
var ErrNotFound = errors.New("the cluster has no such")

// Cluster is a sight with its sums. Any goroutine may read it.
type Cluster struct {
	*watch.Sight
	hosts []Host
	// residents lists the VMs of each host.
	residents [][]int
}

// Use is how much there is of a resource, in cores, GiB or devices.
type Use struct {
	Capacity  float64 `json:"capacity"`
	Allocated float64 `json:"allocated"`
	// Used is nil where nothing was measured. Beside others, a VM that was not measured counts in full.
	Used *float64 `json:"used"`
}

// Share is the part in use or, without a measurement, the part allocated.
func (u Use) Share() float64 {
	if u.Capacity == 0 {
		return 0
	}
	return *cmp.Or(u.Used, &u.Allocated) / u.Capacity
}

func (u *Use) add(more Use) {
	if u.Used != nil || more.Used != nil {
		u.Used = new(*cmp.Or(u.Used, &u.Allocated) + *cmp.Or(more.Used, &more.Allocated))
	}
	u.Capacity, u.Allocated = u.Capacity+more.Capacity, u.Allocated+more.Allocated
}

// Load is the use of each resource.
type Load struct {
	CPU    Use `json:"cpu"`
	Memory Use `json:"memory"`
	GPUs   Use `json:"gpus"`
}

func (l *Load) add(more Load) {
	l.CPU.add(more.CPU)
	l.Memory.add(more.Memory)
	l.GPUs.add(more.GPUs)
}

// Host is a row of the list of hosts.
type Host struct {
	ID string `json:"id"`
	// State is the power state, or "maintenance" or "cordoned" for a host that is on and takes no VMs.
	State   string `json:"state"`
	Cluster string `json:"cluster"`
	Rack    string `json:"rack"`
	VMs     int    `json:"vms"`
	Load
	// Faults counts the findings that name it.
	Faults int `json:"faults"`
}

// VM is a row of the list of VMs.
type VM struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Host string `json:"host"`
	Load
	// Fixed says why it must never move.
	Fixed    string `json:"fixed"`
	MovingTo string `json:"moving_to"`
}

// Title is what people call the VM.
func (v VM) Title() string { return (&cluster.VM{ID: v.ID, Name: v.Name}).Title() }

func gib(bytes float64) float64 { return bytes / float64(cluster.GiB) }

func cores(millionths int64) float64 { return float64(millionths) / float64(cluster.Core) }

func measured(series []float32) bool {
	for _, sample := range slices.Backward(series) {
		if !math.IsNaN(float64(sample)) {
			return true
		}
	}
	return false
}

// loadOf gives a VM's use of CPU in cores of a speed.
func loadOf(vm *cluster.VM, speed float64) (l Load) {
	l.CPU.Allocated, l.Memory.Allocated = vm.MIPS()/speed, gib(float64(vm.Size[cluster.Memory]))
	if measured(vm.History.CPU) {
		l.CPU.Used = new(vm.Demand() / speed)
	}
	if measured(vm.History.Memory) {
		l.Memory.Used = new(gib(vm.MemoryDemand()))
	}
	if vm.Needs != nil {
		l.GPUs.Allocated = float64(vm.Needs.GPU) / float64(cluster.Whole)
	}
	return l
}

// New sums a sight up.
func New(s *watch.Sight) *Cluster {
	c := &Cluster{Sight: s, hosts: hostRows(s.Snapshot), residents: make([][]int, len(s.Hosts))}
	for i := range s.VMs {
		if host := s.VMs[i].Host; host != cluster.NoHost {
			c.residents[host] = append(c.residents[host], i)
		}
	}
	for _, f := range s.Faults() {
		for _, host := range f.Hosts {
			c.hosts[host].Faults++
		}
	}
	return c
}

func hostRows(s *cluster.Snapshot) []Host {
	rows := make([]Host, len(s.Hosts))
	for i := range s.VMs {
		if vm := &s.VMs[i]; vm.Host != cluster.NoHost && !vm.Stopped {
			rows[vm.Host].add(loadOf(vm, s.Hosts[vm.Host].CoreSpeed()))
			rows[vm.Host].VMs++
		}
	}
	for i := range rows {
		h, row := &s.Hosts[i], &rows[i]
		row.ID, row.State, row.Cluster, row.Rack = h.ID, h.State.String(), cmp.Or(h.Labels["cluster"], h.Labels[cluster.SiteLabel]), h.Labels["rack"]
		if h.State == cluster.On && h.Maintenance {
			row.State = "maintenance"
		} else if h.State == cluster.On && h.Cordoned {
			row.State = "cordoned"
		}
		row.CPU.Capacity, row.Memory.Capacity, row.GPUs.Capacity = cores(h.Size[cluster.CPU]), gib(float64(h.Size[cluster.Memory])), float64(h.GPUs)
		if row.CPU.Used != nil {
			*row.CPU.Used += cores(h.OwnCPU)
		}
		if row.Memory.Used != nil {
			*row.Memory.Used += gib(float64(h.OwnMemory))
		}
	}
	return rows
}

func (c *Cluster) vmRow(i int) VM {
	vm := &c.VMs[i]
	row := VM{ID: vm.ID, Name: vm.Name, Load: loadOf(vm, vm.CoreSpeed()), Fixed: vm.Fixed}
	row.CPU.Capacity, row.Memory.Capacity, row.GPUs.Capacity = row.CPU.Allocated, row.Memory.Allocated, row.GPUs.Allocated
	if vm.Host != cluster.NoHost {
		row.Host = c.Hosts[vm.Host].ID
	}
	if at := slices.IndexFunc(c.Moving, func(m cluster.Move) bool { return m.VM == i }); at >= 0 {
		row.MovingTo = c.Hosts[c.Moving[at].To].ID
	}
	return row
}

// At returns a time of a snapshot's clock.
func At(t time.Duration) time.Time { return time.Unix(0, int64(t)).UTC() }

// some never gives nil, which JSON would write as null.
func some[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func first[T any](list []T, n int) []T { return some(list[:min(n, len(list))]) }
