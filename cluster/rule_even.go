package cluster

// Even is Kubernetes' topology spread: no VM may arrive where it would leave more than MaxSkew
// VMs above the emptiest of AtLeast domains. As there, only arrivals are judged, so it is never broken.
const Even RuleKind = "even"

func init() {
	ruleKinds[Even] = &ruleKind{
		takes:  AcrossKey | AtLeastKey | MaxSkewKey,
		breach: func(*tally) int { return 0 },
		cost:   evenCost,
	}
}

func evenCost(t *tally, s step) int {
	if s.from != NoHost && len(t.leaving) > 0 {
		return 1 // The move under way may yet fail.
	}
	from := t.domain(s.from)
	others := func(domain int) int {
		if domain == from {
			return t.settled[domain] - 1
		}
		return t.settled[domain]
	}
	joined := others(t.domain(s.to))
	least := 0
	if joined >= t.MaxSkew && len(t.settled) >= t.AtLeast {
		least = joined
		for domain := range t.settled {
			least = min(least, others(domain))
		}
	}
	return max(joined+1-least-t.MaxSkew, 0)
}
