package sweep

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"
)

// Estimate is the mean of N replicates.
type Estimate struct {
	N    int     `json:"n"`
	Mean float64 `json:"mean"`
	// Margin is half the width of the 95 % Student interval, and nil if the values are all the same.
	Margin *float64 `json:"margin"`
	// P is that of a two-sided paired t-test, for a difference with a margin. Holm is P corrected
	// for all of the sweep's tests of the same figure.
	P    *float64 `json:"p,omitempty"`
	Holm *float64 `json:"p_holm,omitempty"`
}

// estimate uses Welford's recurrence, under which equal values have exactly their
// own mean and no spread.
func estimate(sample []float64) Estimate {
	e, squares := Estimate{N: len(sample)}, 0.0
	for i, x := range sample {
		step := x - e.Mean
		e.Mean += step / float64(i+1)
		squares += float64(step * (x - e.Mean)) // the conversion bars a fused multiply-add
	}
	if n := float64(e.N); squares > 0 {
		e.Margin = new(student95(n-1) * math.Sqrt(squares/(n-1)/n))
	}
	return e
}

var quantiles sync.Map // from degrees of freedom; each takes a search to find

func student95(freedom float64) float64 {
	t, ok := quantiles.Load(freedom)
	if !ok {
		t = distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)
		quantiles.Store(freedom, t)
	}
	return t.(float64)
}

// test asks of each difference in a figure whether its mean is 0. They are one family.
func test(differences []Group, figure string) {
	var family []*float64
	for _, g := range differences {
		if e := g.Estimates[figure]; e.Margin != nil {
			freedom := float64(e.N - 1)
			p := 2 * distuv.StudentsT{Sigma: 1, Nu: freedom}.CDF(-math.Abs(e.Mean)*student95(freedom) / *e.Margin)
			e.P, e.Holm = new(p), new(p)
			g.Estimates[figure], family = e, append(family, e.Holm)
		}
	}
	holm(family)
}

// holm corrects p values in place, by Holm's step-down method.
func holm(family []*float64) {
	slices.SortStableFunc(family, func(a, b *float64) int { return cmp.Compare(*a, *b) })
	least := 0.0
	for rank, p := range family {
		least = max(least, min(1, *p*float64(len(family)-rank)))
		*p = least
	}
}
