package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/state"
)

// Remember adds to a source's snapshots what [Run] noted in a state folder: when
// each VM last moved, and that a host which it put to sleep is Off, with its last
// known size, and not Unknown. A sleeper that is seen awake again is forgotten.
func Remember(source driver.Source, folder string) driver.Source {
	return remembering{source, driver.ClockOf(source), state.Folder(folder)}
}

type remembering struct {
	driver.Source
	clock  driver.Clock
	folder state.Folder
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
	for i := range s.VMs {
		if at, moved := memory.Moved[s.VMs[i].ID]; moved {
			s.VMs[i].MovedAt = max(s.VMs[i].MovedAt, min(time.Duration(at.UnixNano()), s.Time))
		}
	}
	for i := range s.Hosts {
		if sleeper, asleep := memory.Asleep[s.Hosts[i].ID]; asleep {
			if err := r.recall(s, i, sleeper); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (r remembering) recall(s *cluster.Snapshot, host int, sleeper state.Sleeper) error {
	h := &s.Hosts[host]
	occupied := slices.ContainsFunc(s.VMs, func(vm cluster.VM) bool { return vm.Host == host })
	silent := h.State == cluster.Unknown && !h.Fenced || h.State == cluster.Off
	switch {
	case silent && !occupied:
		if h.State == cluster.Unknown {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s is taken to be off, since tonnage put it to sleep at %s", h.ID, sleeper.Since.Format(time.RFC3339)))
		}
		h.State, h.Size, h.Speed, h.Reserved = cluster.Off, sleeper.Size, sleeper.Speed, sleeper.Reserved
		if sleeper.Down {
			return nil
		}
	case !occupied && !sleeper.Down && r.clock.Now().Sub(sleeper.Since) < powerTimeout:
		h.State = cluster.ShuttingDown
		return nil
	}
	return r.folder.Update(func(m state.Memory) {
		if !m.Asleep[h.ID].Since.Equal(sleeper.Since) {
			return
		}
		delete(m.Asleep, h.ID)
		if sleeper.Down = true; h.State == cluster.Off {
			m.Asleep[h.ID] = sleeper
		}
	})
}
