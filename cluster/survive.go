package cluster

import (
	"cmp"
	"fmt"
	"slices"
)

// maxCombinations is how many sets of hosts of one size are all tried: every pair of 63
// hosts, in some milliseconds.
const maxCombinations = 2000

// Spare is an N+1 rule: if Count hosts fail at once, their VMs must be able to restart
// on the others that are awake.
type Spare struct {
	Count int
	// Across is a label, such as "rack", whose hosts fail together and count as one.
	Across string
	// Prefer makes the rule a preference, which gives way to repairs.
	Prefer bool
}

// String words the rule as files write it.
func (s Spare) String() string {
	return fmt.Sprint("spare_hosts ", s.Count, (&Rule{Across: s.Across}).Terms())
}

// SpareHosts returns the rule that this many hosts may fail at once, or none for 0.
func SpareHosts(count int) []Spare {
	if count == 0 {
		return nil
	}
	return []Spare{{Count: count}}
}

// HardSpares returns the N+1 rules that are not preferences.
func (s *Snapshot) HardSpares() []Spare {
	return slices.DeleteFunc(slices.Clone(s.Spares), func(spare Spare) bool { return spare.Prefer })
}

// Failure is a loss of hosts after which some VM could not restart.
type Failure struct {
	// Spare is the rule that it breaks, with Count for how many hosts or domains are lost.
	Spare
	Hosts []int
	// VM is one that would be left without a host.
	VM     int
	Reason string
}

// Unsurvivable returns the failures, of those that the rules say must be survived, after
// which some VM could not restart on the other hosts that are awake. A nil awake means
// the hosts that are awake in the snapshot. Smaller failures come first, and one that
// contains another is left out.
//
// A restart must pass the feasibility rule, but for preferences, from where the VMs are
// once the moves under way have landed. A VM that is pinned to one host is left out,
// since no spare could help it; [Findings] tells of it.
//
// Every set of hosts of a size is tried if there are at most 2,000 of them.
// Beyond that it tries as many among the heaviest hosts, and each other host
// together with the very heaviest.
func (l *Ledger) Unsurvivable(spares []Spare, awake []bool) (failures []Failure) {
	if len(spares) == 0 {
		return nil
	}
	if awake == nil {
		awake = l.snapshot.awake()
	}
	defer l.landed()()
	r := newRestart(l, awake)
	for _, spare := range spares {
		failures = append(failures, r.failures(spare, l.failureDomains(spare.Across, awake))...)
	}
	slices.SortStableFunc(failures, func(a, b Failure) int { return a.Count - b.Count })
	return failures
}

// landed ends the moves under way, and returns what puts them back.
func (l *Ledger) landed() (undo func()) {
	var sources []Seat
	var moves []Move
	for vm := range l.vms {
		if to := l.TargetSeat(vm); to.Host != NoHost {
			sources, moves = append(sources, l.Seat(vm)), append(moves, Move{VM: vm, To: to.Host, GPUs: to.GPUs})
			l.Put(vm, to)
		}
	}
	return func() {
		for i, move := range moves {
			l.Put(move.VM, sources[i])
			l.Begin(move)
		}
	}
}

// failureDomains returns the sets of running hosts that fail together. Hosts that lack
// the label are one more such set.
func (l *Ledger) failureDomains(across string, awake []bool) (domains [][]int) {
	t, slot := tally{topology: l.topology(across)}, map[int]int{}
	for host := range awake {
		if !awake[host] || l.snapshot.Hosts[host].State == Unknown {
			continue
		}
		i, seen := slot[t.domain(host)]
		if !seen {
			i, slot[t.domain(host)], domains = len(domains), len(domains), append(domains, nil)
		}
		domains[i] = append(domains[i], host)
	}
	return domains
}

func (r *restart) failures(spare Spare, domains [][]int) (failures []Failure) {
	var lost []int
	for size, most := 1, spare.Count; size <= min(most, len(domains)); size++ {
		smaller := failures
		spare.Count = size
		eachSet(domains, size, func(set [][]int) {
			lost = lost[:0]
			for _, domain := range set {
				lost = append(lost, domain...)
			}
			if slices.ContainsFunc(smaller, func(f Failure) bool { return subset(f.Hosts, lost) }) {
				return
			}
			if vm, reason := r.after(lost); reason != "" {
				failures = append(failures, Failure{spare, slices.Sorted(slices.Values(lost)), vm, reason})
			}
		})
		if size == 1 && most > 1 {
			domains = withoutVital(domains, failures)
			slices.SortStableFunc(domains, func(a, b []int) int { return cmp.Compare(r.weight(b), r.weight(a)) })
		}
	}
	return failures
}

func (s *Snapshot) awake() []bool {
	awake := make([]bool, len(s.Hosts))
	for i := range s.Hosts {
		awake[i] = s.Hosts[i].State.Awake()
	}
	return awake
}

func subset(part, whole []int) bool {
	return !slices.ContainsFunc(part, func(i int) bool { return !slices.Contains(whole, i) })
}

// withoutVital drops the domains that cannot be lost even alone.
func withoutVital(domains [][]int, failures []Failure) [][]int {
	vital := map[int]bool{}
	for _, f := range failures {
		vital[f.Hosts[0]] = true
	}
	return slices.DeleteFunc(domains, func(domain []int) bool { return vital[domain[0]] })
}

// eachSet visits the sets of a size among the first items, as far as
// maxCombinations allows, and each later item with the very first.
func eachSet[T any](items []T, size int, visit func([]T)) {
	first := size
	for sets := 1; first < len(items); first++ {
		if sets = sets * (first + 1) / (first + 1 - size); sets > maxCombinations {
			break
		}
	}
	var extend func(set []T, from int)
	extend = func(set []T, from int) {
		if len(set) == size {
			visit(set)
			return
		}
		for i := from; i+size-len(set) <= first; i++ {
			extend(append(set, items[i]), i+1)
		}
	}
	extend(make([]T, 0, size), 0)
	for _, item := range items[first:] {
		visit(append(items[:size-1:size-1], item))
	}
}

// worse compares by the number of failures of one host, then of two, and so on.
// A plain count would not do: waking a host can turn one failure of a single host
// into many of a pair.
func worse(a, b []Failure) bool {
	return slices.CompareFunc(a, b, func(x, y Failure) int { return y.Count - x.Count }) > 0
}
