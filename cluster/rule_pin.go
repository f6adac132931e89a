package cluster

// Pin is host affinity: it keeps the VMs on some hosts.
const Pin RuleKind = "pin"

func init() {
	ruleKinds[Pin] = &ruleKind{
		takes: HostsKey,
		breach: func(t *tally) (strays int) {
			for host, count := range t.settled {
				if !t.allows(host) {
					strays += count
				}
			}
			return strays
		},
		strays: func(t *tally, host int) bool { return !t.allows(host) },
		cost: func(t *tally, s step) int {
			// A VM that is outside already may be parked on its way back.
			if t.allows(s.to) || s.leeway&InGroup != 0 && s.from != NoHost && !t.allows(s.from) {
				return 0
			}
			return 1
		},
		independent: true,
	}
}
