package admit

import (
	"context"
	"fmt"

	"github.com/tonnage/tonnage/admit/internal/relax"
	"github.com/tonnage/tonnage/cluster"
)

// Result is an answer that has passed the checker. Its Bound is always set.
type Result struct {
	Answer
	// Weight is what the accepted requests earn.
	Weight float64
	// Refusals explains each refused request, in the order of the requests.
	Refusals []Refusal
}

// Gap returns the share of the bound that the answer falls short of, from 0 to 1.
func (r Result) Gap() float64 {
	if r.Bound <= r.Weight {
		return 0
	}
	return (r.Bound - r.Weight) / r.Bound
}

// Solve validates the problem, runs the policy, checks its answer, bounds the best
// possible weight and explains each refusal. If ctx is cancelled, the result is that
// of the policy's best answer so far.
func Solve(ctx context.Context, p *Problem, policy Policy, options Options) (Result, error) {
	if err := p.Validate(); err != nil {
		return Result{}, err
	}
	if err := options.Validate(); err != nil {
		return Result{}, err
	}
	answer, err := policy.Admit(ctx, p, options)
	if err != nil {
		return Result{}, err
	}
	weight, err := p.checkSlots(answer.Slots)
	if err != nil {
		return Result{}, fmt.Errorf("the policy's answer fails the check: %w", err)
	}
	result := Result{Answer: answer, Weight: weight, Refusals: p.refusals(answer.Slots)}
	switch {
	case answer.Optimal || len(result.Refusals) == 0:
		result.Bound = weight
	case answer.Bound == 0:
		serving, _ := p.inService()
		pooled, _ := serving.pooled()
		result.Bound = relax.Bound(ctx, pooled.Hosts, pooled.Requests)
	}
	// The margins allow for sums taken in another order.
	if !(result.Bound >= weight*(1-1e-9)) {
		return Result{}, fmt.Errorf("the bound %g is below the accepted weight %g", result.Bound, weight)
	}
	if result.Optimal = result.Bound <= weight*(1+1e-12); result.Optimal {
		result.Bound = weight
	}
	return result, nil
}

// checkSlots returns the accepted weight, or the first rule that the slots break.
func (p *Problem) checkSlots(slots []cluster.Slot) (float64, error) {
	if len(slots) != len(p.Requests) {
		return 0, fmt.Errorf("it has %d slots for %d requests", len(slots), len(p.Requests))
	}
	weight, bookings := 0.0, make([]cluster.Booking, 0, len(slots))
	for i, slot := range slots {
		switch r := &p.Requests[i]; {
		case slot.Host == cluster.NoHost && r.Promised:
			return 0, fmt.Errorf("%s was promised and is refused", r.ID)
		case slot.Host == cluster.NoHost:
		case slot.Host < 0 || slot.Host >= len(p.Hosts):
			return 0, fmt.Errorf("%s is on a host that does not exist", r.ID)
		case r.Host != "" && p.Hosts[slot.Host].ID != r.Host:
			return 0, fmt.Errorf("%s was promised on %s and is on %s", r.ID, r.Host, p.Hosts[slot.Host].ID)
		case slot.Start < r.Start || slot.Start > r.Start+r.MaxDelay:
			return 0, fmt.Errorf("%s starts earlier or later than it may", r.ID)
		default:
			weight += r.Weight
			bookings = append(bookings, cluster.Booking{ID: r.ID, Size: r.Size, Needs: r.Needs, Slot: slot, Finish: slot.Start + r.Duration()})
		}
	}
	return weight, cluster.CheckBookings(p.Hosts, p.Overcommit, bookings)
}
