package rvtools

import (
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/table"
)

// colUsed is the further column of vCPU and vMemory.
const colUsed = guestColumns

func (in *inventory) readCPU() error {
	in.readUse("vCPU", table.Column{Name: "Overall", Required: true}, func(r *table.Reader, vm *cluster.VM) {
		vm.History.CPU = sample(r, table.Parse(r, colUsed, megahertz)/vm.MIPS())
	})
	return nil
}

// readMemory takes what the host backs, as Active leaves out what a guest holds but seldom touches.
func (in *inventory) readMemory() error {
	in.readUse("vMemory", memoryColumn("Consumed"), func(r *table.Reader, vm *cluster.VM) {
		vm.History.Memory = sample(r, float64(table.Parse(r, colUsed, mebibytes))/float64(vm.Size[cluster.Memory]))
	})
	return nil
}

// sample caps a share at 1, which turbo clocks and overhead can pass.
func sample(r *table.Reader, share float64) []float32 {
	if r.Err() != nil {
		return nil
	}
	return []float32{float32(min(share, 1))}
}

// readUse reads an optional sheet, so whatever is wrong with it is a warning.
func (in *inventory) readUse(sheet string, used table.Column, set func(*table.Reader, *cluster.VM)) {
	r, err := in.sheet(sheet, withGuest(false, used)...)
	if err != nil {
		in.warn("%v; %s", err, in.standIn(sheet))
		return
	}
	seen := make([]bool, len(in.vms))
	for r.Next() {
		name := r.Text(colVM)
		running := r.Empty(colPower) || poweredOn(r, colPower)
		if in.faulty(r, "this row is left out") || !running {
			continue
		}
		switch found := in.findVMs(r); {
		case len(found) == 0 && r.Empty(colPower): // it may well be off
		case len(found) == 0:
			in.warnAt(r, "VM %q is not among those read from vInfo; this row is left out", name)
			if at := placeOf(r); in.findHost(at) != cluster.NoHost {
				in.doubt(at, fmt.Sprintf("VM %.60q is in %s, but not in vInfo", name, sheet))
			}
		case len(found) > 1 || seen[found[0]]:
			in.warnAt(r, "several VMs or rows are called %q and nothing tells them apart; this row is left out", name)
		default:
			seen[found[0]] = true
			set(r, &in.s.VMs[found[0]])
			in.faulty(r, "for VM %q, %s", name, in.standIn(sheet))
		}
	}
	if r.Err() != nil {
		in.warn("%v; the rest of the sheet is not read", r.Err())
	}
	for vm, g := range in.vms {
		if !seen[vm] {
			in.warn("%s has no row for VM %q (vInfo row %d), so %s", r.Name(), in.s.VMs[vm].ID, g.row, in.standIn(sheet))
		}
	}
}

func (in *inventory) standIn(sheet string) string {
	if sheet == "vCPU" && slices.ContainsFunc(in.facts, func(f hostFacts) bool { return f.cpu != nil }) {
		return "a share of the host's CPU usage stands in for a VM's"
	}
	return "a VM's size stands in for its use"
}

// shareHostUse accounts for what hosts use beyond their VMs' readings. CPU goes, by size, to
// the VMs that have none. The rest is the host's own.
func (in *inventory) shareHostUse() {
	type sums struct{ measured, unmeasured, memory float64 }
	all := make([]sums, len(in.hosts))
	for i := range in.s.VMs {
		vm := &in.s.VMs[i]
		if all[vm.Host].memory += vm.MemoryDemand(); len(vm.History.CPU) > 0 {
			all[vm.Host].measured += vm.Demand()
		} else {
			all[vm.Host].unmeasured += vm.MIPS()
		}
	}
	shares := make([]float64, len(in.hosts))
	for host, facts := range in.facts {
		h, sum := &in.s.Hosts[host], all[host]
		if facts.cpu != nil {
			rest := max(*facts.cpu*h.MIPS()-sum.measured, 0)
			shares[host] = min(rest/max(sum.unmeasured, 1), 1)
			h.OwnCPU = int64(max(rest-sum.unmeasured, 0) / h.MIPS() * float64(h.Size[cluster.CPU]))
		}
		if facts.memory != nil {
			h.OwnMemory = int64(max(*facts.memory*float64(h.Size[cluster.Memory])-sum.memory, 0))
		}
	}
	for i := range in.s.VMs {
		if vm := &in.s.VMs[i]; len(vm.History.CPU) == 0 && in.facts[vm.Host].cpu != nil {
			vm.History.CPU = []float32{float32(shares[vm.Host])}
		}
	}
}

// findVMs returns the VMs that a row may mean. Its host only breaks ties, since
// a VM can move while the export runs.
func (in *inventory) findVMs(r *table.Reader) []int {
	at, id := placeOf(r), r.Text(colID)
	found := slices.DeleteFunc(slices.Clone(in.vmsNamed[r.Text(colVM)]), func(vm int) bool {
		return !agree(in.vms[vm].id, id) || !agree(in.vms[vm].server, at.server)
	})
	if len(found) > 1 {
		return slices.DeleteFunc(found, func(vm int) bool { return !agree(in.vms[vm].host, at.host) })
	}
	return found
}
