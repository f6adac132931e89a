package cluster

import (
	"fmt"
	"math"
)

// boundless is a limit that no sum of promises reaches, and that leaves room to
// subtract without overflow.
const boundless = math.MaxInt64 / 2

// Ledger tracks what each host has promised, on top of a snapshot that it
// leaves untouched. It is the one place that decides whether a VM fits: policies
// try their ideas on it, and [Check] and the simulator replay plans on it.
type Ledger struct {
	snapshot *Snapshot
	hosts    []account
	vms      []booking
	// rulesOf holds the indices of each VM's rules; it is empty if there are none.
	rulesOf [][]int
	usable  int
}

// An account counts CPU as cores x speed, in instructions a second.
type account struct {
	limit, promised Resources
	// cores is -1 for a host that is not usable, which so fits nothing.
	cores int64
	held  int
}

type booking struct {
	promise      Resources
	cores        int64
	host, target int
	// bound says that a rule, or being fixed, may keep the VM from a host with room.
	bound bool
}

// NewLedger returns the ledger of a snapshot that passes [Snapshot.Validate].
func NewLedger(s *Snapshot) *Ledger {
	l := new(Ledger)
	l.Reset(s)
	return l
}

// Reset makes l the ledger of s, reusing its memory.
func (l *Ledger) Reset(s *Snapshot) {
	l.snapshot = s
	l.hosts, l.vms, l.usable = l.hosts[:0], l.vms[:0], 0
	for i := range s.Hosts {
		h := &s.Hosts[i]
		l.hosts = append(l.hosts, account{limit: s.Overcommit.limit(h), cores: -1})
		if h.Usable() {
			l.hosts[i].cores, l.usable = h.Size[CPU], l.usable+1
		}
	}
	for i := range s.VMs {
		vm := &s.VMs[i]
		promise := vm.Size
		promise[CPU] = instructions(vm.Size[CPU], vm.CoreSpeed())
		l.vms = append(l.vms, booking{promise: promise, cores: vm.Size[CPU], host: NoHost, target: NoHost})
		l.vms[i].bound = vm.Fixed != "" || vm.Host != NoHost && s.Hosts[vm.Host].State == Unknown
		l.Assign(i, vm.Host)
	}
	l.indexRules()
	for _, move := range s.Moving {
		l.Begin(move.VM, move.To)
	}
}

func instructions(cpu int64, speed float64) int64 { return int64(float64(cpu)*speed + 0.5) }

func (o Overcommit) limit(h *Host) Resources {
	limit := h.Capacity()
	limit[CPU] = timesOver(instructions(h.Size[CPU], h.CoreSpeed()), o.CPU)
	limit[Memory] = timesOver(limit[Memory], o.Memory)
	return limit
}

func timesOver(amount int64, ratio float64) int64 {
	if ratio == 0 || ratio == 1 {
		return amount
	}
	if product := float64(amount) * ratio; product < boundless {
		return int64(product + 0.5)
	}
	return boundless
}

// Host returns the host that runs a VM, or NoHost.
func (l *Ledger) Host(vm int) int { return l.vms[vm].host }

// Target returns the host that a VM is moving to, or NoHost.
func (l *Ledger) Target(vm int) int { return l.vms[vm].target }

// Held returns how many VMs hold room on a host, arriving and leaving ones included.
func (l *Ledger) Held(host int) int { return l.hosts[host].held }

// Overfull reports whether a host has promised more of a resource than it may.
func (l *Ledger) Overfull(host int, r Resource) bool {
	return l.hosts[host].promised[r] > l.hosts[host].limit[r]
}

// Promised returns what a host has promised of a resource, as a multiple of what
// it has. It is 0 for a resource that the host does not track.
func (l *Ledger) Promised(host int, r Resource) float64 {
	h := &l.snapshot.Hosts[host]
	size := h.Size[r]
	if r == CPU {
		size = instructions(size, h.CoreSpeed())
	}
	if size == 0 {
		return 0
	}
	return float64(l.hosts[host].promised[r]) / float64(size)
}

// Fits reports whether a host may take a VM that holds no room there yet: it has
// room, and no rule is broken. Measured load and being asleep do not count.
func (l *Ledger) Fits(vm, host int) bool {
	return l.HasRoom(vm, host) && (!l.vms[vm].bound || l.objection(vm, host, false) == noObjection)
}

// FitsInGroup is [Ledger.Fits] for one step of a longer plan: those that the VM must
// stay together with will follow, and one that is outside its pin may be parked.
func (l *Ledger) FitsInGroup(vm, host int) bool {
	return l.HasRoom(vm, host) && (!l.vms[vm].bound || l.objection(vm, host, true) == noObjection)
}

// HasRoom is the part of [Ledger.Fits] that leaves the rules aside.
func (l *Ledger) HasRoom(vm, host int) bool {
	v, h := &l.vms[vm], &l.hosts[host]
	return v.cores <= h.cores &&
		h.promised[CPU]+v.promise[CPU] <= h.limit[CPU] &&
		h.promised[Memory]+v.promise[Memory] <= h.limit[Memory] &&
		h.promised[Storage]+v.promise[Storage] <= h.limit[Storage] &&
		h.promised[Bandwidth]+v.promise[Bandwidth] <= h.limit[Bandwidth]
}

// Obstacle says why [Ledger.Fits] is false, and is empty when it is true.
func (l *Ledger) Obstacle(vm, host int) string {
	v, h := &l.vms[vm], &l.hosts[host]
	machine := &l.snapshot.Hosts[host]
	if v.bound {
		if objection := l.objection(vm, host, true); objection != noObjection {
			return l.word(objection, vm, host)
		}
	}
	switch {
	case machine.Maintenance:
		return machine.ID + " is in maintenance"
	case h.cores < 0:
		return machine.ID + " cannot be reached"
	case v.cores > h.cores:
		return fmt.Sprintf("%s has %s and the VM has %s", machine.ID, CPU.Format(h.cores), CPU.Format(v.cores))
	}
	for i, wanted := range v.promise {
		r, left := Resource(i), h.limit[i]-h.promised[i]
		if wanted <= left {
			continue
		}
		left = max(left, 0)
		if r == CPU {
			left, wanted = int64(float64(left)/machine.CoreSpeed()), int64(float64(wanted)/machine.CoreSpeed())
		}
		return fmt.Sprintf("%s has %s of %s left and the VM needs %s", machine.ID, r.Format(left), r, r.Format(wanted))
	}
	if !l.Fits(vm, host) {
		return l.word(l.objection(vm, host, false), vm, host)
	}
	return ""
}

// Assign puts a VM on a host at once, or on none, and gives up any room it held
// before. It does not check that the VM fits.
func (l *Ledger) Assign(vm, host int) {
	v := &l.vms[vm]
	if v.host != NoHost && (v.target == NoHost || l.snapshot.Migration.HoldSource) {
		l.release(v, v.host)
	}
	if v.target != NoHost {
		l.release(v, v.target)
	}
	v.host, v.target = host, NoHost
	if host != NoHost {
		l.hold(v, host)
	}
}

// Begin starts a move, which [Ledger.Assign] ends. It does not check that the VM fits.
func (l *Ledger) Begin(vm, to int) {
	v := &l.vms[vm]
	v.target = to
	l.hold(v, to)
	if !l.snapshot.Migration.HoldSource {
		l.release(v, v.host)
	}
}

func (l *Ledger) hold(v *booking, host int) {
	h := &l.hosts[host]
	for r := range v.promise {
		h.promised[r] += v.promise[r]
	}
	h.held++
}

func (l *Ledger) release(v *booking, host int) {
	h := &l.hosts[host]
	for r := range v.promise {
		h.promised[r] -= v.promise[r]
	}
	h.held--
}
