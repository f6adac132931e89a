package place

import (
	"context"

	"github.com/tonnage/tonnage/cluster"
)

// Asking is a policy that asks a function for the host of each request, in order of start.
// It gives up at the first error. Without a [Problem.Fleet], the fleet shown is also a [Gauge].
type Asking func(p *Problem, f Fleet, request int) (host int, err error)

// Place implements [Policy].
func (ask Asking) Place(ctx context.Context, p *Problem, options Options) (Answer, error) {
	var failure error
	answer, err := greedy{choose: func(p *Problem, f Fleet, request int, _ float64) (host int) {
		if c, ok := f.(*calendar); ok {
			c.advance(p.Requests[request].Start)
		}
		if failure == nil {
			host, failure = ask(p, f, request)
		}
		if failure != nil {
			return cluster.NoHost
		}
		return host
	}}.Place(ctx, p, options)
	if failure != nil {
		return Answer{}, failure
	}
	return answer, err
}
