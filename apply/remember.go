package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/state"
)

// Remember adds to a source's snapshots what [Run] noted in a state folder: when each VM last
// moved, the moves that were asked for and not seen to end, the hosts that are drained or
// cordoned, and that a host which it put to sleep is Off, with its last known size, and not
// Unknown. A sleeper that is seen awake again is forgotten.
func Remember(source driver.Source, folder string) driver.Source {
	return remembering{Source: source, clock: driver.ClockOf(source), folder: state.Folder(folder)}
}

type remembering struct {
	driver.Source
	clock  driver.Clock
	folder state.Folder
	// acts allows calling off what an earlier run left behind.
	acts bool
	// follows, if set, reports whether the caller is itself following a VM's move.
	follows func(vm string) bool
}

func (r remembering) Snapshot(ctx context.Context, history time.Duration) (*cluster.Snapshot, error) {
	// Read first, lest a host be taken as woken that fell asleep during the snapshot.
	memory, err := r.folder.Memory()
	if err != nil {
		return nil, err
	}
	s, err := r.Source.Snapshot(ctx, history)
	if err != nil {
		return nil, err
	}
	listsVMs := map[int]bool{}
	for i := range s.VMs {
		listsVMs[s.VMs[i].Host] = true
		if at, moved := memory.Moved[s.VMs[i].ID]; moved {
			s.VMs[i].MovedAt = max(s.VMs[i].MovedAt, min(time.Duration(at.UnixNano()), s.Time))
		}
	}
	for i := range s.Hosts {
		h := &s.Hosts[i]
		if cordon, cordoned := memory.Cordoned[h.ID]; cordoned {
			h.Cordoned, h.Maintenance = true, h.Maintenance || cordon.Drain
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s has taken no VMs since %s; tonnage uncordon lifts that", h.ID, cordon.Since.Format(time.RFC3339)))
		}
		if sleeper, asleep := memory.Asleep[h.ID]; asleep {
			if err := r.recall(s, i, listsVMs[i], sleeper); err != nil {
				return nil, err
			}
		}
	}
	s = s.WithStopped(func(vm cluster.StoppedVM) bool { return memory.Moving[vm.ID].From == s.Hosts[vm.Host].ID })
	for _, vm := range slices.Sorted(maps.Keys(memory.Moving)) {
		if r.follows == nil || !r.follows(vm) {
			if err := r.holdRoom(ctx, s, vm, memory.Moving[vm]); err != nil {
				return nil, err
			}
		}
	}
	s.SetStoppedAside()
	return s, nil
}

// forget ends a move. If every run has given it up, the audit log is told what was found.
func (r remembering) forget(vm string, f state.Flight, landed bool) error {
	abandoned := false
	err := r.folder.Update(func(m *state.Memory) {
		if m.Moving[vm].Until.Equal(f.Until) {
			abandoned = m.Moving[vm].Abandoned
			delete(m.Moving, vm)
		}
	})
	if err != nil || !abandoned {
		return err
	}
	step := Step{Action: Move, VM: vm, From: f.From, Host: f.To}
	e := audit.Entry{
		Time: r.clock.Now(), Actor: audit.Actor{Who: audit.Tonnage, Via: "snapshot"}, Action: string(Move), What: step.String(), VM: vm, From: f.From, Host: f.To,
		Why: "a run began it, and had not seen it end",
	}
	if !landed {
		e.Outcome, e.Cause = audit.Failed, "the VM is not on its target"
	}
	return audit.Add(string(r.folder), e)
}

// holdRoom shows a move that may yet land as under way, and forgets one that cannot.
func (r remembering) holdRoom(ctx context.Context, s *cluster.Snapshot, id string, f state.Flight) error {
	v := newView(s)
	vm, runs := v.vms[id]
	to, exists := v.hosts[f.To]
	rests := slices.ContainsFunc(s.Stopped, func(other cluster.StoppedVM) bool { return other.ID == id && other.Terms != nil && other.Host == to })
	flying := exists && !rests && (!runs || v.place(id) == f.From)
	if flying && r.clock.Now().After(f.Until) {
		c, canLocate := r.Source.(driver.Cluster)
		if !canLocate {
			return nil
		}
		at, err := c.Locate(ctx, id)
		if flying = at.Moving || err != nil && runs; !flying && !r.acts {
			return nil
		}
		// The cluster may still have the request in a queue that it does not show.
		if canceller, ok := c.(driver.Canceller); ok && !flying {
			_ = canceller.CancelMove(ctx, id) // It fails if there is none.
		}
	}
	switch {
	case !flying:
		return r.forget(id, f, rests || v.place(id) == f.To)
	case !runs:
		s.Hosts[to].UnknownLoad = id + " may be on its way there"
	case !slices.ContainsFunc(s.Moving, func(m cluster.Move) bool { return m.VM == vm }):
		s.Moving = append(s.Moving, cluster.Move{VM: vm, From: v.hosts[f.From], To: to, Reason: "an earlier run asked for it"})
	}
	return nil
}
