package cluster

// Room returns what a usable host may still promise, with CPU as cores of a speed.
func (l *Ledger) Room(host int, speed float64) Resources {
	h := &l.hosts[host]
	if h.cores < 0 {
		return Resources{}
	}
	room := h.limit.Sub(h.promised)
	room[CPU] = min(int64(float64(room[CPU])/speed), h.cores)
	for r := range room {
		room[r] = max(room[r], 0)
	}
	return room
}

// SetFailed takes a usable host out of use, or puts it back.
func (l *Ledger) SetFailed(host int, failed bool) {
	h := &l.hosts[host]
	if machine := &l.snapshot.Hosts[host]; failed && h.cores >= 0 {
		h.cores, l.usable = -1, l.usable-1
	} else if !failed && h.cores < 0 && machine.Usable() {
		h.cores, l.usable = machine.Size[CPU], l.usable+1
	}
}

// Resize gives a VM that stands still on a host another number of vCPUs, in
// millionths, and reports whether the host allows that.
func (l *Ledger) Resize(vm int, cpu int64) bool {
	v := &l.vms[vm]
	h, promise := &l.hosts[v.host], instructions(cpu, l.snapshot.VMs[vm].CoreSpeed())
	if cpu > v.cores && (cpu > h.cores || h.promised[CPU]+promise-v.promise[CPU] > h.limit[CPU]) {
		return false
	}
	h.promised[CPU] += promise - v.promise[CPU]
	v.cores, v.promise[CPU] = cpu, promise
	return true
}
