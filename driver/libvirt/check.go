package libvirt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// CanMove reads both hosts again, and returns what stands against a move.
func (c *Cluster) CanMove(ctx context.Context, vm, from, to string) error {
	_, err := c.examine(ctx, vm, from, to)
	return err
}

// way is how a move differs from a live migration on shared storage.
type way struct {
	offline bool
	copies  []localDisk
}

func (c *Cluster) examine(ctx context.Context, vm, from, to string) (way, error) {
	source, errFrom := c.daemon(from)
	target, errTo := c.daemon(to)
	if err := errors.Join(errFrom, errTo); err != nil {
		return way{}, err
	}
	pair := &Cluster{daemons: []*daemon{source, target}, tunnelled: c.tunnelled, trustedNetwork: c.trustedNetwork, sharedPaths: c.sharedPaths, moves: c.moves}
	n, err := pair.read(ctx, 0)
	if err != nil {
		return way{}, err
	} else if n.failures[0] != nil {
		return way{}, fmt.Errorf("libvirt on %s: %w", from, n.failures[0])
	}
	guests := n.surveys[0].guests
	if c.moves.MoveStopped {
		guests = slices.Concat(guests, n.surveys[0].resting)
	}
	i := slices.IndexFunc(guests, func(g *guest) bool { return g.Name == vm })
	if i < 0 {
		return way{}, fmt.Errorf("%s does not run on %s: %w", vm, from, driver.ErrMissing)
	}
	g := guests[i]
	d := n.demandsOf(g)
	if d.fixed != "" {
		return way{}, fmt.Errorf("%s cannot migrate: %s", vm, d.fixed)
	}
	toRun, toMigrate := n.missingOn(1, g, d)
	if missing := slices.Concat(toRun, toMigrate); len(missing) > 0 {
		return way{}, fmt.Errorf("%s cannot go to %s: it %s", vm, to, needing(missing))
	}
	if there := n.surveys[1]; there != nil {
		err = limit.Holds(to, there.room, roomFor(d.copies))
	}
	return way{g.stopped, d.copies}, err
}
