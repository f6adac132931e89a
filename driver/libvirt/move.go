package libvirt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/tonnage/tonnage/driver"
)

var _ driver.Cluster = (*Cluster)(nil)

// Move migrates a VM live, and returns when that has ended. The source daemon drives
// the move, so it goes on if this process dies. Afterwards the VM is defined on the
// target and not on the source.
func (c *Cluster) Move(ctx context.Context, vm, from, to string) error {
	source, errFrom := c.daemon(from)
	target, errTo := c.daemon(to)
	if err := errors.Join(errFrom, errTo); err != nil {
		return err
	}
	if !c.markAsked(vm, true) {
		return fmt.Errorf("%s is already moving", vm)
	}
	defer c.markAsked(vm, false)

	flags := virt.MigrateLive | virt.MigratePeer2peer | virt.MigratePersistDest | virt.MigrateUndefineSource
	if c.tunnelled {
		flags |= virt.MigrateTunnelled
	}
	var params []virt.TypedParam
	if target.migrateURI != "" {
		params = append(params, virt.TypedParam{Field: virt.MigrateParamURI, Value: *virt.NewTypedParamValueString(target.migrateURI)})
	}
	_, err := ask(ctx, source, func(conn *virt.Libvirt) ([]byte, error) {
		domain, err := conn.DomainLookupByName(vm)
		if err != nil {
			return nil, err
		}
		return conn.DomainMigratePerform3Params(domain, virt.OptString{target.peer.String()}, params, nil, flags)
	})
	if err != nil {
		return fmt.Errorf("libvirt on %s: %w", from, err)
	}
	return nil
}

func (c *Cluster) daemon(id string) (*daemon, error) {
	i := slices.IndexFunc(c.daemons, func(d *daemon) bool { return d.id == id })
	if i < 0 {
		return nil, fmt.Errorf("there is no libvirt host %q", id)
	}
	return c.daemons[i], nil
}

// markAsked reports whether the mark changed.
func (c *Cluster) markAsked(vm string, asked bool) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	was := c.asked[vm]
	if asked {
		c.asked[vm] = true
	} else {
		delete(c.asked, vm)
	}
	return was != asked
}

// presence is how a host holds a VM.
type presence uint8

const (
	absent presence = iota // or shut off
	settled
	leaving
	arriving
)

func presenceOf(conn *virt.Libvirt, domain virt.Domain) (presence, error) {
	kind, params, err := conn.DomainGetJobStats(domain, 0)
	operation := virt.DomainJobOperation(numbers(params)[virt.DomainJobOperationStr])
	switch {
	case refusedWith(err, virt.ErrNoDomain, virt.ErrOperationInvalid):
		return absent, nil
	case refusedWith(err, virt.ErrOperationUnsupported):
		// QEMU's driver gives a move's figures only on its source.
		return arriving, nil
	case err != nil:
		return absent, err
	case virt.DomainJobType(kind) == virt.DomainJobNone:
		return settled, nil
	case operation == virt.DomainJobOperationStrMigrationOut:
		return leaving, nil
	case operation == virt.DomainJobOperationStrMigrationIn:
		return arriving, nil
	}
	return settled, nil
}

// Locate asks every host for a VM. One that is moving is on its source until the move
// ends, and one that is shut off is on no host.
func (c *Cluster) Locate(ctx context.Context, vm string) (driver.Location, error) {
	location, err := c.locateOnce(ctx, vm)
	if err != nil && ctx.Err() == nil {
		// Hosts answer at different instants, so a VM that just moved can be seen twice or never.
		return c.locateOnce(ctx, vm)
	}
	return location, err
}

func (c *Cluster) locateOnce(ctx context.Context, vm string) (driver.Location, error) {
	c.mutex.Lock()
	location := driver.Location{Moving: c.asked[vm]}
	c.mutex.Unlock()
	limited, cancel := within(ctx, locateTimeout)
	defer cancel()
	seen, failures := make([]presence, len(c.daemons)), make([]error, len(c.daemons))
	c.onEach(func(i int, d *daemon) {
		seen[i], failures[i] = ask(limited, d, func(conn *virt.Libvirt) (presence, error) {
			domain, err := conn.DomainLookupByName(vm)
			if virt.IsNotFound(err) {
				return absent, nil
			} else if err != nil {
				return absent, err
			}
			return presenceOf(conn, domain)
		})
	})
	if err := ctx.Err(); err != nil {
		return driver.Location{}, err
	}
	location.Moving = location.Moving || slices.Contains(seen, leaving) || slices.Contains(seen, arriving)
	if i := slices.Index(seen, leaving); i >= 0 {
		location.Host = c.daemons[i].id
		return location, nil
	}
	for i, d := range c.daemons {
		if seen[i] != settled {
			continue
		}
		if location.Host != "" {
			return driver.Location{}, fmt.Errorf("a VM named %s runs on both %s and %s", vm, location.Host, d.id)
		}
		location.Host = d.id
	}
	if location == (driver.Location{}) && errors.Join(failures...) == nil {
		return location, fmt.Errorf("%s is shut off or gone: %w", vm, driver.ErrMissing)
	}
	return location, nil
}
