package cluster

// Apart is anti-affinity: it keeps the VMs on different hosts, or in different domains.
const Apart RuleKind = "apart"

func init() {
	ruleKinds[Apart] = &ruleKind{
		takes:  AcrossKey,
		breach: func(t *tally) int { return t.pairs },
		strays: func(t *tally, host int) bool { return t.settled[t.domain(host)] > 1 },
		cost:   apartCost,
		waits: func(t *tally, earlier, later stage) bool {
			// Whether a VM may join others depends on where all of them are.
			return earlier.joins || later.joins || t.domain(earlier.from) == t.domain(later.to)
		},
	}
}

// apartCost is the VMs that one would join, unless it thereby thins out a larger crowd.
func apartCost(t *tally, s step) int {
	from, to := t.domain(s.from), t.domain(s.to)
	joined := t.settled[to] + t.leaving[to]
	if from == to || joined+1 < t.settled[from] && t.hosts[s.from].Usable() {
		return 0
	}
	return joined
}
