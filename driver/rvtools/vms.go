package rvtools

import (
	"cmp"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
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
	if g.host == "" {
		g.host = "unnamed host of " + cmp.Or(g.cluster, "no cluster")
	}
	if vm.Host = in.findHost(g.place); vm.Host == cluster.NoHost {
		vm.Host = in.addStandIn(g.place)
	}
	host := &in.s.Hosts[vm.Host]
	if vm.Speed = host.Speed; host.State == cluster.Unknown {
		host.Size[cluster.CPU] += vm.Size[cluster.CPU]
		host.Size[cluster.Memory] += vm.Size[cluster.Memory]
		in.warnAt(r, "VM %q runs on %q, which is not in vHost: that host is marked unknown, and sized to hold just its VMs", vm.ID, g.host)
	}
	in.vmsNamed[name] = append(in.vmsNamed[name], len(in.vms))
	in.vms, in.s.VMs = append(in.vms, g), append(in.s.VMs, vm)
}
