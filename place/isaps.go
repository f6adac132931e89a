package place

import (
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

const (
	// defaultEta minds time and price alike.
	defaultEta = 0.5
	// scaleFloor keeps a preference, which is a reciprocal, finite.
	scaleFloor = 0.01
	// maxExposure keeps a load times the exponential finite.
	maxExposure = 600
)

// isaps is the improved satisfaction and priority scheduling of Liu, Jia and Pan.
type isaps struct {
	psi, mu  float64
	oneByOne bool
}

// rank adds the two terms. The paper prints a product, which would be zero at both
// ends of psi and contradicts its text.
func (s isaps) rank(p *Problem) []float64 {
	rank, priority := p.preferences(), p.prices()
	for i := range priority {
		priority[i] = priority[i] / float64(len(priority)) * s.mu
	}
	rescale(priority, 0)
	for i := range rank {
		rank[i] = -(float64(s.psi*rank[i]) + float64((1-s.psi)*priority[i]))
	}
	return rank
}

// choose takes the least load divided by usability, which is exp(-failure rate x time).
func (s isaps) choose(p *Problem, f Fleet, request int, load float64) int {
	duration := p.duration(request)
	score := func(h int) float64 {
		if rate := p.Hosts[h].FailureRate; rate > 0 {
			return (f.Load(h) + load) * math.Exp(min(rate*duration, maxExposure))
		}
		return f.Load(h) + load
	}
	if s.oneByOne {
		running := func(request, h int) bool { return f.Running(h) && f.Fits(request, h) }
		if h := least(p, running, request, score); h != cluster.NoHost {
			return h
		}
	}
	return least(p, f.Fits, request, score)
}

func (p *Problem) prices() []float64 {
	prices := p.loads()
	for i := range prices {
		if price := p.Requests[i].Price; price != nil {
			prices[i] = *price
		}
	}
	return prices
}

// preferences returns the paper's P for each request: 1 for the shortest and cheapest.
func (p *Problem) preferences() []float64 {
	times, prices, userEta := make([]float64, len(p.Requests)), p.prices(), map[string]float64{}
	for i := range slices.Backward(times) {
		times[i] = p.duration(i)
		if r := &p.Requests[i]; r.User != "" && r.Eta != nil {
			userEta[r.User] = *r.Eta
		}
	}
	rescale(times, scaleFloor)
	rescale(prices, scaleFloor)
	preferences := make([]float64, len(times))
	for i := range preferences {
		eta, known := userEta[p.Requests[i].User]
		if own := p.Requests[i].Eta; own != nil {
			eta = *own
		} else if !known {
			eta = defaultEta
		}
		preferences[i] = 1 / (float64(eta*times[i]) + float64((1-eta)*prices[i]))
	}
	rescale(preferences, 0)
	return preferences
}

// rescale maps values onto floor to 1. Values that are all equal become 1.
func rescale(values []float64, floor float64) {
	if len(values) == 0 {
		return
	}
	low, high := slices.Min(values), slices.Max(values)
	for i, v := range values {
		if values[i] = 1; high > low {
			values[i] = floor + float64((1-floor)*((v-low)/(high-low)))
		}
	}
}
