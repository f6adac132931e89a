package cluster

import (
	"fmt"
)

// explain words why some VMs fit nowhere, by the host that comes closest.
func (r *restart) explain(vms []int, restarted int, leeway Leeway) (vm int, text string) {
	l, s := r.ledger, r.ledger.snapshot
	closest, least, fitted := NoHost, 0.0, 0
	var nearest Reason
	for _, host := range r.targets {
		if r.lost[host] {
			continue
		}
		n := r.drop(vms, host, leeway)
		r.drop(vms[:n], host, leeway)
		reason := l.Refusal(vms[n], host, leeway)
		if gap := reason.gap(); closest == NoHost || gap < least || gap == least && reason.Cause == BreaksRule && nearest.Cause != BreaksRule {
			closest, least, fitted, nearest = host, gap, n, reason
		}
		r.lift(vms[:n])
	}
	vm = vms[fitted]
	who := s.VMs[vm].ID
	if len(vms) > 1 {
		who += fmt.Sprintf(", one of %d that must stay together,", len(vms))
	}
	if closest == NoHost {
		return vm, who + " has nowhere to restart: no other host is awake and usable"
	}
	verb, by := "needs", ""
	switch nearest.Cause {
	case InUse:
		verb, by = "uses", " by measured use"
	case Allocated:
	case BreaksRule:
		return vm, fmt.Sprintf("%s has nowhere to restart: no other host that is awake has %s and meets the rule %s", who, CPU.Format(l.vms[vm].cores), s.Describe(nearest.Rule))
	default:
		return vm, who + " has nowhere to restart: " + l.Word(nearest, vm, closest)
	}
	text = fmt.Sprintf("%s %s %s of %s and %s has %s left%s, %s short", who, verb, exactly(nearest.What, nearest.Needed), nearest.What,
		s.Hosts[closest].ID, exactly(nearest.What, max(nearest.Left, 0)), by, exactly(nearest.What, nearest.Needed-nearest.Left))
	if restarted += fitted; restarted > 0 {
		text += fmt.Sprintf(", after %d more restarted", restarted)
	}
	return vm, text
}
