package consolidate

import "math"

// caution turns the risk that the operator accepts into margins: the deviations of
// room that a host keeps above its mean demand. The gaps between the margins are
// what keeps hosts from flapping.
type caution struct {
	// normal is the margin at which normally distributed demand would run that risk.
	normal float64
	// stretch corrects it for what real demand does: VMs rise together, and burst
	// more often than a normal distribution allows.
	stretch float64

	// With less room than act, a host sheds VMs to others that are on, and with less
	// than wake, to one that is off. To save energy it is filled only up to pack.
	wake, act, pack float64
}

const (
	wakeGap = 0.5
	packGap = 0.4
	// The bands are tried this far inside the margin, where misses are common
	// enough to count.
	trialGap = 0.75
	// Each round moves the stretch by about learningRate, if it has trialsPerRound hosts to go by.
	learningRate   = 0.01
	trialsPerRound = 50
)

func newCaution(risk float64) caution {
	return caution{normal: math.Sqrt2 * math.Erfcinv(2*risk), stretch: 1}
}

// calibrate counts the hosts whose demand passed last round's band, and stretches
// the margins until that happens as often as the band says.
func (p *packer) calibrate() {
	c := &p.caution
	trial := max(c.normal-trialGap, 0.5)
	var trials, misses float64
	for i := range p.sites {
		s := &p.sites[i]
		if s.foretold.size > s.mips {
			trials++
			if s.actual > s.foretold.upper(trial*c.stretch) {
				misses++
			}
		}
	}
	chance := math.Erfc(trial/math.Sqrt2) / 2
	surprise := min((misses-chance*trials)/(chance*max(trials, trialsPerRound)), 5)
	c.stretch = min(max(c.stretch*math.Exp(learningRate*surprise), 0.8), 2.5)
	c.wake, c.act, c.pack = c.stretch*(c.normal-wakeGap), c.stretch*c.normal, c.stretch*(c.normal+packGap)
}
