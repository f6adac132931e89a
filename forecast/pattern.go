package forecast

import "math"

// patternMemory is about how many periods a pattern remembers.
const patternMemory = 5

// pattern is the usual value in each slot of a period, and how far to trust it.
type pattern struct {
	slots []float32
	mean  float64
	// trust is the least-squares weight of the pattern in the slots that it
	// foretold, agreement / strength, from 0 to 1.
	trust, agreement, strength float64
}

// learn takes the value of a slot, counted from the start of the series, or NaN.
// It returns the part that the pattern did not foretell.
func (p *pattern) learn(slot, period int, value float64) (left float64) {
	if slot < period {
		if math.IsNaN(value) {
			value = p.mean
		}
		p.slots = append(p.slots, float32(value))
		p.mean += (value - p.mean) / float64(len(p.slots))
		return 0
	}
	if math.IsNaN(value) {
		return value
	}
	usual := &p.slots[slot%period]
	foretold, actual := float64(*usual)-p.mean, value-p.mean
	left = actual - p.trust*foretold
	keep := 1 - 1/float64(patternMemory*period)
	p.agreement, p.strength = keep*p.agreement+foretold*actual, keep*p.strength+foretold*foretold
	if p.strength > 0 {
		p.trust = min(max(p.agreement/p.strength, 0), 1)
	}
	change := (value - float64(*usual)) / float64(min(slot/period+1, patternMemory))
	*usual += float32(change)
	p.mean += change / float64(period)
	return left
}

// at returns the trusted part of the pattern, linear between the slots' centres.
func (p *pattern) at(position float64) float64 {
	if p.trust == 0 {
		return 0
	}
	whole := int(position)
	i := whole % len(p.slots)
	from, to := float64(p.slots[i]), float64(p.slots[0])
	if i+1 < len(p.slots) {
		to = float64(p.slots[i+1])
	}
	return p.trust * (from + (to-from)*(position-float64(whole)) - p.mean)
}
