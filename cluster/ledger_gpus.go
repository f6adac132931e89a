package cluster

import (
	"cmp"
	"slices"
)

// maxSeatings bounds the devices tried, on one host, for VMs that name none.
const maxSeatings = 10_000

// seatOnGPUs chooses devices for the VMs whose snapshot does not say which they hold.
func (l *Ledger) seatOnGPUs() {
	l.gpus = make([]gpuEntry, len(l.vms))
	unseated := make([][]int, len(l.hosts))
	for i := range l.vms {
		vm := &l.snapshot.VMs[i]
		l.gpus[i] = gpuEntry{home: vm.GPUs, host: vm.GPUs}
		if count, _ := vm.Needs.Devices(); count > 0 && vm.GPUs == 0 && vm.Host != NoHost {
			unseated[vm.Host] = append(unseated[vm.Host], i)
		}
	}
	for host, vms := range unseated {
		slices.SortStableFunc(vms, func(a, b int) int { return cmp.Compare(l.vms[b].needs.GPU, l.vms[a].needs.GPU) })
		room, tries := &l.hosts[host].Room, maxSeatings
		if !l.seatAll(room, vms, &tries) {
			for _, vm := range vms {
				if count, _ := l.vms[vm].needs.Devices(); count <= len(room.GPUs) {
					l.reseat(room, vm, room.Pick(&l.vms[vm].Demand))
				}
			}
		}
	}
}

// seatAll goes back on its choices, lest a host be called overfull for a poor one.
func (l *Ledger) seatAll(room *Room, vms []int, tries *int) bool {
	if len(vms) == 0 {
		return true
	}
	d := &l.vms[vms[0]].Demand
	choices := []Devices{room.Pick(d)}
	for i, free := range room.GPUs {
		if d.needs.GPU < Whole && slices.Index(room.GPUs, free) == i && 1<<i != choices[0] {
			choices = append(choices, 1<<i)
		}
	}
	for _, on := range choices {
		if *tries--; *tries < 0 || !room.Holds(d, on) {
			continue
		}
		if l.reseat(room, vms[0], on); l.seatAll(room, vms[1:], tries) {
			return true
		}
		l.reseat(room, vms[0], 0)
	}
	return false
}

func (l *Ledger) reseat(room *Room, vm int, on Devices) {
	room.Give(&l.vms[vm].Demand, l.gpus[vm].host)
	room.Take(&l.vms[vm].Demand, on)
	l.gpus[vm] = gpuEntry{home: on, host: on}
}

// devices chooses for a VM that holds no room. It keeps those that it had set out for,
// and takes its own again on coming home, so that trying a move leaves no trace.
func (l *Ledger) devices(vm int, to Seat) Devices {
	v, had := &l.vms[vm], l.gpus[vm]
	if to.GPUs != 0 || to.Host == NoHost || v.needs == nil {
		return to.GPUs
	}
	room := &l.hosts[to.Host].Room
	switch {
	case to.Host == l.Target(vm):
		return had.target
	case to.Host == l.Host(vm) && room.Holds(&v.Demand, had.host):
		return had.host
	case to.Host == l.snapshot.VMs[vm].Host && (room.Holds(&v.Demand, had.home) || byDevices(room, &v.Demand).Refused()):
		return had.home
	}
	return room.Pick(&v.Demand)
}
