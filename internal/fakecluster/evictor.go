package fakecluster

import (
	"context"
	"maps"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

// Evictor is a [driver.Evictor] whose replacements keep their names, and start where they were planned to.
type Evictor struct {
	*Cluster
	// Closed holds the cordons. Read it only in Hook or between runs.
	Closed map[string]driver.Purpose
}

// Evicting makes a cluster one that evicts.
func Evicting(c *Cluster) *Evictor {
	c.Truth.Migration.Restart = true
	return &Evictor{c, map[string]driver.Purpose{}}
}

// Snapshot implements [driver.Source].
func (e *Evictor) Snapshot(ctx context.Context, history time.Duration) (*cluster.Snapshot, error) {
	s, err := e.Cluster.Snapshot(ctx, history)
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for i := range s.Hosts {
		h := &s.Hosts[i]
		if h.Maintenance = e.Closed[h.ID] == driver.Drained; e.Closed[h.ID] == driver.Freed {
			h.State = cluster.Off
		}
	}
	return s, err
}

// Move implements [driver.Cluster]. It returns when the replacement is ready.
func (e *Evictor) Move(ctx context.Context, id, from, to string) error {
	if err := e.Cluster.Move(ctx, id, from, to); err != nil {
		return err
	}
	return driver.ClockOf(nil).Sleep(ctx, Duration)
}

// Locate implements [driver.Cluster].
func (e *Evictor) Locate(ctx context.Context, id string) (driver.Location, error) {
	at, err := e.Cluster.Locate(ctx, id)
	at.As = id
	return at, err
}

// Cordon implements [driver.Evictor].
func (e *Evictor) Cordon(ctx context.Context, host string, why driver.Purpose) error {
	name := "cordon " + host + " " + string(why)
	if why == driver.Open {
		name = "uncordon " + host
	}
	return e.call(ctx, name, func() {
		e.Changes, e.Times = append(e.Changes, name), append(e.Times, time.Now())
		if e.Closed[host] = why; why == driver.Open {
			delete(e.Closed, host)
		}
	})
}

// Cordons implements [driver.Evictor].
func (e *Evictor) Cordons(ctx context.Context) (cordons map[string]driver.Purpose, err error) {
	err = e.call(ctx, "cordons", func() { cordons = maps.Clone(e.Closed) })
	return cordons, err
}
