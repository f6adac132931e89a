package rvtools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	colRuleKinds
	colRuleNames
	colNeedsEVC
	colPath
)

func withGuest(isInfo bool, own ...table.Column) []table.Column {
	return withPlace(isInfo, slices.Concat([]table.Column{
		{Name: "VM", Aliases: []string{"VM Name"}, Required: true}, {Name: "VM ID"}, {Name: "Powerstate", Required: isInfo},
	}, own)...)
}

// guest is what vInfo says of a VM beyond the snapshot.
type guest struct {
	place
	id                        string
	row                       int
	ruleKinds, ruleNames, evc string
	datastores                []string
}

func (in *inventory) readVMs() error {
	r, err := in.sheet("vInfo", withGuest(true,
		table.Column{Name: "CPUs", Required: true}, memoryColumn("Memory"),
		table.Column{Name: "Template"}, table.Column{Name: "Connection state"},
		table.Column{Name: "Cluster rule(s)"}, table.Column{Name: "Cluster rule name(s)"},
		table.Column{Name: "min Required EVC Mode Key"}, table.Column{Name: "Path"})...)
	if err != nil {
		return err
	}
	taken := ids{}
	for r.Next() {
		running := !flag(r, colTemplate) && poweredOn(r, colPower)
		switch {
		case in.faulty(r, "VM %q is left out", r.Text(colVM)):
			in.leaveOut(r)
		case running:
			in.addVM(r, taken)
		case !r.Empty(colVM):
			in.s.Stopped = append(in.s.Stopped, cluster.StoppedVM{ID: strings.Clone(r.Text(colVM)), Host: in.findHost(placeOf(r))})
		}
	}
	return r.Err()
}

// leaveOut makes sure that the room of a VM that may run is not given away.
func (in *inventory) leaveOut(r *table.Reader) {
	in.doubt(placeOf(r), fmt.Sprintf("VM %.60q in row %d of vInfo cannot be read", r.Text(colVM), r.Line()))
}

func (in *inventory) addVM(r *table.Reader, taken ids) {
	name, g := r.Text(colVM), guest{place: placeOf(r), id: r.Text(colID), row: r.Line()}
	g.ruleKinds, g.ruleNames, g.evc, g.datastores = r.Text(colRuleKinds), r.Text(colRuleNames), r.Text(colNeedsEVC), datastoresIn(r.Text(colPath))
	if name == "" {
		r.Fail(colVM, "the cell is empty")
	}
	vm := cluster.VM{
		Size:   cluster.Resources{positive(r, colCPUs, units.Cores), positive(r, colMemory, mebibytes)},
		Labels: labels("name", name, "vm_id", g.id),
	}
	if in.faulty(r, "VM %q is powered on, but is left out", name) {
		in.leaveOut(r)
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
		in.doubt(g.place, fmt.Sprintf("the host of VM %.60q is not given", name))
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
