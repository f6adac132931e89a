package simulated

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"time"

	"github.com/tonnage/tonnage/driver"
)

// sleeper is a goroutine that waits for a time.
type sleeper struct {
	until time.Duration
	woken chan error
}

// Clock returns the simulation's clock.
func (c *Cluster) Clock() driver.Clock { return c }

// Now implements [driver.Clock].
func (c *Cluster) Now() time.Time {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return time.Unix(0, int64(c.run.Now())).UTC()
}

// Pace keeps the clock from running more than some times faster than the wall's. Zero lifts the limit.
func (c *Cluster) Pace(speed float64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.speed = speed
}

// Sleep implements [driver.Clock]. Without [Cluster.Pace], it takes no longer than simulating the time does.
func (c *Cluster) Sleep(ctx context.Context, d time.Duration) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.mutex.Lock()
	s := &sleeper{c.run.Now() + max(d, 0), make(chan error, 1)}
	c.sleepers = slices.Insert(c.sleepers, sort.Search(len(c.sleepers), func(i int) bool { return c.sleepers[i].until > s.until }), s)
	c.mutex.Unlock()
	c.Busy(-1)
	return <-s.woken
}

// Busy implements [driver.Clock].
func (c *Cluster) Busy(change int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.busy += change; c.busy > 0 || len(c.sleepers) == 0 {
		return
	}
	first := c.sleepers[0]
	c.sleepers, c.busy = c.sleepers[1:], 1
	if c.speed > 0 {
		wait := time.Duration(float64(first.until-c.run.Now()) / c.speed)
		c.mutex.Unlock()
		time.Sleep(wait)
		c.mutex.Lock()
	}
	if c.run.RunUntil(first.until) {
		first.woken <- nil
	} else {
		first.woken <- cmp.Or(c.run.Err(), driver.ErrEnded)
	}
}
