package cluster

// Spread is topology spread: it keeps the VMs on at least so many hosts, or in so many
// domains. While there are fewer VMs than that, each has one to itself.
const Spread RuleKind = "spread"

func init() {
	ruleKinds[Spread] = &ruleKind{
		takes:  AcrossKey | AtLeastKey,
		breach: func(t *tally) int { return max(min(t.AtLeast, t.placed)-len(t.settled), 0) },
		strays: func(t *tally, host int) bool { return t.settled[t.domain(host)] > 1 },
		cost:   spreadCost,
	}
}

func spreadCost(t *tally, s step) int {
	from, to := t.domain(s.from), t.domain(s.to)
	switch {
	case from == to, s.from == NoHost && s.leeway&Midway != 0:
		return 0
	case s.from != NoHost && len(t.leaving) > 0:
		return 1 // The move under way may yet fail.
	case t.settled[to] == 0:
		return 0
	case from == noDomain && len(t.settled) < t.AtLeast, t.settled[from] == 1 && len(t.settled) <= t.AtLeast:
		return 1
	}
	return 0
}
