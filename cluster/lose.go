package cluster

import "fmt"

// Lose fails some hosts, and restarts their VMs on the others that are awake, as [Ledger.Unsurvivable]
// would. It returns the VMs that find no host, and leaves those on none. Stopped ones stay where they are.
func (l *Ledger) Lose(lost []int) (stranded []Blocked) {
	l.Land()
	s, r, tied := l.snapshot, newRestart(l, l.snapshot.awake()), l.tied()
	r.mark(lost, true)
	r.prepare()
	r.enqueue(lost)
	for vm := range l.vms {
		if rule, is := tied[vm]; is && l.Host(vm) != NoHost && r.lost[l.Host(vm)] && !s.VMs[vm].Stopped {
			stranded = append(stranded, Blocked{vm, s.tiedDown(vm, rule)})
			l.Assign(vm, NoHost)
		}
	}
	r.fail()
	fill := func() (left []Blocked) {
		for _, g := range r.queue {
			if !r.firstFit(g.vms, restarting) {
				_, reason := r.explain(g.vms, 0, restarting)
				for _, vm := range g.vms {
					left = append(left, Blocked{vm, reason})
				}
			}
		}
		return left
	}
	if len(fill()) == 0 {
		return stranded
	}
	for _, g := range r.queue {
		r.lift(g.vms)
	}
	if r.steps = searchEach; r.enoughInAll() && r.search(r.queue, 0) {
		return stranded
	}
	return append(stranded, fill()...)
}

// tiedDown words an entry of [Ledger.tied].
func (s *Snapshot) tiedDown(vm, rule int) string {
	if rule == byDisk {
		return s.VMs[vm].ID + " has nowhere to restart, for a local disk"
	}
	return fmt.Sprintf("%s has nowhere to restart, by the rule %s", s.VMs[vm].ID, s.Describe(rule))
}
