package consolidate

import "math"

// The samples that a detector needs before it trusts a host's history, as in CloudSim.
const (
	spreadSamples = 12
	trendSamples  = 10
)

// detector says whether a host is overloaded.
type detector struct {
	// fires judges a host as if it also held the guest.
	fires func(f *fleet, h *hostState, guest *vmState) bool
	// window is how many samples of each VM it reads.
	window int
	// ceiling is a load above which it always fires.
	ceiling float64
	// nextLoad, unless nil, is what it compares with the capacity of a host that has
	// enough samples and no VM that is slow to move. That adds up over VMs.
	nextLoad func(trend) float64
}

func thresholdDetector(threshold float64) detector {
	return detector{ceiling: threshold, fires: func(_ *fleet, h *hostState, guest *vmState) bool {
		return (h.demand+guest.demand)/h.capacity > threshold
	}}
}

// spreadDetector lowers the threshold from 100 % by safety times the spread of the host's past.
func spreadDetector(spread func(sorted []float64) float64, safety, fallback float64) detector {
	var past series
	return detector{window: historyLength, ceiling: max(1, fallback), fires: func(f *fleet, h *hostState, guest *vmState) bool {
		load, span := (h.demand+guest.demand)/h.capacity, max(h.span, guest.span)
		if span < spreadSamples {
			return load > fallback
		}
		past = f.past(h, guest)
		sortSamples(past[:span])
		return load > 1-safety*spread(past[:span])/h.capacity
	}}
}

// trendDetector fires if safety times the load foreseen for the time when the
// host's largest VM could have left reaches 100 %.
func trendDetector(robust bool, safety, fallback float64) detector {
	d := detector{window: historyLength, ceiling: math.Inf(1), fires: func(f *fleet, h *hostState, guest *vmState) bool {
		all := h.plus(&guest.tally)
		if all.span < trendSamples {
			return all.demand/h.capacity > fallback
		}
		fit := all.trend.line()
		if robust {
			past := f.past(h, guest)
			fit = robustLine(&past, fit)
		}
		steps := 1.0
		if memory := float64(all.largest); memory > h.stepBytes && h.stepBytes > 0 {
			steps = math.Ceil(memory / h.stepBytes)
		}
		return safety*fit.at(-steps) >= h.capacity
	}}
	if !robust {
		d.nextLoad = func(t trend) float64 { return safety * t.line().at(-1) }
	}
	return d
}
