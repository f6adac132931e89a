package interrupt

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// The clock is synctest's, so no time is really measured.
func TestOnlyLateWorkIsLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		takes := func(d time.Duration) func() (int, error) {
			return func() (int, error) { time.Sleep(d); return 7, nil }
		}
		ctx, cancel := context.WithCancel(t.Context())
		late, release := WindDown(ctx)
		defer release()
		if got, err := Await(late, takes(time.Hour)); got != 7 || err != nil {
			t.Errorf("without an interruption: got %d, %v", got, err)
		}
		cancel()
		began := time.Now()
		if got, err := Await(ctx, takes(windDown/2)); got != 0 || !errors.Is(err, Err) {
			t.Errorf("work that ignores its context: got %d, %v", got, err)
		}
		if got, err := Await(late, takes(windDown/2)); got != 7 || err != nil {
			t.Errorf("work that winds down: got %d, %v", got, err)
		}
		if _, err := Await(late, takes(time.Hour)); !errors.Is(err, Err) || time.Since(began) >= time.Second {
			t.Errorf("work that does not wind down: got %v after %v", err, time.Since(began))
		}
		time.Sleep(time.Hour) // What was left behind must end by itself.
	})
}
