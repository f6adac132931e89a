package libvirt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/driver"
)

// CanMove reads both hosts again, and returns what stands against a move.
func (c *Cluster) CanMove(ctx context.Context, vm, from, to string) error {
	source, errFrom := c.daemon(from)
	target, errTo := c.daemon(to)
	if err := errors.Join(errFrom, errTo); err != nil {
		return err
	}
	pair := &Cluster{daemons: []*daemon{source, target}, tunnelled: c.tunnelled, trustedNetwork: c.trustedNetwork, sharedPaths: c.sharedPaths}
	n, err := pair.read(ctx, 0)
	if err != nil {
		return err
	} else if n.failures[0] != nil {
		return fmt.Errorf("libvirt on %s: %w", from, n.failures[0])
	}
	i := slices.IndexFunc(n.surveys[0].guests, func(g *guest) bool { return g.Name == vm })
	if i < 0 {
		return fmt.Errorf("%s does not run on %s: %w", vm, from, driver.ErrMissing)
	}
	g := n.surveys[0].guests[i]
	d := n.demandsOf(g)
	if d.fixed != "" {
		return fmt.Errorf("%s cannot migrate: %s", vm, d.fixed)
	}
	toRun, toMigrate := n.missingOn(1, g, d.needs)
	if missing := slices.Concat(toRun, toMigrate); len(missing) > 0 {
		return fmt.Errorf("%s cannot go to %s: it %s", vm, to, needing(missing))
	}
	return nil
}
