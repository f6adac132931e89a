package driver

import (
	"context"
	"errors"
	"time"
)

// Clock is a cluster's time. Whatever waits for a cluster waits on its clock, so that a
// simulated day passes in seconds.
type Clock interface {
	Now() time.Time
	// Sleep waits, and returns an error if ctx or the cluster's time ends first.
	Sleep(ctx context.Context, d time.Duration) error
	// Busy counts the goroutines that use the clock, from 1 at first: add 1 for one that starts,
	// and -1 for one that ends or waits for another. Simulated time passes only while all sleep.
	Busy(change int)
}

// ErrEnded is the error of a [Clock] whose simulation is over.
var ErrEnded = errors.New("the simulation has ended")

// ClockOf returns the result of a source's method Clock, and the wall's clock if it has none.
func ClockOf(s Source) Clock {
	if own, ok := s.(interface{ Clock() Clock }); ok {
		return own.Clock()
	}
	return wall{}
}

type wall struct{}

func (wall) Now() time.Time { return time.Now() }

func (wall) Busy(int) {}

func (wall) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
