package state

import (
	"cmp"
	"maps"
	"time"

	"github.com/gofrs/flock"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/plan"
)

const memoryFile = "memory.json"

// Memory is what tonnage did that a driver cannot see.
type Memory struct {
	Version int                  `json:"version"`
	Moved   map[string]time.Time `json:"moved"`
	Asleep  map[string]Sleeper   `json:"asleep"`
	// Moving holds the moves that were begun and not seen to end, by VM.
	Moving      map[string]Flight `json:"moving,omitempty"`
	Cordoned    map[string]Cordon `json:"cordoned,omitempty"`
	Maintenance Maintenance       `json:"maintenance,omitzero"`
	Pause       *Pause            `json:"pause,omitempty"`
	// Controller is what watch has spent of its budget, and what has failed.
	Controller plan.Memory `json:"controller,omitzero"`
}

// Maintenance is how far a rolling maintenance has come.
type Maintenance struct {
	Job   string           `json:"job"`
	Hosts map[string]Phase `json:"hosts"`
	// Wave has the number of each host's wave, from 1. Those still to come are planned afresh before each.
	Wave map[string]int `json:"wave,omitempty"`
	// Cordoned lists the hosts that were so before it began, and stay so.
	Cordoned []string `json:"cordoned"`
	// Changed is when a host last entered a phase.
	Changed time.Time `json:"changed,omitzero"`
}

// Phase is how far one host's maintenance has come.
type Phase string

// The phases, in order.
const (
	Waiting   Phase = "waiting"
	Draining  Phase = "draining"
	Working   Phase = "working"
	Returning Phase = "returning"
	Back      Phase = "back"
)

// Flight is a move that the cluster may make until some time, even if it shows no sign of it.
type Flight struct {
	From  string    `json:"from"`
	To    string    `json:"to"`
	Until time.Time `json:"until"`
	// Abandoned says that no run follows it any more.
	Abandoned bool `json:"abandoned,omitempty"`
}

// Cordon keeps VMs off a host until it is lifted. With Drain, those on it should leave too.
type Cordon struct {
	Since time.Time `json:"since"`
	Drain bool      `json:"drain"`
}

// Cordon adds to a host's cordon.
func (m *Memory) Cordon(host string, drain bool, now time.Time) {
	old := m.Cordoned[host]
	m.Cordoned[host] = Cordon{cmp.Or(old.Since, now.UTC()), drain || old.Drain}
}

// movedFor is how long a move is remembered, which is longer than any cooldown in use.
const movedFor = 90 * 24 * time.Hour

// Land notes that a VM has moved.
func (m *Memory) Land(vm string, now time.Time) {
	m.Moved[vm] = now.UTC()
	delete(m.Moving, vm)
	maps.DeleteFunc(m.Moved, func(_ string, at time.Time) bool { return now.Sub(at) > movedFor })
}

// Sleeper is a host that tonnage powered off, as it was last seen.
type Sleeper struct {
	Since time.Time `json:"since"`
	// Down says that it has stopped answering since.
	Down      bool              `json:"down"`
	Size      cluster.Resources `json:"size"`
	Speed     float64           `json:"speed"`
	Reserved  int64             `json:"reserved"`
	Threads   int               `json:"threads,omitempty"`
	OwnCPU    int64             `json:"own_cpu,omitempty"`
	OwnMemory int64             `json:"own_memory,omitempty"`
	Named     cluster.Amounts   `json:"resources,omitempty"`
	// Stopped has the names of its stopped guests by id. It is nil if they were not noted.
	Stopped map[string]string `json:"stopped"`
	// Unmet has, by VM, what that needs and the host lacks.
	Unmet map[string]string `json:"unmet,omitempty"`
}

// Memory reads the folder's memory, which is empty at first.
func (f Folder) Memory() (Memory, error) {
	m := Memory{Version: version}
	err := f.read(memoryFile, &m, &m.Version)
	m.Moved, m.Asleep, m.Moving, m.Cordoned = orEmpty(m.Moved), orEmpty(m.Asleep), orEmpty(m.Moving), orEmpty(m.Cordoned)
	return m, err
}

func orEmpty[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}

// Update changes the memory under a brief lock of its own, so that a command that
// only looks at the cluster can note a host that has woken.
func (f Folder) Update(change func(*Memory)) error {
	return f.update(func(m *Memory) error { change(m); return nil })
}

func (f Folder) update(change func(*Memory) error) error {
	if err := f.create(); err != nil {
		return err
	}
	lock := flock.New(f.Path("memory.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	m, err := f.Memory()
	if err != nil {
		return err
	}
	if err := change(&m); err != nil {
		return err
	}
	return f.write(memoryFile, m)
}
