package rvtools

import (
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
	r, err := in.book.Sheet(sheet, withGuest(false, used)...)
	if err != nil {
		in.warn("%v; each VM's size stands in for its use", err)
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
		case len(found) > 1 || seen[found[0]]:
			in.warnAt(r, "several VMs or rows are called %q and nothing tells them apart; this row is left out", name)
		default:
			seen[found[0]] = true
			set(r, &in.s.VMs[found[0]])
			in.faulty(r, "the size of VM %q stands in for its use", name)
		}
	}
	if r.Err() != nil {
		in.warn("%v; the rest of the sheet is not read", r.Err())
	}
	for vm, g := range in.vms {
		if !seen[vm] {
			in.warn("%s has no row for VM %q (vInfo row %d), so its size stands in for its use", r.Name(), in.s.VMs[vm].ID, g.row)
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
