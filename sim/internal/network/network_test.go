package network

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/kernel"
)

// fill is progressive filling: all rates rise together, and those on a link that fills stop.
func fill(flows []*Flow, links []*Link) map[*Flow]float64 {
	rates := map[*Flow]float64{}
	for len(rates) < len(flows) {
		level, stopped := math.Inf(1), []*Flow(nil)
		for _, f := range flows {
			if _, done := rates[f]; !done && f.Limit > 0 && f.Limit < level {
				level, stopped = f.Limit, []*Flow{f}
			}
		}
		for _, l := range links {
			left, rising := l.Capacity, []*Flow(nil)
			for _, f := range flows {
				if rate, done := rates[f]; slices.Contains(f.path, l) && done {
					left -= rate
				} else if slices.Contains(f.path, l) {
					rising = append(rising, f)
				}
			}
			if len(rising) > 0 && left/float64(len(rising)) < level {
				level, stopped = left/float64(len(rising)), rising
			}
		}
		for _, f := range stopped {
			rates[f] = level
		}
	}
	return rates
}

// Few sizes of link make many ties, which is where levels could go wrong.
func TestRatesAgreeWithProgressiveFilling(t *testing.T) {
	for seed := range uint64(150) {
		random, k := rand.New(rand.NewPCG(seed, 18)), new(kernel.Kernel)
		n, links := New(k, 0, 2, math.MaxInt64/2), make([]*Link, 2+random.IntN(10))
		for i := range links {
			links[i] = NewLink([]float64{60, 100, 100, 300}[random.IntN(4)])
		}
		var running []*Flow
		finished := 0
		for range 40 {
			f := &Flow{Limit: []float64{0, 0, 0, 25}[random.IntN(4)]}
			f.Done = func() {
				running, finished = slices.DeleteFunc(running, func(other *Flow) bool { return other == f }), finished+1
			}
			var path []*Link
			for _, i := range random.Perm(len(links))[:1+random.IntN(min(len(links), 4))] {
				path = append(path, links[i])
			}
			k.Set(&kernel.Timer{Priority: 1, Fire: func() {
				running = append(running, f)
				n.Start(f, path, float64(100*random.IntN(6)))
			}}, time.Duration(random.IntN(30))*time.Second)
		}
		for k.Step() {
			if at, _, more := k.Next(); more && at == k.Now() {
				continue
			}
			for f, want := range fill(running, links) {
				if math.Abs(f.rate-want) > 1e-7 {
					t.Fatalf("seed %d, at %v: a rate of %v, want %v", seed, k.Now(), f.rate, want)
				}
			}
		}
		if finished != 40 {
			t.Fatalf("seed %d: %d flows finished", seed, finished)
		}
	}
}
