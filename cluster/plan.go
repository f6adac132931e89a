package cluster

// Plan is what a policy wants done to the snapshot it read: wake hosts, then
// move VMs in order, then power hosts off. The zero value changes nothing.
type Plan struct {
	PowerOn []int
	// Moves is a safe order: each move fits once those before it have ended.
	Moves []Move
	// PowerOff lists hosts that are empty once all moves have ended.
	PowerOff []int
	// InTurn asks that each host take part in one move at a time. Moves that share
	// a link end no sooner, and slow their VMs for longer.
	InTurn bool
	// Blocked lists the VMs that should move and cannot.
	Blocked []Blocked
}

// Empty reports whether the plan changes nothing.
func (p *Plan) Empty() bool { return len(p.PowerOn)+len(p.Moves)+len(p.PowerOff) == 0 }

// Blocked is a VM that should move, and what keeps it from moving.
type Blocked struct {
	VM     int
	Reason string
}

// Move takes a VM from one host to another.
type Move struct {
	VM       int
	From, To int
	// GPUs is the devices that it takes there. If it is empty, the ledger chooses.
	GPUs   Devices
	Reason string
	// After lists the earlier moves of the plan that must end before this one starts.
	After []int
}

// Seat returns where the move ends.
func (m Move) Seat() Seat { return Seat{m.To, m.GPUs} }
