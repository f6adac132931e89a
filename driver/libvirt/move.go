package libvirt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/tonnage/tonnage/driver"
)

var (
	_ driver.Cluster    = (*Cluster)(nil)
	_ driver.Checker    = (*Cluster)(nil)
	_ driver.Canceller  = (*Cluster)(nil)
	_ driver.Finisher   = (*Cluster)(nil)
	_ driver.Identifier = (*Cluster)(nil)
)

// Move migrates a VM live, and returns when that has ended. The source daemon drives
// the move, so it goes on if this process dies. A VM that was defined on the source is
// then defined on the target instead, with the same autostart setting.
func (c *Cluster) Move(ctx context.Context, vm, from, to string) error {
	target, err := c.daemon(to)
	if err != nil {
		return err
	}
	flags, private := c.route(target)
	if !private {
		return fmt.Errorf("the move needs %s", encryptedPeer)
	}
	if !c.markAsked(vm, true) {
		return fmt.Errorf("%s is already moving", vm)
	}
	defer c.markAsked(vm, false)

	var params []virt.TypedParam
	if target.migrateURI != "" {
		params = append(params, virt.TypedParam{Field: virt.MigrateParamURI, Value: *virt.NewTypedParamValueString(target.migrateURI)})
	}
	// The target may have a definition of the VM from earlier, whose setting would stay.
	startsThere, err := ask(ctx, target, func(conn *virt.Libvirt) (bool, error) { return startsItself(conn, vm) })
	if err != nil {
		return fmt.Errorf("libvirt on %s: %w", to, err)
	}
	err = c.onVM(ctx, from, vm, func(conn *virt.Libvirt, domain virt.Domain) error {
		keep, err := prepare(conn, domain, startsThere)
		if err != nil {
			return err
		}
		_, err = conn.DomainMigratePerform3Params(domain, virt.OptString{target.peer.String()}, params, nil, flags|keep|virt.MigrateLive|virt.MigratePeer2peer)
		if err != nil {
			_ = redeemNote(conn, domain) // One that is left does no harm, and the next move takes it off.
		}
		return err
	})
	if err != nil && flags == virt.MigrateTLS {
		return fmt.Errorf("%w (memory goes by QEMU's TLS, which needs its certificates, unless the site file says trusted_network)", err)
	} else if err != nil {
		return err
	}
	return c.FinishMove(ctx, vm, to)
}

// prepare notes a VM's autostart setting, and returns the flags that keep it defined or transient.
func prepare(conn *virt.Libvirt, domain virt.Domain, startsThere bool) (virt.DomainMigrateFlags, error) {
	persistent, err := conn.DomainIsPersistent(domain)
	if err != nil || persistent == 0 {
		return 0, err
	}
	if err := redeemNote(conn, domain); err != nil {
		return 0, err
	}
	starts, err := startsItself(conn, domain.Name)
	if err == nil && starts != startsThere {
		err = writeNote(conn, domain, starts)
	}
	return virt.MigratePersistDest | virt.MigrateUndefineSource, err
}

// onVM does something to a VM on a host.
func (c *Cluster) onVM(ctx context.Context, host, vm string, do func(*virt.Libvirt, virt.Domain) error) error {
	d, err := c.daemon(host)
	if err != nil {
		return err
	}
	_, err = ask(ctx, d, func(conn *virt.Libvirt) (any, error) {
		domain, err := conn.DomainLookupByName(vm)
		if err != nil {
			return nil, err
		}
		return nil, do(conn, domain)
	})
	if err != nil {
		return fmt.Errorf("libvirt on %s: %w", host, err)
	}
	return nil
}

// CancelMove aborts a VM's migration, and no other job of it.
func (c *Cluster) CancelMove(ctx context.Context, vm string) error {
	at, err := c.Locate(ctx, vm)
	if err != nil || !at.Moving || at.Host == "" {
		return err
	}
	return c.onVM(ctx, at.Host, vm, func(conn *virt.Libvirt, domain virt.Domain) error {
		if how, err := presenceOf(conn, domain); how != leaving {
			return err
		}
		return conn.DomainAbortJob(domain)
	})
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
