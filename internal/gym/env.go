package gym

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math/rand/v2"

	"github.com/tonnage/tonnage/internal/fault"
)

var errAbandoned = errors.New("the episode was abandoned")

// An env plays a game's episodes a step at a time. Each runs as a coroutine, which pauses wherever its policy is asked.
type env struct {
	game *Game
	// seeds gives the seed of each episode after one whose seed was given.
	seeds rand.PCG
	episode
	// view is nil once the episode is over.
	view   *view
	next   func() (*view, bool)
	stop   func()
	action int
	paid   float64
	err    error
}

func (e *env) seedWith(ctx context.Context, seed uint64) error {
	e.seeds.Seed(seed, 0)
	return e.begin(ctx, seed)
}

// reset keeps seeds within an int64, as NumPy holds them.
func (e *env) reset(ctx context.Context) error { return e.begin(ctx, e.seeds.Uint64()>>1) }

func (e *env) begin(ctx context.Context, seed uint64) error {
	e.close()
	e.episode, e.paid, e.err = episode{seed: seed}, 0, nil
	e.next, e.stop = iter.Pull(func(yield func(*view) bool) {
		e.choose = func(v *view) (int, error) {
			if !yield(v) {
				return 0, errAbandoned
			}
			return e.action, nil
		}
		e.err = e.game.play(ctx, &e.episode)
	})
	if e.view, _ = e.next(); e.view == nil {
		return cmp.Or(e.err, fault.Inputf("the episode with the seed %d ends before the agent has anything to decide", seed))
	}
	return nil
}

func (e *env) step(action int) (reward float64, err error) {
	e.action = action
	e.view, _ = e.next()
	reward, e.paid = e.paid-e.cost, e.cost
	return reward, e.err
}

func (e *env) close() {
	if e.stop != nil {
		e.stop()
	}
}
