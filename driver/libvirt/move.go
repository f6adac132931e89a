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

// Move migrates a VM, and returns when that has ended. The source daemon drives
// the move, so it goes on if this process dies. A VM that was defined on the source is
// then defined on the target instead, with the same autostart setting.
func (c *Cluster) Move(ctx context.Context, vm, from, to string) error {
	target, err := c.daemon(to)
	if err != nil {
		return err
	}
	if !c.markAsked(vm, true) {
		return fmt.Errorf("%s is already moving", vm)
	}
	defer c.markAsked(vm, false)
	var w way
	if c.moves != (driver.Moves{}) {
		if w, err = c.examine(ctx, vm, from, to); err != nil {
			return err
		}
	}
	flags, private := c.routeFor(target, w)
	if !private {
		return fmt.Errorf("the move needs %s", encryptedPeer)
	}
	// The target may have a definition of the VM from earlier, whose setting would stay.
	startsThere, err := ask(ctx, target, func(conn *virt.Libvirt) (bool, error) { return startsItself(conn, vm) })
	if err != nil {
		return fmt.Errorf("libvirt on %s: %w", to, err)
	}
	if w.copies != nil {
		if err := c.makeVolumes(ctx, vm, from, target, w.copies); err != nil {
			return err
		}
	}
	err = c.onVM(ctx, from, vm, func(conn *virt.Libvirt, domain virt.Domain) error {
		keep, err := prepare(conn, domain, startsThere)
		if err != nil {
			return err
		}
		if err = migrate(conn, domain, target, w, flags|keep); err != nil {
			_ = redeemNote(conn, domain) // One that is left does no harm, and the next move takes it off.
		}
		return err
	})
	if err == nil {
		return c.FinishMove(ctx, vm, to)
	}
	if flags&virt.MigrateTLS != 0 {
		err = fmt.Errorf("%w (memory goes by QEMU's TLS, which needs its certificates, unless the site file says trusted_network)", err)
	}
	if w.copies != nil && ctx.Err() == nil {
		err = errors.Join(err, c.dropStaleCopy(ctx, vm, from))
	}
	return err
}

func migrate(conn *virt.Libvirt, domain virt.Domain, target *daemon, w way, flags virt.DomainMigrateFlags) error {
	// The note of an earlier move must not outlive what it tells of.
	if old, err := readCopyNote(conn, domain); err != nil {
		return err
	} else if w.copies == nil && old.Volumes != nil {
		if err := writeCopyNote(conn, domain, copyNote{}); err != nil {
			return err
		}
	}
	// An offline move of a VM that runs would take its definition from under it.
	if active, err := conn.DomainIsActive(domain); err != nil {
		return err
	} else if w.offline && active != 0 {
		return errors.New("it has just been started")
	}
	params := copyParams(target, w.copies)
	if target.migrateURI != "" {
		params = append(params, stringParam(virt.MigrateParamURI, target.migrateURI))
	}
	_, err := conn.DomainMigratePerform3Params(domain, virt.OptString{target.peer.String()}, params, nil, flags|virt.MigratePeer2peer)
	return err
}

func stringParam(field, value string) virt.TypedParam {
	return virt.TypedParam{Field: field, Value: *virt.NewTypedParamValueString(value)}
}

// FinishMove gives a VM that has arrived the autostart setting that it had on its source, and
// deletes there the disks that it has brought along.
func (c *Cluster) FinishMove(ctx context.Context, vm, to string) error {
	if err := c.onVM(ctx, to, vm, redeemNote); err != nil {
		return fmt.Errorf("%s has arrived, but its autostart setting may not have: %w", vm, err)
	}
	if err := c.dropStaleCopy(ctx, vm, to); err != nil {
		return fmt.Errorf("%s has arrived, but %w", vm, err)
	}
	return nil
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
	aborted := false
	err = c.onVM(ctx, at.Host, vm, func(conn *virt.Libvirt, domain virt.Domain) error {
		how, err := presenceOf(conn, domain)
		if aborted = how == leaving; !aborted {
			return err
		}
		return conn.DomainAbortJob(domain)
	})
	if err == nil && aborted && c.moves.CopyLocalDisks {
		_ = c.dropStaleCopy(ctx, vm, at.Host) // The VM may have arrived after all, and snapshots warn of what is left.
	}
	return err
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
	absent presence = iota
	shutOff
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
			how, err := presenceOf(conn, domain)
			if how == absent && err == nil && c.moves.MoveStopped {
				how = shutOff
			}
			return how, err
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
	if location != (driver.Location{}) {
		return location, nil
	}
	if i := slices.Index(seen, shutOff); i >= 0 && !slices.Contains(seen[i+1:], shutOff) {
		location.StoppedOn = c.daemons[i].id
	}
	if errors.Join(failures...) == nil {
		return location, fmt.Errorf("%s is shut off or gone: %w", vm, driver.ErrMissing)
	}
	return location, nil
}
