package gym

import (
	"context"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/place"
)

// Requests is the game of `tonnage place --online` on a problem or, if most is above 0, on that many of its requests in a row.
func Requests(problem place.Problem, most int) Game {
	return Game{Rows: len(problem.Hosts), Columns: placeColumns, slow: true, play: func(ctx context.Context, e *episode) error {
		p, policy := problem, placer{choose: e.choose}
		first, count := stretch(e.seed, len(p.Requests), most)
		p.Online, p.Requests, e.about = true, p.Requests[first:first+count], map[string]any{"first": first, "count": count}
		result, err := place.Solve(ctx, &p, place.Asking(func(p *place.Problem, fleet place.Fleet, request int) (int, error) {
			host, err := policy.host(p, fleet, request)
			if host == cluster.NoHost {
				e.cost += 1 / float64(count)
			}
			return host, err
		}), place.Options{})
		figures := struct {
			place.Metrics
			Unplaced int      `json:"unplaced"`
			GPUs     *float64 `json:"gpu_allocated,omitempty"`
		}{Metrics: result.Metrics, Unplaced: len(result.Unplaced)}
		if result.GPUUse != nil {
			figures.GPUs = new(result.GPUUse.Allocated / result.GPUUse.Devices)
		}
		e.figures = figures
		return err
	}}
}
