package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
)

// Manual is a simulation with no controller. As on a real cluster, its VMs move and its
// hosts sleep only when it is asked, a step at a time. It serves one goroutine.
type Manual struct {
	*Simulation
	byID map[string]*vm
}

// NewManual returns a simulation at time 0, before any event.
func NewManual(config Config) (*Manual, error) {
	s, err := build(config, true)
	if err != nil {
		return nil, err
	}
	m := &Manual{s, make(map[string]*vm, len(s.vms))}
	for i := range s.vms {
		m.byID[s.vms[i].spec.ID] = &s.vms[i]
	}
	return m, nil
}

// Interval returns the time between two samples of the VMs' use.
func (m *Manual) Interval() time.Duration { return m.config.Interval }

// LastRound returns the last time at which a sample is sure to be taken, if the run has a set end.
func (m *Manual) LastRound() (at time.Duration, known bool) {
	return max(m.rounds.knownEnd-1, 0).Truncate(m.config.Interval), m.config.Duration > 0 || m.seriesLeft > 0
}

// RunUntil handles every event up to and including a time. It returns false if the run ends first.
func (m *Manual) RunUntil(at time.Duration) bool {
	reached := false
	m.kernel.Set(&kernel.Timer{Priority: atPause, Fire: func() { reached = true }}, max(at, m.kernel.Now()))
	for !reached && m.Step() {
	}
	return !m.done
}

// Snapshot returns a copy of the cluster as it is now, with up to some samples of history.
func (m *Manual) Snapshot(samples int) *cluster.Snapshot {
	m.takeSnapshot(false)
	s := m.rounds.snapshot
	s.Hosts, s.VMs, s.Moving = slices.Clone(s.Hosts), slices.Clone(s.VMs), slices.Clone(s.Moving)
	s.Rules, s.Spares = slices.Clone(s.Rules), slices.Clone(s.Spares)
	last := func(series []float32) []float32 { return slices.Clone(series[max(len(series)-samples, 0):]) }
	for i := range s.VMs {
		h := &s.VMs[i].History
		h.CPU, h.Memory = last(h.CPU), last(h.Memory)
	}
	return &s
}

// Locate returns the host of a VM, which is empty if it has none, and whether it is moving.
func (m *Manual) Locate(id string) (host string, moving bool) {
	v := m.byID[id]
	if v == nil || v.life != present {
		return "", false
	}
	return m.hosts[m.ledger.Host(v.index)].spec.ID, v.move != nil
}

// Move begins a migration, or says why it cannot be made.
func (m *Manual) Move(id, from, to string) error {
	target := m.arrivals.hosts[to]
	if host, moving := m.Locate(id); host == "" || host != from || moving || from == to {
		return fmt.Errorf("%s is not at rest on %s, away from %s", id, from, to)
	} else if target == nil || target.state != cluster.On {
		return fmt.Errorf("%s is not on", to)
	}
	v := m.byID[id]
	if obstacle := m.ledger.Obstacle(v.index, target.index, cluster.Checked); obstacle != "" {
		return errors.New(obstacle)
	}
	m.beginMove(&move{vm: v, from: m.arrivals.hosts[from], to: target, reason: "asked for", planned: m.kernel.Now()})
	m.settle()
	return nil
}

// Switch wakes a host, or shuts down one that is empty.
func (m *Manual) Switch(id string, on bool) error {
	h := m.arrivals.hosts[id]
	switch {
	case h == nil || h.seenState() == cluster.Unknown:
		return fmt.Errorf("%s does not answer", id)
	case on:
		m.wake(h)
	case h.state != cluster.On || m.ledger.Held(h.index)+len(h.moves) > 0:
		return fmt.Errorf("%s is not on and empty", id)
	default:
		h.sleepWhenEmpty = true
		m.sleepIfEmpty(h)
	}
	m.settle()
	return nil
}
