package workload

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Forever is when a level of use that never changes ends.
const Forever = time.Duration(math.MaxInt64)

// Utilisation is a task's use of one resource as a step function of the time
// since it started. Steps keep the simulator exact between events.
type Utilisation interface {
	// At returns the share in use, from 0 to 1, and the time since the start at
	// which it next changes. The seed differs by run, task and resource.
	At(elapsed time.Duration, seed uint64) (share float64, until time.Duration)
	// Validate reports settings that At cannot work with.
	Validate() error
}

var (
	errShare = errors.New("a level of use must be from 0 to 100%")
	errStep  = errors.New("a step of use must last at least 1ms")
)

func validateSteps(step time.Duration, shares ...float64) error {
	if slices.ContainsFunc(shares, func(share float64) bool { return !(share >= 0 && share <= 1) }) {
		return errShare
	}
	if step < time.Millisecond {
		return errStep
	}
	return nil
}

// stepEnd returns the end of step i, or Forever if that is beyond the clock.
func stepEnd(i, step time.Duration) time.Duration {
	if i >= Forever/step-1 {
		return Forever
	}
	return (i + 1) * step
}

// Constant is the same share throughout.
type Constant float64

// Full uses all of the resource throughout.
const Full = Constant(1)

// At implements [Utilisation].
func (c Constant) At(time.Duration, uint64) (float64, time.Duration) { return float64(c), Forever }

// Validate implements [Utilisation].
func (c Constant) Validate() error { return validateSteps(Forever, float64(c)) }

// Ramp goes from one share to another in a hundred equal steps, and stays there.
// Each step holds the mean of the straight line, so the area under both is the same.
type Ramp struct {
	From, To float64
	Over     time.Duration
}

const rampSteps = 100

// At implements [Utilisation].
func (r Ramp) At(elapsed time.Duration, _ uint64) (float64, time.Duration) {
	step := r.Over / rampSteps
	i := elapsed / step
	if i >= rampSteps {
		return r.To, Forever
	}
	return r.From + (r.To-r.From)*(float64(i)+0.5)/rampSteps, stepEnd(i, step)
}

// Validate implements [Utilisation].
func (r Ramp) Validate() error { return validateSteps(r.Over/rampSteps, r.From, r.To) }

// Random draws a new share, uniformly between Low and High, at a fixed period.
type Random struct {
	Low, High float64
	Every     time.Duration
}

// At implements [Utilisation].
func (r Random) At(elapsed time.Duration, seed uint64) (float64, time.Duration) {
	if r.Low == r.High {
		return r.Low, Forever
	}
	i := elapsed / r.Every
	// Multiplying by an odd constant keeps neighbouring steps' streams apart.
	draw := rand.NewPCG(seed, uint64(i+1)*0x9e3779b97f4a7c15).Uint64()
	return r.Low + (r.High-r.Low)*float64(draw>>11)/(1<<53), stepEnd(i, r.Every)
}

// Validate implements [Utilisation].
func (r Random) Validate() error {
	if r.Low > r.High {
		return errors.New("the low level of use is above the high one")
	}
	return validateSteps(r.Every, r.Low, r.High)
}

// Trace follows recorded shares at a fixed period. The last one holds.
type Trace struct {
	Shares []float64
	Every  time.Duration
}

// At implements [Utilisation].
func (t Trace) At(elapsed time.Duration, _ uint64) (float64, time.Duration) {
	i, last := elapsed/t.Every, len(t.Shares)-1
	if i >= time.Duration(last) {
		return t.Shares[last], Forever
	}
	return t.Shares[i], stepEnd(i, t.Every)
}

// Validate implements [Utilisation].
func (t Trace) Validate() error {
	if len(t.Shares) == 0 {
		return errors.New("a trace of use needs at least one level")
	}
	return validateSteps(t.Every, t.Shares...)
}
