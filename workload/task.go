// Package workload holds the plain types that describe what a fleet is asked to
// do, and seeded generators of them. Package trace reads them from files.
package workload

import "time"

// Task is a piece of work that runs inside a VM.
type Task struct {
	ID     string
	Submit time.Duration
	// Length is the work for each core, in millions of instructions.
	Length float64
	Cores  int
	// Detail is nil for a task that takes its turn among the VMs, uses its
	// cores fully and asks for nothing else. Tasks may share one.
	Detail *Detail
}

// Detail is what only some tasks have.
type Detail struct {
	// VM is the id of the VM that must run the task. If it is empty, task i goes
	// to VM i modulo the number of VMs.
	VM string
	// After holds the ids of the tasks that must finish before this one starts.
	After []string
	// Data is nil, or the bytes that each of those must first send it.
	Data []float64
	// CPU is how much of its cores the task uses; nil means all.
	CPU               Utilisation
	Memory, Bandwidth Ask
}

// Ask is what a task wants of a resource that cannot be time-sliced: Amount plus
// Share of its VM, times Use. With only Use set, it applies to the whole VM.
type Ask struct {
	// Amount is in bytes, or bits a second.
	Amount int64
	// Share is a part of the VM's size, where 1 is all of it.
	Share float64
	// Use varies the ask over the task's life; nil means all of it throughout.
	Use Utilisation
}
