package cluster

// Free returns what a usable host may still allocate, with CPU as cores of a speed.
func (l *Ledger) Free(host int, speed float64) Resources {
	a := &l.hosts[host]
	if a.cores == outOfService {
		return Resources{}
	}
	free := a.Free
	free[CPU] = min(int64(float64(free[CPU])/speed), a.cores)
	for r := range free {
		free[r] = max(free[r], 0)
	}
	return free
}

// Room returns a copy of a host's room, for demands from [NewDemand] in cores of a speed.
func (l *Ledger) Room(host int, speed float64) Room {
	room := l.hosts[host].Clone()
	room.Free, room.perCore, room.unused = l.Free(host, speed), 1, measured{}
	return room
}

// SetInService takes a host out of use, as when it fails, or puts it back.
func (l *Ledger) SetInService(host int, inService bool) {
	a := &l.hosts[host]
	if a.cores = outOfService; inService {
		a.cores = a.host.MostCores()
	}
}

// Measure gives a VM the latest samples of a history as its measured use.
func (l *Ledger) Measure(vm int, history History) {
	v := &l.vms[vm]
	before, assumed := v.use, int64(0)
	if v.assumed {
		assumed, v.assumed = before[Memory], false
	}
	v.measure(&history, &l.snapshot.Overcommit)
	for _, host := range [...]int32{v.host, v.target} {
		if host != NoHost && (host == v.target || v.target == NoHost || l.snapshot.Migration.HoldSource) {
			l.hosts[host].unused[CPU] += before[CPU] - v.use[CPU]
			l.hosts[host].unused[Memory] += before[Memory] - v.use[Memory]
			l.hosts[host].assumed -= assumed
		}
	}
}

// Resize gives a VM that stands still on a host another number of vCPUs, in
// millionths, and reports whether the host allows that.
func (l *Ledger) Resize(vm int, cpu int64) bool {
	v := &l.vms[vm]
	a := &l.hosts[v.host]
	growth := Demand{cores: cpu, size: Resources{CPU: Instructions(cpu, l.snapshot.VMs[vm].CoreSpeed()) - v.size[CPU]}}
	if cpu > v.cores && !a.Fits(&growth) {
		return false
	}
	a.Take(&growth, 0)
	v.cores, v.size[CPU] = cpu, v.size[CPU]+growth.size[CPU]
	return true
}

// Reshape gives a VM that is on no host another size and other needs, in the snapshot too.
// They may ask for GPUs or labels only if some VM of the snapshot did.
func (l *Ledger) Reshape(vm int, size Resources, needs *Needs) {
	v, model := &l.vms[vm], &l.snapshot.VMs[vm]
	model.Size, model.Needs = size, needs
	if v.read(model, &l.snapshot.Overcommit); v.assumed {
		v.use[Memory] = v.size[Memory]
	}
}

// Follow is [Ledger.Reset] for a ledger that is fresh from a snapshot, and the next snapshot of the
// same hosts and VMs, in none of which memory is measured. Only the VMs listed have landed, stayed
// or gone elsewhere. Unless more than places count, it does not look at the others.
func (l *Ledger) Follow(s *Snapshot, moved []int) {
	follows := len(s.Rules)+len(l.tallies) == 0 && !l.hasNeeds && !s.Overcommit.limitsUse()
	for i := 0; follows && i < len(s.Hosts); i++ {
		a := &l.hosts[i]
		a.host = &s.Hosts[i]
		follows = a.cores != outOfService && a.host.Usable()
	}
	if !follows {
		l.Reset(s)
		return
	}
	l.snapshot = s
	for _, vm := range moved {
		l.Assign(vm, s.VMs[vm].Host)
	}
	for _, move := range s.Moving {
		if l.Target(move.VM) == NoHost {
			l.Begin(move)
		}
	}
}
