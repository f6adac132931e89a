// Package interrupt bounds how long a caller waits for work once its context has ended.
//
// Go cannot stop a goroutine, so work that is late is left to finish by itself. It
// must therefore share no variable with its caller but what it returns.
package interrupt

import (
	"context"
	"errors"
	"time"
)

const (
	// moment lets a call that heeds its context tidy up, and is too short to notice.
	moment = 50 * time.Millisecond
	// windDown leaves a quarter of a second, of the one that Ctrl-C may take, to print and exit.
	windDown = 700 * time.Millisecond
)

// Err is the error of work that was cut short.
var Err = errors.New("interrupted")

// Await returns what work does. Once ctx has ended, work has a moment left to succeed,
// or else the error is [Err].
func Await[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := work()
		done <- outcome{value, err}
	}()
	late, release := after(ctx, moment)
	defer release()
	select {
	case o := <-done:
		if o.err == nil || ctx.Err() == nil {
			return o.value, o.err
		}
	case <-late.Done():
	}
	return *new(T), Err
}

// Do is [Await] for work without a result.
func Do(ctx context.Context, work func() error) error {
	_, err := Await(ctx, func() (struct{}, error) { return struct{}{}, work() })
	return err
}

// WindDown returns the context on which to await work that answers the end of ctx
// with its best result so far. It ends late enough for that.
func WindDown(ctx context.Context) (context.Context, context.CancelFunc) { return after(ctx, windDown) }

func after(ctx context.Context, delay time.Duration) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(delay, cancel) })
	return late, func() { stop(); cancel() }
}
