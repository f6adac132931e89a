package cluster

import "time"

// Host is one physical machine.
type Host struct {
	ID string
	// Size is what the host has. Storage and bandwidth of zero mean that they
	// are not tracked, and so never keep a VM out.
	Size Resources
	// Named holds its further resources. It has none of one that is not listed.
	Named Amounts
	// GPUs is how many devices it has, all of the model GPUModel.
	GPUs     int
	GPUModel string
	// Threads, if it is above the number of cores, is how many vCPUs one VM may have.
	Threads int
	// Speed is the MIPS of one core; zero means DefaultSpeed.
	Speed float64
	Power Power
	State State
	// Reserved is the memory, in bytes, that the host keeps for itself. If it is 0, measured
	// use still leaves the host a margin, unless NoMargin is set.
	Reserved int64
	NoMargin bool
	// OwnCPU and OwnMemory are what the host was measured to use beside its VMs, in
	// millionths of a core and in bytes.
	OwnCPU, OwnMemory int64
	// UnknownLoad says why the host may run more than the snapshot lists, such as a VM whose
	// size could not be read. Such a host takes nothing, and is never taken to be empty.
	UnknownLoad string
	// Maintenance says that the host takes no VMs, and that those on it should leave.
	Maintenance bool
	// Cordoned says that it takes no VMs, though those on it may stay.
	Cordoned bool
	// KeepOn forbids powering the host off, even when it is empty.
	KeepOn bool
	// Fenced says that a host which cannot be reached is known to run nothing.
	Fenced bool
	// Labels holds its place in the topology, and what a driver knows of it.
	Labels Labels
	// FailureRate is how many times the host is expected to fail in a second, or in
	// the unit of time that a placement states.
	FailureRate float64
}

// KeepOnLabel labels a host that must stay on whatever the operator allows. Its value says why.
const KeepOnLabel = "keep_on"

// SiteLabel names the site of a host, which has its own electricity and its own link to the others.
const SiteLabel = "site"

// Usable reports whether the host may take VMs, once it is awake.
func (h *Host) Usable() bool {
	return !h.Maintenance && !h.Cordoned && h.State != Unknown && h.UnknownLoad == ""
}

// MostCores returns the most vCPUs of one VM, in millionths.
func (h *Host) MostCores() int64 { return max(h.Size[CPU], int64(h.Threads)*Core) }

// Capacity returns what a host can allocate at one time, before any overcommit: its size, with no
// bound on storage or bandwidth that it does not track.
func (h *Host) Capacity() Resources {
	capacity := h.Size
	capacity[Memory] -= h.Reserved
	for _, r := range [...]Resource{Storage, Bandwidth} {
		if capacity[r] == 0 {
			capacity[r] = boundless
		}
	}
	return capacity
}

// A host that reserves no memory still needs some for its kernel and hypervisor: 2 GiB,
// and on a small host an eighth.
const leastReserve, reservePart = 2 * GiB, 8

// usable returns how far the measured use of a host's VMs may be raised.
func (h *Host) usable(o Overcommit) measured {
	reserve := h.Reserved
	if reserve == 0 && !h.NoMargin {
		reserve = min(leastReserve, h.Size[Memory]/reservePart)
	}
	return measured{withRounding(h.cpuBeside(o.CPUUsed)), withRounding(h.Size[Memory] - max(reserve, h.OwnMemory))}
}

// cpuBeside returns a multiple of the host's instructions a second, less those that it uses itself.
func (h *Host) cpuBeside(times float64) int64 {
	return max(timesOver(Instructions(h.Size[CPU], h.CoreSpeed()), times)-Instructions(h.OwnCPU, h.CoreSpeed()), 0)
}

// withRounding adds a millionth, since samples are float32 and those of a host that
// is exactly full may add up to a hair more.
func withRounding(limit int64) int64 { return limit + limit>>20 }

// CoreSpeed returns the MIPS of one core.
func (h *Host) CoreSpeed() float64 { return speedOrDefault(h.Speed) }

// SlowestCore returns the least [Host.CoreSpeed] of at least one host.
func SlowestCore(hosts []Host) float64 {
	slowest := hosts[0].CoreSpeed()
	for i := range hosts {
		slowest = min(slowest, hosts[i].CoreSpeed())
	}
	return slowest
}

// MIPS returns the speed of all cores together.
func (h *Host) MIPS() float64 { return float64(h.Size[CPU]) / float64(Core) * h.CoreSpeed() }

// State says whether a host is powered.
type State uint8

// The power states. Only a host that is On runs VMs.
const (
	On State = iota
	Off
	Booting
	ShuttingDown
	// Unknown is a host that failed or cannot be reached. Nothing moves to or from
	// it, and it is never taken to be empty.
	Unknown
)

// String returns the state's name as files spell it.
func (s State) String() string {
	return [...]string{"on", "off", "booting", "shutting-down", "unknown"}[s]
}

// Awake reports whether the host is on, or will be without being asked.
func (s State) Awake() bool { return s == On || s == Booting }

// Power is what a host draws in each state. The zero value draws nothing and
// switches at once.
type Power struct {
	// Curve holds the watts of a host that is on, at evenly spaced CPU loads
	// from 0 to 100 %. Two points make a linear model.
	Curve []float64
	// Exact, if set, is the formula that Curve samples. The simulator meters by it.
	Exact func(load float64) float64 `json:"-"`
	// Frequencies holds its slower states, the slowest first, among which Governor chooses. Only the simulator uses them.
	Frequencies []Frequency `json:",omitempty"`
	Governor    Governor    `json:",omitempty"`
	// GPU is what each of its devices draws while the host is on, beside Curve.
	GPU      DevicePower
	OffWatts float64
	Boot     Transition
	Shutdown Transition
}

// DevicePower is the watts of one GPU. A share of it draws that share of the difference.
type DevicePower struct{ Idle, Full float64 }

// GPUWatts returns what a host's devices draw when some number of them is allocated.
func (h *Host) GPUWatts(allocated float64) float64 {
	return float64(float64(h.GPUs)*h.Power.GPU.Idle) + float64(allocated*(h.Power.GPU.Full-h.Power.GPU.Idle))
}

// Transition is the time that a change of power state takes, and the watts
// drawn meanwhile.
type Transition struct {
	Time  time.Duration
	Watts float64
}

// Joules returns the energy of the whole transition.
func (t Transition) Joules() float64 { return t.Watts * t.Time.Seconds() }

// Watts returns the draw of a host that is on, at a CPU load from 0 to 1.
// Loads outside that range count as its nearer end.
func (p *Power) Watts(load float64) float64 {
	last := len(p.Curve) - 1
	if last < 0 {
		return 0
	}
	if load <= 0 {
		return p.Curve[0]
	}
	position := load * float64(last)
	if position >= float64(last) {
		return p.Curve[last]
	}
	i := int(position)
	return p.Curve[i] + (p.Curve[i+1]-p.Curve[i])*(position-float64(i))
}
