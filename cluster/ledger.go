package cluster

import "slices"

// Ledger tracks what each host holds, on top of a snapshot that it leaves untouched.
// Policies try their ideas on it, and [Check] and the simulator replay plans on it.
// It serves one goroutine.
type Ledger struct {
	snapshot *Snapshot
	hosts    []account
	vms      []entry
	// gpus is empty unless some VM needs one.
	gpus []gpuEntry
	// rulesOf holds the indices of each VM's rules; it is empty if there are none.
	rulesOf    [][]int
	tallies    []tally
	topologies map[string]*topology
	// hasNeeds says that some VM has [Needs], and selective that one needs certain labels.
	hasNeeds, selective bool
	// trail holds where VMs were before each change, while [Ledger.Try] is trying.
	trail  []footprint
	trying bool
}

type footprint struct {
	vm           int
	seat, target Seat
}

// An account counts CPU as cores x speed, in instructions a second.
type account struct {
	Room
	limit Resources
	held  int
	// assumed is the part of its VMs' use of memory that nobody measured.
	assumed int64
}

type entry struct {
	Demand
	host, target int32
	// bound says that a rule, or being fixed, may keep the VM from a host with room.
	bound bool
	// assumed says that its memory was never measured, and counts as used in full.
	assumed bool
}

// gpuEntry holds a VM's devices on its host in the snapshot, on its host now, and on its target.
type gpuEntry struct{ home, host, target Devices }

// Seat is where a VM is: a host, or NoHost, and its devices there.
type Seat struct {
	Host int
	GPUs Devices
}

// NewLedger returns the ledger of a snapshot that passes [Snapshot.Validate].
func NewLedger(s *Snapshot) *Ledger {
	l := new(Ledger)
	l.Reset(s)
	return l
}

// Reset makes l the ledger of s, reusing its memory.
func (l *Ledger) Reset(s *Snapshot) {
	l.snapshot, l.gpus, l.hasNeeds, l.selective = s, nil, false, false
	l.hosts, l.vms = resized(l.hosts, len(s.Hosts)), resized(l.vms, len(s.VMs))
	for i := range s.Hosts {
		a, h := &l.hosts[i], &s.Hosts[i]
		a.reset(h, s.Overcommit, h.CoreSpeed())
		a.limit, a.held, a.assumed = a.Free, 0, 0
	}
	hasGPUs, assume := false, s.useLimitsMemory()
	for i := range s.VMs {
		if s.Overcommit.limitsUse() {
			s.Preload(i)
		}
		v, vm := &l.vms[i], &s.VMs[i]
		v.read(vm, &s.Overcommit)
		if v.assumed = assume && !vm.History.memoryMeasured(); v.assumed {
			v.use[Memory] = v.size[Memory]
		}
		v.host, v.target, v.bound = int32(vm.Host), NoHost, vm.Fixed != "" || vm.Stopped
		if n := vm.Needs; n != nil {
			l.hasNeeds, hasGPUs, l.selective = true, hasGPUs || n.GPU > 0, l.selective || len(n.Where) > 0
		}
		if vm.Host != NoHost {
			l.hold(v, Seat{vm.Host, vm.GPUs}, +1)
			v.bound = v.bound || l.hosts[vm.Host].cores == outOfService
		}
	}
	if hasGPUs {
		l.seatOnGPUs()
	}
	l.tallyRules()
	for _, move := range s.Moving {
		l.Begin(move)
	}
	l.trail = l.trail[:0]
}

// Try calls a function that may move VMs on the ledger, and then puts them all back.
func (l *Ledger) Try(idea func()) {
	l.trying = true
	idea()
	l.trying = false
	for _, was := range slices.Backward(l.trail) {
		if l.Put(was.vm, was.seat); was.target.Host != NoHost {
			l.Begin(Move{VM: was.vm, To: was.target.Host, GPUs: was.target.GPUs})
		}
	}
	l.trail = l.trail[:0]
}

func (l *Ledger) note(vm int) {
	if l.trying {
		l.trail = append(l.trail, footprint{vm, l.Seat(vm), l.TargetSeat(vm)})
	}
}

func resized[T any](list []T, length int) []T {
	if length > cap(list) {
		return make([]T, length, length+length/8)
	}
	return list[:length]
}

// Host returns the host that runs a VM, or NoHost.
func (l *Ledger) Host(vm int) int { return int(l.vms[vm].host) }

// Target returns the host that a VM is moving to, or NoHost.
func (l *Ledger) Target(vm int) int { return int(l.vms[vm].target) }

// Destination returns the host that a VM is on, or will be on when it lands.
func (l *Ledger) Destination(vm int) int {
	if target := l.Target(vm); target != NoHost {
		return target
	}
	return l.Host(vm)
}

// Seat returns where a VM runs, so that [Ledger.Put] can bring it back there.
func (l *Ledger) Seat(vm int) Seat {
	if l.gpus == nil {
		return Seat{Host: l.Host(vm)}
	}
	return Seat{l.Host(vm), l.gpus[vm].host}
}

// TargetSeat returns where a VM is moving to, with NoHost if it stands still.
func (l *Ledger) TargetSeat(vm int) Seat {
	if l.gpus == nil {
		return Seat{Host: l.Target(vm)}
	}
	return Seat{l.Target(vm), l.gpus[vm].target}
}

// Held returns how many VMs hold room on a host, arriving and leaving ones included.
func (l *Ledger) Held(host int) int { return l.hosts[host].held }

// Allocated returns what a host has allocated of a resource, as a multiple of what
// it has. It is 0 for a resource that the host does not track.
func (l *Ledger) Allocated(host int, r Resource) float64 {
	a := &l.hosts[host]
	size := a.host.Size[r]
	if r == CPU {
		size = Instructions(size, a.perCore)
	}
	if size == 0 {
		return 0
	}
	return float64(a.limit[r]-a.Free[r]) / float64(size)
}

// Assign puts a VM on a host at once, or on none, and gives up any room it held
// before. It does not check that the VM fits.
func (l *Ledger) Assign(vm, host int) { l.Put(vm, Seat{Host: host}) }

// Put is [Ledger.Assign] onto certain devices. If the seat names none, it chooses them.
func (l *Ledger) Put(vm int, to Seat) {
	v := &l.vms[vm]
	l.note(vm)
	l.count(vm, -1)
	if v.host != NoHost && (v.target == NoHost || l.snapshot.Migration.HoldSource) {
		l.hold(v, l.Seat(vm), -1)
	}
	if v.target != NoHost {
		l.hold(v, l.TargetSeat(vm), -1)
	}
	if l.gpus != nil {
		to.GPUs = l.devices(vm, to)
		l.gpus[vm].host = to.GPUs
	}
	if v.host, v.target = int32(to.Host), NoHost; to.Host != NoHost {
		l.hold(v, to, +1)
	}
	l.count(vm, +1)
}

// Begin starts a move, which [Ledger.Assign] ends. It does not check that the VM fits.
func (l *Ledger) Begin(move Move) {
	v, to := &l.vms[move.VM], move.Seat()
	l.note(move.VM)
	l.count(move.VM, -1)
	if l.gpus != nil {
		to.GPUs = l.devices(move.VM, to)
		l.gpus[move.VM].target = to.GPUs
	}
	v.target = int32(to.Host)
	l.hold(v, to, +1)
	if !l.snapshot.Migration.HoldSource {
		l.hold(v, l.Seat(move.VM), -1)
	}
	l.count(move.VM, +1)
}

// Land ends the moves that were under way in the snapshot.
func (l *Ledger) Land() {
	for _, move := range l.snapshot.Moving {
		l.Assign(move.VM, move.To)
	}
}

func (l *Ledger) hold(v *entry, at Seat, sign int64) {
	a := &l.hosts[at.Host]
	a.add(&v.Demand, at.GPUs, -sign)
	a.held += int(sign)
	if v.assumed {
		a.assumed += sign * v.use[Memory]
	}
}
