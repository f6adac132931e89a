package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
)

// ErrNoSpare is wrapped by the error of [Check] for a plan that costs the spare hosts.
var ErrNoSpare = errors.New("the plan leaves too little spare room")

// checkSpares judges a ledger on which a plan has been replayed.
func (l *Ledger) checkSpares(awake []bool, spares []Spare) error {
	s := l.snapshot
	if len(spares) == 0 || l.unchanged(awake) {
		return nil
	}
	after := l.briefly(spares, awake)
	if len(after) == 0 {
		return nil
	}
	start, awakeAtStart := NewLedger(s), s.awake()
	before := start.briefly(spares, awakeAtStart)
	if !worse(after, before) {
		return nil
	}
	// VMs must leave a host in maintenance, whatever spare room that takes.
	evacuated := false
	for vm := range s.VMs {
		if from, to := start.Destination(vm), l.Host(vm); from != to && s.Hosts[from].Maintenance {
			start.Put(vm, l.Seat(vm))
			evacuated, awakeAtStart[to] = true, true
		}
	}
	if evacuated && !worse(after, start.briefly(spares, awakeAtStart)) {
		return nil
	}
	after = l.Unsurvivable(spares, awake)
	added := after[max(0, slices.IndexFunc(after, func(f Failure) bool {
		return !slices.ContainsFunc(before, func(old Failure) bool { return subset(old.Hosts, f.Hosts) })
	}))]
	return fmt.Errorf("%w: %s", ErrNoSpare, s.describeFailure(added))
}

// unchanged reports whether every VM and host is as the snapshot has it.
func (l *Ledger) unchanged(awake []bool) bool {
	for vm := range l.vms {
		if l.Destination(vm) != l.snapshot.VMs[vm].Host {
			return false
		}
	}
	return len(l.snapshot.Moving)+len(l.gpus) == 0 && slices.Equal(awake, l.snapshot.awake())
}

// briefly is [Ledger.Unsurvivable] without the reasons.
func (l *Ledger) briefly(spares []Spare, awake []bool) []Failure {
	defer l.landed()()
	return newHeadcount(l).unsurvivable(l, spares, awake, question{most: math.MaxInt})
}

// KeepSpares fits a plan that was made without regard to [Snapshot.Spares] to
// them. It drops power-offs, then powers hosts on, until no further host would
// help; so it also wakes the spares that the snapshot lacks. While a failure is not
// survived, no host that could take one of its VMs is powered off. If the checker would still refuse the
// plan, it drops moves from the end. It also drops the moves that only empty a host
// which then stays on. A plan that is unsafe for another reason comes back as it is.
// It keeps [Snapshot.MinHostsOn] likewise. The snapshot must be valid.
func KeepSpares(s *Snapshot, p Plan) Plan {
	if len(s.Spares) == 0 && !s.lacksQuorum(p, nil) {
		return p
	}
	kept, l := keepQuorum(s, p), new(Ledger)
	if len(s.Spares) > 0 {
		// Dropping moves may drop a power-on that was counted on.
		kept = keepQuorum(s, fitSpares(l, s, kept))
	}
	for _, host := range p.PowerOff {
		leaves := func(move Move) bool { return move.From == host }
		if slices.Contains(kept.PowerOff, host) || !slices.ContainsFunc(kept.Moves, leaves) {
			continue
		}
		calmer := kept
		calmer.Moves = slices.DeleteFunc(slices.Clone(kept.Moves), leaves)
		for i := range calmer.Moves {
			calmer.Moves[i].After = nil
		}
		if !asGood(l, s, calmer, kept) {
			continue
		}
		// A host that was woken only to take those VMs may stay asleep.
		for _, woken := range kept.PowerOn {
			fewer := calmer
			fewer.PowerOn = slices.DeleteFunc(slices.Clone(calmer.PowerOn), func(h int) bool { return h == woken })
			if asGood(l, s, fewer, calmer) {
				calmer = fewer
			}
		}
		if slices.ContainsFunc(kept.Moves, func(move Move) bool { return len(move.After) > 0 }) {
			calmer = Order(s, calmer)
		}
		kept = calmer
	}
	return kept
}

// asGood reports whether a plan is safe and leaves no fault that another would not.
func asGood(l *Ledger, s *Snapshot, p, other Plan) bool {
	left, err := findingsAfter(l, s, p)
	if err != nil || len(left) == 0 {
		return err == nil
	}
	anyway, err := findingsAfter(l, s, other)
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(left, func(f Finding) bool {
		return !slices.ContainsFunc(anyway, func(g Finding) bool {
			return f.Text == g.Text || f.Kind == UnsurvivableFailure && g.Kind == f.Kind && slices.Equal(f.Hosts, g.Hosts)
		})
	})
}

// findingsAfter is [Findings] of what [Apply] returns, worked out on a ledger and without a copy of each VM.
func findingsAfter(l *Ledger, s *Snapshot, p Plan) ([]Finding, error) {
	l.Reset(s)
	awake, err := l.replaySteps(p)
	if err != nil {
		return nil, err
	}
	l.snapshot = s.switched(p)
	findings := l.findings()
	if l.snapshot = s; len(findings) == 0 && !s.lacksQuorum(p, s.HardSpares()) {
		return nil, nil // Every failure is survived, so the checker need not try them again.
	}
	return findings, l.checkHostsOn(p, awake)
}

func fitSpares(l *Ledger, s *Snapshot, p Plan) Plan {
	for drop, shorter := 0, p; ; {
		l.Reset(s)
		awake, err := l.replaySteps(shorter)
		if err == nil {
			kept, failures := l.addSpares(shorter, awake)
			safe := len(failures) == 0
			if !safe {
				// Counting failures would let every VM pile onto a host that is vital already.
				exposed := l.exposed(failures)
				kept.PowerOff = slices.DeleteFunc(slices.Clone(kept.PowerOff), func(host int) bool {
					awake[host] = s.Hosts[host].Usable() && slices.ContainsFunc(exposed, func(vm int) bool { return !l.Misfit(vm, host).Refused() })
					return awake[host]
				})
			}
			if safe || l.checkSpares(awake, s.Spares) == nil && (slices.Equal(s.Spares, s.HardSpares()) || l.checkSpares(awake, s.HardSpares()) == nil) {
				return kept
			}
		} else if drop == 0 {
			return p
		}
		if drop >= len(p.Moves) {
			return Plan{InTurn: p.InTurn, Blocked: p.Blocked}
		}
		drop = min(drop+1+drop/4, len(p.Moves))
		shorter = p.FirstMoves(len(p.Moves) - drop)
	}
}

// exposed returns the VMs on the hosts of some failures.
func (l *Ledger) exposed(failures []Failure) (vms []int) {
	vital := make([]bool, len(l.hosts))
	for _, f := range failures {
		for _, host := range f.Hosts {
			vital[host] = true
		}
	}
	for vm := range l.vms {
		if host := l.Host(vm); host != NoHost && vital[host] {
			vms = append(vms, vm)
		}
	}
	return vms
}

// FirstMoves cuts a plan short, and switches no host for the sake of a dropped move.
func (p Plan) FirstMoves(n int) Plan {
	sources, targets := make(map[int]bool), make(map[int]bool)
	for _, move := range p.Moves[n:] {
		sources[move.From], targets[move.To] = true, true
	}
	for _, move := range p.Moves[:n] {
		delete(targets, move.To)
	}
	p.Moves = p.Moves[:n:n]
	p.PowerOn = slices.DeleteFunc(slices.Clone(p.PowerOn), func(host int) bool { return targets[host] && !slices.Contains(p.PowerOff, host) })
	p.PowerOff = slices.DeleteFunc(slices.Clone(p.PowerOff), func(host int) bool { return sources[host] })
	return p
}

// addSpares keeps awake the hosts that help, and marks them in awake. It returns the
// failures that are still not survived, without reasons. No move may be under way.
func (l *Ledger) addSpares(p Plan, awake []bool) (kept Plan, left []Failure) {
	spares, count := l.snapshot.Spares, newHeadcount(l)
	sleepers := l.sleepers(awake)
	if len(sleepers) == 0 {
		return p, count.unsurvivable(l, spares, awake, question{most: math.MaxInt})
	} else if len(count.unsurvivable(l, spares, awake, question{most: 1})) == 0 {
		return p, nil
	}
	with := func(n, most int) []Failure {
		trial := slices.Clone(awake)
		for _, host := range sleepers[:n] {
			trial[host] = true
		}
		return count.unsurvivable(l, spares, trial, question{most: most})
	}
	fewest, most := with(len(sleepers), math.MaxInt), 1
	if len(fewest) > 0 {
		most = math.MaxInt
		if failures := with(0, most); !worse(failures, fewest) {
			return p, failures
		}
	}
	enough := func(n int) bool { return !worse(with(n, most), fewest) }
	p.PowerOn, p.PowerOff = slices.Clone(p.PowerOn), slices.Clone(p.PowerOff)
	// The last host of the shortest run that is enough is needed; those before it may not be.
	for n := shortest(len(sleepers), enough); n > 0; {
		n--
		host := sleepers[n]
		awake[host] = true
		if i := slices.Index(p.PowerOff, host); i >= 0 {
			p.PowerOff = slices.Delete(p.PowerOff, i, i+1)
		} else {
			p.PowerOn = append(p.PowerOn, host)
		}
		if n > 0 && enough(n-1) {
			n = sort.Search(n-1, enough)
		}
	}
	return p, fewest
}

// shortest returns the least n from 1 to limit that is enough, which is usually small.
func shortest(limit int, enough func(int) bool) int {
	low, high := 1, 1
	for high < limit && !enough(high) {
		low, high = high+1, min(2*high, limit)
	}
	return low + sort.Search(high-low, func(i int) bool { return enough(low + i) })
}

// sleepers returns the usable hosts that a plan leaves off: first those that are
// on now, and of each kind the largest first.
func (l *Ledger) sleepers(awake []bool) []int {
	var on, off []int
	hosts := l.snapshot.Hosts
	for i := range hosts {
		switch {
		case awake[i] || !hosts[i].Usable():
		case hosts[i].State.Awake():
			on = append(on, i)
		default:
			off = append(off, i)
		}
	}
	larger := func(a, b int) int {
		x, y := &l.hosts[a].limit, &l.hosts[b].limit
		return cmp.Or(cmp.Compare(y[Memory], x[Memory]), cmp.Compare(y[CPU], x[CPU]), a-b)
	}
	slices.SortFunc(on, larger)
	slices.SortFunc(off, larger)
	return append(on, off...)
}
