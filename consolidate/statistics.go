package consolidate

import "math"

// sortSamples sorts up to historyLength values, none of them negative. Such floats
// order as their bits do, and a fixed network over integers has no branch to
// mispredict, which makes it several times faster than a general sort.
func sortSamples(samples []float64) {
	var bits [historyLength]uint64
	for i, x := range samples {
		bits[i] = math.Float64bits(math.Abs(x))
	}
	for _, pair := range networks[len(samples)] {
		x, y := bits[pair[0]], bits[pair[1]]
		bits[pair[0]], bits[pair[1]] = min(x, y), max(x, y)
	}
	for i := range samples {
		samples[i] = math.Float64frombits(bits[i])
	}
}

// networks holds the comparisons of Batcher's odd-even merge sort for each length.
var networks = func() (all [historyLength + 1][][2]uint8) {
	for n := range all {
		for run := 1; run < n; run *= 2 {
			for gap := run; gap > 0; gap /= 2 {
				for i := gap % run; i+gap < n; i++ {
					if (i-gap%run)/gap%2 == 0 && i/(2*run) == (i+gap)/(2*run) {
						all[n] = append(all[n], [2]uint8{uint8(i), uint8(i + gap)})
					}
				}
			}
		}
	}
	return all
}()

// quartileRange takes the quartiles at ranks (n+1)/4 and 3(n+1)/4, rounded half up.
func quartileRange(sorted []float64) float64 {
	n := len(sorted)
	return sorted[(3*(n+1)+2)/4-1] - sorted[(n+1+2)/4-1]
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// medianDeviation needs no second sort: deviations grow outwards from the middle.
func medianDeviation(sorted []float64) float64 {
	n, middle := len(sorted), median(sorted)
	below, above := n/2-1, n/2
	var previous, deviation float64
	for range n/2 + 1 {
		previous = deviation
		if above == n || (below >= 0 && middle-sorted[below] < sorted[above]-middle) {
			deviation = middle - sorted[below]
			below--
		} else {
			deviation = sorted[above] - middle
			above++
		}
	}
	if n%2 == 1 {
		return deviation
	}
	return (previous + deviation) / 2
}

// line gives MIPS by age, counted in samples before the newest.
type line struct{ now, slope float64 }

func (l line) at(age float64) float64 { return l.now + l.slope*age }

// trend holds the two sums that fix the least-squares line through the newest
// samples. A host's trend is the sum of those of its VMs.
type trend struct{ sum, tilt float64 }

const (
	meanAge = (trendSamples - 1) / 2.0
	// ageScatter is the sum of the squares of each age less meanAge.
	ageScatter = trendSamples * (trendSamples*trendSamples - 1) / 12.0
)

func trendOf(past *series) trend {
	var t trend
	for age, mips := range past[:trendSamples] {
		t.sum += mips
		t.tilt += (float64(age) - meanAge) * mips
	}
	return t
}

func (t trend) line() line {
	slope := t.tilt / ageScatter
	return line{t.sum/trendSamples - slope*meanAge, slope}
}

// robustPasses is enough to shed an outlier at either end, where it pulls hardest.
const robustPasses = 3

// robustLine refits a line by Cleveland's rule: each sample weighs the bisquare of
// its residual over six times the median residual.
func robustLine(past *series, fit line) line {
	const exactFit = 1e-6 // MIPS; smaller residuals are only rounding
	for range robustPasses {
		var residuals [trendSamples]float64
		for age := range residuals {
			residuals[age] = math.Abs(past[age] - fit.at(float64(age)))
		}
		sorted := residuals
		sortSamples(sorted[:])
		cutoff := 6 * median(sorted[:])
		if cutoff < exactFit {
			break
		}
		var w, wx, wy, wxx, wxy float64
		for age, residual := range residuals {
			if residual < cutoff {
				x, y, u := float64(age), past[age], residual/cutoff
				weight := (1 - u*u) * (1 - u*u)
				w, wx, wy, wxx, wxy = w+weight, wx+weight*x, wy+weight*y, wxx+weight*x*x, wxy+weight*x*y
			}
		}
		fit.slope = (w*wxy - wx*wy) / (w*wxx - wx*wx)
		fit.now = (wy - fit.slope*wx) / w
	}
	return fit
}
