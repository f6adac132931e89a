package site

import (
	"context"
	"errors"
	"slices"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/state"
)

// can reports whether the driver has a capability, or the site file adds it.
func (s *Site) can(c driver.Capability) bool {
	switches := func(k namedHostKeys) bool { return len(k.SleepCommand)+len(k.WakeCommand) > 0 || k.WakeOnLAN != nil }
	return slices.Contains(s.kind.Can, c) ||
		c == driver.History && s.prometheus != nil ||
		c == driver.Power && (switches(namedHostKeys{hostKeys: s.file.AllHosts}) || slices.ContainsFunc(s.file.Hosts, switches))
}

// Cluster returns the site as something that can carry plans out, or says why it is
// not. Power says that the plans switch hosts.
func (s *Site) Cluster(power bool) (driver.Cluster, error) {
	switch {
	case s.can(driver.Evict):
		return evicting{movable{s}}, nil
	case !s.can(driver.Migrate):
		return nil, fault.Inputf("the driver %s cannot migrate VMs, so this source can only be read", s.kind.Name)
	case power && !s.can(driver.Power):
		return nil, fault.Inputf("the driver %s cannot power hosts on or off: give them sleep_command, and wake_on_lan or wake_command, in the site file", s.kind.Name)
	}
	return movable{s}, nil
}

// movable is a site whose VMs are moved by its driver.
type movable struct{ *Site }

// Move implements [driver.Cluster].
func (m movable) Move(ctx context.Context, vm, from, to string) error {
	return m.driver.(driver.Cluster).Move(ctx, vm, from, to)
}

// Locate implements [driver.Cluster].
func (m movable) Locate(ctx context.Context, vm string) (driver.Location, error) {
	return m.driver.(driver.Cluster).Locate(ctx, vm)
}

// CanMove implements [driver.Checker].
func (m movable) CanMove(ctx context.Context, vm, from, to string) error {
	if own, ok := m.driver.(driver.Checker); ok {
		return own.CanMove(ctx, vm, from, to)
	}
	return nil
}

// CancelMove implements [driver.Canceller].
func (m movable) CancelMove(ctx context.Context, vm string) error {
	if own, ok := m.driver.(driver.Canceller); ok {
		return own.CancelMove(ctx, vm)
	}
	return errors.ErrUnsupported
}

// FinishMove implements [driver.Finisher].
func (m movable) FinishMove(ctx context.Context, vm, to string) error {
	if own, ok := m.driver.(driver.Finisher); ok {
		return own.FinishMove(ctx, vm, to)
	}
	return nil
}

// evicting is a site whose VMs are evicted by its driver.
type evicting struct{ movable }

// Cordon implements [driver.Evictor].
func (e evicting) Cordon(ctx context.Context, host string, why driver.Purpose) error {
	return e.driver.(driver.Evictor).Cordon(ctx, host, why)
}

// Cordons implements [driver.Evictor].
func (e evicting) Cordons(ctx context.Context) (map[string]driver.Purpose, error) {
	return e.driver.(driver.Evictor).Cordons(ctx)
}

// Folder returns the cluster's own state folder, which is the same by whatever address it is reached.
func (s *Site) Folder(ctx context.Context) (state.Folder, error) {
	own, ok := s.driver.(driver.Identifier)
	if !ok {
		return state.Default(s.Key)
	}
	return state.Find(s.Key, func() []string { return own.Identify(ctx) })
}
