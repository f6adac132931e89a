package rvtools

import (
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/table"
	"github.com/tonnage/tonnage/internal/units"
)

// The columns of vInfo, vCPU and vMemory.
const (
	colVM = placeColumns + iota
	colID
	colPower
	guestColumns
)

// The further columns of vInfo.
const (
	colCPUs = guestColumns + iota
	colMemory
	colTemplate
	colConnection
)

func withGuest(isInfo bool, own ...table.Column) []table.Column {
	return withPlace(isInfo, slices.Concat([]table.Column{
		{Name: "VM", Aliases: []string{"VM Name"}, Required: true}, {Name: "VM ID"}, {Name: "Powerstate", Required: isInfo},
	}, own)...)
}

// guest is what vInfo says of a VM beyond the snapshot.
type guest struct {
	place
	id  string
	row int
	// peer is its host or, failing that, one of its cluster, or NoHost.
	peer int
}

func (in *inventory) readVMs() error {
	r, err := in.book.Sheet("vInfo", withGuest(true,
		table.Column{Name: "CPUs", Required: true}, memoryColumn("Memory"),
		table.Column{Name: "Template"}, table.Column{Name: "Connection state"})...)
	if err != nil {
		return err
	}
	taken, idle := ids{}, 0
	for r.Next() {
		running := !flag(r, colTemplate) && poweredOn(r, colPower)
		switch {
		case in.faulty(r, "VM %q is left out", r.Text(colVM)):
		case running:
			in.addVM(r, taken)
		default:
			idle++
		}
	}
	if idle > 0 {
		in.warn("%s: VMs left out as powered off, suspended or templates: %d", r.Name(), idle)
	}
	return r.Err()
}

func (in *inventory) addVM(r *table.Reader, taken ids) {
	name, g := r.Text(colVM), guest{place: placeOf(r), id: r.Text(colID), row: r.Line()}
	if name == "" {
		r.Fail(colVM, "the cell is empty")
	}
	vm := cluster.VM{
		Host:   in.findHost(g.place),
		Size:   cluster.Resources{positive(r, colCPUs, units.Cores), positive(r, colMemory, mebibytes)},
		Labels: labels("name", name, "vm_id", g.id),
	}
	if in.faulty(r, "VM %q is powered on, but is left out", name) {
		return
	}
	for _, other := range in.vmsNamed[name] {
		if first := in.vms[other]; g.id != "" && first.id == g.id && first.place == g.place {
			in.warnAt(r, "VM %q repeats row %d; this row is left out", name, first.row)
			return
		}
	}
	if vm.ID = taken.unique(name); vm.ID != name {
		in.warnAt(r, "the name %q is taken; this VM is called %q", name, vm.ID)
	}
	if state := r.Text(colConnection); !agree(state, "connected") {
		vm.Fixed = "its connection state is " + state
		in.warnAt(r, "VM %q is %s, so it is not moved", vm.ID, state)
	}
	if g.peer = vm.Host; vm.Host == cluster.NoHost {
		g.peer = in.findPeer(g.place)
		in.warnAt(r, "VM %q runs on %q, which is not in vHost, so it has no host in the snapshot", vm.ID, g.host)
	}
	if g.peer == cluster.NoHost {
		vm.Fixed = "neither its host nor its cluster is in vHost"
	}
	vm.Speed = in.s.Hosts[max(g.peer, 0)].Speed
	in.vmsNamed[name] = append(in.vmsNamed[name], len(in.vms))
	in.vms, in.s.VMs = append(in.vms, g), append(in.s.VMs, vm)
}

func (in *inventory) findPeer(at place) int {
	return slices.IndexFunc(in.hosts, func(host place) bool {
		return at.cluster != "" && strings.EqualFold(host.cluster, at.cluster) &&
			agree(host.datacenter, at.datacenter) && agree(host.server, at.server)
	})
}
