// Package simulated makes a scenario a cluster, the source sim:SCENARIO, so that anything
// that runs a real cluster can be tried on a simulated one. Its time starts at the Unix
// epoch, and passes only while its user sleeps on its clock.
package simulated

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

func init() {
	driver.Register(driver.Driver{
		Name: "sim", Schemes: []string{"sim"}, Form: "sim:SCENARIO", Summary: "a simulated cluster",
		Can: []driver.Capability{driver.Migrate, driver.Power, driver.History},
		Open: func(ctx context.Context, o driver.Options) (driver.Source, string, error) {
			_, path, _ := strings.Cut(o.Address, ":")
			s, err := scenario.Load(ctx, strings.TrimPrefix(path, "//"), scenario.Options{Seed: o.Seed})
			if err != nil {
				return nil, "", err
			}
			config, err := s.Config("")
			if err != nil {
				return nil, "", err
			}
			c, err := New(config)
			if err != nil {
				return nil, "", err
			}
			c.source, c.warnings, c.Options = o.Address, s.Warnings, s.Options()
			return c, o.Address, nil
		},
	})
}

// Cluster is a [driver.Cluster] and a [driver.Switch].
type Cluster struct {
	// Options is how the scenario would run its own controller.
	Options plan.Options

	source   string
	warnings []string

	mutex   sync.Mutex
	run     *sim.Manual
	started bool
	// busy counts the goroutines that are awake, and sleepers holds the others, soonest first.
	busy     int
	sleepers []*sleeper
	// speed, if set, is how many times faster than the wall's its clock may run.
	speed float64
}

// New returns the cluster of a simulation that has not begun.
func New(config sim.Config) (*Cluster, error) {
	run, err := sim.NewManual(config)
	if err != nil {
		return nil, err
	}
	return &Cluster{run: run, busy: 1}, nil
}

// Interval returns the time between the simulation's samples.
func (c *Cluster) Interval() time.Duration { return c.run.Interval() }

// Result returns what the run has cost so far.
func (c *Cluster) Result() sim.Result {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.run.Result()
}

// start lets a cluster that is used for the first time run until it has some history, or one sample.
func (c *Cluster) start(history time.Duration) {
	if c.started {
		return
	}
	at := max(history.Truncate(c.Interval()), c.Interval())
	if last, known := c.run.LastRound(); known {
		at = min(at, last)
	}
	c.started = true
	c.run.RunUntil(at)
}

// Snapshot implements [driver.Source]. The first one decides how far the simulation has run.
func (c *Cluster) Snapshot(_ context.Context, history time.Duration) (*cluster.Snapshot, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.start(history)
	s := c.run.Snapshot(max(int(history/c.Interval()), 1))
	s.Source, s.Warnings = c.source, slices.Clone(c.warnings)
	for i := range s.Hosts {
		// Like a real host, it falls silent as soon as it begins to shut down.
		if h := &s.Hosts[i]; h.State == cluster.ShuttingDown {
			h.State = cluster.Off
		}
	}
	return s, c.run.Err()
}

// Close implements [driver.Source].
func (*Cluster) Close() error { return nil }

// Move implements [driver.Cluster].
func (c *Cluster) Move(_ context.Context, vm, from, to string) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.run.Move(vm, from, to)
}

// Locate implements [driver.Cluster].
func (c *Cluster) Locate(_ context.Context, vm string) (at driver.Location, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if at.Host, at.Moving = c.run.Locate(vm); at.Host == "" {
		err = fmt.Errorf("%s: %w", vm, driver.ErrMissing)
	}
	return at, err
}

// CanSleep implements [driver.Switch].
func (*Cluster) CanSleep(context.Context, string) error { return nil }

// CanWake implements [driver.Switch].
func (*Cluster) CanWake(context.Context, string) error { return nil }

// PowerOff implements [driver.Switch].
func (c *Cluster) PowerOff(_ context.Context, host string) error { return c.power(host, false) }

// PowerOn implements [driver.Switch].
func (c *Cluster) PowerOn(_ context.Context, host string) error { return c.power(host, true) }

func (c *Cluster) power(host string, on bool) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.run.Switch(host, on)
}
