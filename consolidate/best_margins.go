package consolidate

import "math"

// margins turns the risk that the operator accepts into the standard deviations of
// room that a host keeps above its mean demand. The gaps between the margins are
// what keeps hosts from flapping.
type margins struct {
	// quantile is the margin at which normally distributed demand would run that risk.
	quantile float64
	// scale corrects it for what real demand does: VMs rise together, and burst
	// more often than a normal distribution allows.
	scale float64

	// With less room than act, a host sheds VMs to others that are on, and with less
	// than wake, to one that is off. To save energy it is filled only up to pack.
	wake, act, pack float64
}

// The gaps are in standard deviations.
const (
	// wakeGap spares a boot for a host that is only just short of its margin.
	wakeGap = 0.5
	// packGap keeps a host that was just filled from being relieved at the next rise.
	packGap = 0.4
	// The bands are tried trialGap inside the margin, where misses are common enough
	// to count. Below leastTrial they would say little of the tail.
	trialGap, leastTrial = 0.75, 0.5
)

const (
	// A round moves the scale by about the share learningRate, if it has trialsPerRound
	// hosts to go by, so the margins follow a hundred rounds and not the last few.
	learningRate   = 0.01
	trialsPerRound = 50
	// maxSurprise, in multiples of the expected misses, bounds what one burst across the fleet teaches.
	maxSurprise = 5
	// The scale's limits keep a calm night from using the margin up, and a wild day from waking every host.
	minScale, maxScale = 0.8, 2.5
)

func newMargins(risk float64) margins {
	return margins{quantile: math.Sqrt2 * math.Erfcinv(2*risk), scale: 1}
}

// calibrate counts the hosts whose demand passed last round's band, and scales
// the margins until that happens as often as the band says.
func (p *packer) calibrate() {
	c := &p.margins
	trial := max(c.quantile-trialGap, leastTrial)
	var trials, misses float64
	for i := range p.bins {
		s := &p.bins[i]
		if s.predicted.size > s.mips {
			trials++
			if s.actual > s.predicted.upper(trial*c.scale) {
				misses++
			}
		}
	}
	chance := math.Erfc(trial/math.Sqrt2) / 2
	surprise := min((misses-chance*trials)/(chance*max(trials, trialsPerRound)), maxSurprise)
	c.scale = min(max(c.scale*math.Exp(learningRate*surprise), minScale), maxScale)
	c.wake, c.act, c.pack = c.scale*(c.quantile-wakeGap), c.scale*c.quantile, c.scale*(c.quantile+packGap)
}
