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

	// overload and shortfall hold what has happened against what the risk promises.
	overload, shortfall account
	lasting             float64
}

// account compares a share of some whole with its promise, round by round.
type account struct {
	promised float64
	// debt is how far it is past the promise, in rounds' worth of it, and usual is the whole of a round.
	debt, usual float64
	rounds      int
}

const (
	// depth is the share of CPU work that may go unserved, for each share of time that hosts may be overloaded.
	depth = 1.0 / 9
	// Over its first settlingRounds an account builds up a reserve, in rounds' worth, against the next burst.
	reserve, settlingRounds = 20, 100
	// The limits let neither a calm week pay for a wild day, nor a wild day wake hosts for a week.
	mostCredit, mostDebt = 25, 50
	// Where a deviation is under wideSwing of a host, as with many small VMs, a thinner margin saves
	// little and the morning's rise overruns it. So less of the credit is spent.
	wideSwing = 0.08
	// The margin rises by perDebt deviations for each round's worth that is owed. With nothing owed it
	// is lead below the quantile, since relief keeps most hosts well above it.
	perDebt, lead = 0.015, 0.41
	// It rises more steeply as the reserve is used up.
	perSquare = 0.0008
	// While the debt is near its limit the margin also rises for good, and once it is paid that fades
	// over a day. Loads with rare, deep bursts need this.
	lastingRise, lastingKept, mostLasting = 0.02, 0.997, 6
)

// add notes a round, and returns the debt.
func (a *account) add(part, whole float64) float64 {
	if whole > 0 {
		a.rounds = min(a.rounds+1, settlingRounds)
		a.usual += (whole - a.usual) / float64(a.rounds)
		a.debt = min(max(a.debt+(part/a.promised-whole)/a.usual, -mostCredit), mostDebt)
	}
	return a.debt
}

// The gaps are in standard deviations.
const (
	// wakeGap spares a boot for a host that is only just short of its margin.
	wakeGap = 0.25
	// packGap keeps a host that was just filled from being relieved at the next rise.
	packGap = 0.35
	// The bands are tried trialGap inside the margin, where misses are common enough
	// to count. Below leastTrial they would say little of the tail.
	trialGap, leastTrial = 0.75, 0.5
)

const (
	// A round moves the scale by about the share learningRate, if it has trialsPerRound
	// hosts to go by, so the margins follow a day and not the last few.
	learningRate   = 0.004
	trialsPerRound = 50
	// maxSurprise, in multiples of the expected misses, bounds what one burst across the fleet teaches.
	maxSurprise = 5
	// The scale's limits keep a calm night from using the margin up, and a wild day from waking every host.
	minScale, maxScale = 0.8, 2.5
)

func newMargins(risk float64) margins {
	return margins{quantile: math.Sqrt2 * math.Erfcinv(2*risk), scale: 1, overload: account{promised: risk}, shortfall: account{promised: depth * risk}}
}

// calibrate counts the hosts whose demand passed last round's band, and scales
// the margins until that happens as often as the band says. It then steers them by the
// overloads and the unserved work that there have been.
func (p *packer) calibrate() {
	c := &p.margins
	trial := max(c.quantile-trialGap, leastTrial)
	var trials, misses, hosts, overloaded, demand, unserved, swing float64
	for i := range p.bins {
		s := &p.bins[i]
		if s.predicted.size > 0 {
			if hosts, demand = hosts+1, demand+s.actual; s.actual > s.mips {
				overloaded, unserved = overloaded+1, unserved+s.actual-s.mips
			}
		}
		if s.predicted.size > s.mips {
			trials, swing = trials+1, swing+math.Sqrt(s.predicted.variance)/s.mips
			if s.actual > s.predicted.upper(trial*c.scale) {
				misses++
			}
		}
	}
	if demand == 0 {
		hosts, trials = 0, 0 // An idle fleet shows nothing.
	}
	chance := math.Erfc(trial/math.Sqrt2) / 2
	surprise := min((misses-chance*trials)/(chance*max(trials, trialsPerRound)), maxSurprise)
	c.scale = min(max(c.scale*math.Exp(learningRate*surprise), minScale), maxScale)
	debt := max(c.overload.add(overloaded, hosts), c.shortfall.add(unserved, demand))
	if debt < 0 && swing < wideSwing*trials {
		worth := swing / (wideSwing * trials)
		debt *= worth * worth
	}
	owed := debt + reserve*float64(c.overload.rounds)/settlingRounds
	if hosts > 0 && owed > mostDebt {
		c.lasting = min(c.lasting+lastingRise, mostLasting)
	} else if hosts > 0 && owed < 0 {
		c.lasting *= lastingKept
	}
	steered := c.quantile - lead + c.lasting + perDebt*owed + perSquare*min(max(owed, 0), reserve)*owed
	c.wake, c.act, c.pack = c.scale*(steered-wakeGap), c.scale*steered, c.scale*(steered+packGap)
}
