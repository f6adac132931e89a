package plan

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

const (
	// firstRest is how long what has failed is left alone: as long as the usual cooldown, in which
	// a passing fault of a network or a store has time to end. It doubles up to longestRest.
	firstRest   = 30 * time.Minute
	longestRest = 24 * time.Hour
	// haltAfter is how many steps may fail in a row before the fault is taken to be the whole cluster's.
	haltAfter = 5

	// ByFleet stands, in [Options.MovesPerHour], for one move for every vmsPerMove VMs, and at
	// least leastMovesPerHour: about what one link copies in an hour with half its time to spare.
	ByFleet           = -1
	vmsPerMove        = 20
	leastMovesPerHour = 30
)

// Memory is what a controller has been told of its plans' fate. Store it to outlast a restart.
// Its times are on the snapshots' clock.
type Memory struct {
	// Asked holds how many moves were asked for at each time in the last hour.
	Asked map[time.Duration]int `json:"asked,omitempty"`
	// VMs holds those that failed to move, and Targets the hosts that failed to take one.
	VMs     Setbacks `json:"vms,omitempty"`
	Targets Setbacks `json:"targets,omitempty"`
	Waking  Setbacks `json:"waking,omitempty"`
	Sleep   Setbacks `json:"sleep,omitempty"`
	// Streak counts the steps that have failed since one last succeeded.
	Streak Setback `json:"streak,omitzero"`
}

// Setbacks holds a setback for each id.
type Setbacks map[string]Setback

// Setback is how many times in a row something has failed, and until when it is left alone.
type Setback struct {
	Count int           `json:"count"`
	Until time.Duration `json:"until"`
}

// after returns the setback after one more failure, of which some cost no rest.
func (s Setback) after(at time.Duration, free int) Setback {
	s.Count, s.Until = s.Count+1, at
	if s.Count > free {
		s.Until += min(firstRest<<min(s.Count-free-1, 8), longestRest)
	}
	return s
}

func (s *Setbacks) note(id string, at time.Duration, done bool, free int) {
	if *s == nil {
		*s = Setbacks{}
	}
	if (*s)[id] = (*s)[id].after(at, free); done {
		delete(*s, id)
	}
	maps.DeleteFunc(*s, func(_ string, old Setback) bool { return at-old.Until > longestRest })
}

func (s Setbacks) rests(id string, now time.Duration) bool { return now < s[id].Until }

// Spend counts some moves against the budget of an hour.
func (m *Memory) Spend(at time.Duration, moves int) {
	if m.Asked == nil {
		m.Asked = map[time.Duration]int{}
	}
	m.Asked[at] += moves
	maps.DeleteFunc(m.Asked, func(then time.Duration, _ int) bool { return at-then >= time.Hour })
}

func (m *Memory) spent(now time.Duration) (moves int) {
	for at, count := range m.Asked {
		if now-at < time.Hour {
			moves += count
		}
	}
	return moves
}

// Moved notes how a move ended. A VM that fails once tries another target before it rests.
func (m *Memory) Moved(vm, to string, at time.Duration, done bool) {
	m.VMs.note(vm, at, done, 1)
	m.Targets.note(to, at, done, 0)
}

// Switched notes how waking a host, or putting it to sleep, ended.
func (m *Memory) Switched(host string, on bool, at time.Duration, done bool) {
	if on {
		m.Waking.note(host, at, done, 0)
	} else {
		m.Sleep.note(host, at, done, 0)
	}
}

// Tried notes whether the cluster did a step that it was asked for.
func (m *Memory) Tried(at time.Duration, done bool) {
	if m.Streak = m.Streak.after(at, haltAfter-1); done {
		m.Streak = Setback{}
	}
}

// Halted reports whether so many steps have failed that hosts are only woken.
func (m *Memory) Halted(now time.Duration) bool { return now < m.Streak.Until }

// budget returns how many moves a round may plan.
func (c *Controller) budget(s *cluster.Snapshot) int {
	moves, hourly := c.options.MaxMoves, c.options.MovesPerHour
	if moves < 0 {
		moves = math.MaxInt
	}
	if hourly == ByFleet {
		hourly = max(len(s.VMs)/vmsPerMove, leastMovesPerHour)
	}
	if c.Memory.Halted(s.Time) {
		return 0
	} else if hourly > 0 {
		return min(moves, max(hourly-c.Memory.spent(s.Time), 0))
	}
	return moves
}

// restrain keeps a plan for a snapshot from what would only fail again. It replaces the slices that it changes.
func (m *Memory) restrain(s *cluster.Snapshot) {
	if len(m.VMs)+len(m.Targets)+len(m.Waking)+len(m.Sleep) == 0 && !m.Halted(s.Time) {
		return
	}
	s.Hosts, s.Rules = slices.Clone(s.Hosts), slices.Clone(s.Rules)
	s.VMs = fixing(s.VMs, "its last moves failed", func(vm *cluster.VM) bool { return m.VMs.rests(vm.ID, s.Time) })
	for i := range s.Hosts {
		h := &s.Hosts[i]
		h.KeepOn = h.KeepOn || m.Sleep.rests(h.ID, s.Time) || m.Halted(s.Time)
		if h.State == cluster.Off && m.Waking.rests(h.ID, s.Time) {
			h.State, h.Fenced = cluster.Unknown, true
		}
		if !m.Targets.rests(h.ID, s.Time) || len(s.Hosts) == 1 {
			continue
		}
		// As a preference, it sends VMs elsewhere if it can, and does not hinder a restart.
		avoid := cluster.Rule{Kind: cluster.Pin, Prefer: true, Name: "a move to " + h.ID + " failed"}
		for other := range s.Hosts {
			if other != i {
				avoid.Hosts = append(avoid.Hosts, other)
			}
		}
		for vm := range s.VMs {
			if s.VMs[vm].Host != i && !slices.ContainsFunc(s.Moving, func(m cluster.Move) bool { return m.VM == vm }) {
				avoid.VMs = append(avoid.VMs, vm)
			}
		}
		s.Rules = append(s.Rules, avoid)
	}
}
