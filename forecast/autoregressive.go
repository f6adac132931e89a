package forecast

import "math"

const (
	// maxOrder is the most lags, each of which costs time at every sample of every VM.
	maxOrder = 8
	// samplesPerTerm keeps a young series from being given more terms than it can support.
	samplesPerTerm = 4
	// horizon is how many steps are worked out. A forecast further ahead repeats the last.
	horizon = 4096
)

// lags holds the latest values of a series, newest first.
type lags [maxOrder]float64

func (l *lags) push(value float64) {
	copy(l[1:], l[:maxOrder-1])
	l[0] = value
}

// autoregressive forecasts from the series' mean and a weighted sum of up to eight
// recent departures from it. Akaike's information criterion (AIC) chooses how many.
// Old samples are slowly forgotten. The model is fitted when it is first asked
// after a sample.
type autoregressive struct {
	// All values count from origin, the first sample, so that sums of squares keep their precision.
	origin float64
	// recent holds gaps as the forecasts that were made for them, and known is 0 for those and 1 for samples.
	recent, known lags
	// For each lag, the weighted sums over pairs of samples that far apart: of
	// their products, of both members, and of the weights.
	products, members, pairs [maxOrder + 1]float64
	samples, gap             int

	fitted bool
	fit    fit
}

// fit is the solution of the Yule-Walker equations.
type fit struct {
	mean, variance float64
	order          int
	terms          lags
}

// NewAutoregressive returns the model "ar", which needs no step. No two goroutines may use it at once.
func NewAutoregressive() Model { return new(autoregressive) }

// Observe takes the next sample. NaN marks a gap.
func (a *autoregressive) Observe(sample float64) {
	if missing(sample) {
		f := a.solve()
		a.recent.push(f.next(&a.recent, f.mean))
		a.known.push(0)
		a.gap++
		return
	}
	if a.samples == 0 {
		a.origin = sample
	}
	x := sample - a.origin
	a.pair(0, x, x, 1)
	for i := range maxOrder {
		a.pair(i+1, x, a.recent[i], a.known[i])
	}
	a.recent.push(x)
	a.known.push(1)
	a.samples++
	a.gap, a.fitted = 0, false
}

func (a *autoregressive) pair(lag int, x, y, weight float64) {
	a.products[lag] = forgetting*a.products[lag] + weight*x*y
	a.members[lag] = forgetting*a.members[lag] + weight*(x+y)
	a.pairs[lag] = forgetting*a.pairs[lag] + weight
}

// Forecast returns the sample that is a number of steps ahead, where 1 is the next.
func (a *autoregressive) Forecast(steps int) Estimate {
	f := a.solve()
	steps = min(max(steps, 1), horizon)
	path, mean := a.recent, 0.0
	for range steps {
		mean = f.next(&path, f.mean)
		path.push(mean)
	}
	// Each step since the latest sample adds a shock, whose echo fades as the terms say.
	echo, gain := lags{1}, 1.0
	for range min(steps+a.gap, horizon) - 1 {
		echo.push(f.next(&echo, 0))
		gain += echo[0] * echo[0]
	}
	return Estimate{Mean: a.origin + mean, Deviation: math.Sqrt(f.variance * gain), Samples: a.samples}
}

func (f *fit) next(path *lags, mean float64) float64 {
	next := mean
	for i, term := range f.terms[:f.order] {
		next += term * (path[i] - mean)
	}
	return next
}

func (a *autoregressive) solve() *fit {
	if a.fitted || a.samples == 0 {
		return &a.fit
	}
	weight := a.pairs[0]
	mean := a.members[0] / (2 * weight)
	var covariances [maxOrder + 1]float64
	// Fading each lag by the root of the weights makes these the covariances of one
	// tapered series, which always give a stable model.
	fade := 1 / weight
	for lag := range covariances {
		covariances[lag] = fade * (a.products[lag] - mean*a.members[lag] + mean*mean*a.pairs[lag])
		fade *= math.Sqrt(forgetting)
	}
	// The number of equally weighted samples that would tell as much.
	effective := weight * (1 + forgetting) / (2 - weight*(1-forgetting))
	a.fit = levinson(&covariances, effective, min(maxOrder, a.samples/samplesPerTerm))
	a.fit.mean, a.fitted = mean, true
	return &a.fit
}

// levinson fits each order up to a limit by the Levinson-Durbin recursion, and
// returns the one with the least AIC.
func levinson(covariances *[maxOrder + 1]float64, samples float64, limit int) fit {
	current := fit{variance: max(covariances[0], 0)}
	best := current
	// AIC is n ln(variance) + 2 order; comparing its exponential spares the logarithms.
	least, penalty, perTerm := best.variance, 1.0, math.Exp(2/samples)
	for order := 1; order <= limit; order++ {
		reflection := covariances[order]
		for i := range order - 1 {
			reflection -= current.terms[i] * covariances[order-1-i]
		}
		reflection /= current.variance
		if !(math.Abs(reflection) < 1) {
			break
		}
		before := current.terms
		for i := range order - 1 {
			current.terms[i] -= reflection * before[order-2-i]
		}
		current.terms[order-1], current.order = reflection, order
		current.variance *= 1 - reflection*reflection
		penalty *= perTerm
		if score := current.variance * penalty; score < least {
			best, least = current, score
		}
	}
	// The final prediction error allows for the mean and terms being estimates.
	if estimated := float64(best.order + 1); samples > estimated+0.5 {
		best.variance *= (samples + estimated) / (samples - estimated)
	}
	return best
}
