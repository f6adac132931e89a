package cluster

import (
	"cmp"
	"fmt"
	"math"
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
	// Hopeless says that the other hosts lack the room even in sum, so no move could help.
	Hopeless bool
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
	defer l.landed()()
	return newHeadcount(l).unsurvivable(l, spares, awake, question{explains: true, most: math.MaxInt})
}

// FewerUnsurvivable reports whether [Ledger.Unsurvivable] would return fewer failures than some
// number. It is much quicker.
func (l *Ledger) FewerUnsurvivable(spares []Spare, awake []bool, than int) bool {
	defer l.landed()()
	return len(newHeadcount(l).unsurvivable(l, spares, awake, question{most: than})) < than
}

// question says how much is to be found out about failures.
type question struct {
	// explains asks for each one's VM and reason.
	explains bool
	// most is how many are enough.
	most int
}

// unsurvivable is [Ledger.Unsurvivable] on the ledger that was counted, where no move is under way.
func (c *headcount) unsurvivable(l *Ledger, spares []Spare, awake []bool, q question) (failures []Failure) {
	if awake == nil {
		awake = l.snapshot.awake()
	}
	var r *restart
	room := c.room(awake)
	for _, spare := range spares {
		domains := l.failureDomains(spare.Across, awake)
		if c.survivesAny(room, domains, spare.Count) {
			continue
		}
		if r == nil {
			r = newRestart(l, awake)
			r.count, r.room, r.question = c, room, q
		}
		failures = append(failures, r.failures(spare, domains)...)
		r.most = q.most - len(failures)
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
	t, slot, alone := tally{topology: l.topology(across)}, map[int]int{}, make([]int, len(awake))
	domains = make([][]int, 0, len(awake))
	for host := range awake {
		if !awake[host] || l.snapshot.Hosts[host].State == Unknown {
			continue
		}
		if across == "" {
			alone[host], domains = host, append(domains, alone[host:host+1:host+1])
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
	var masks []uint64
	for size, most := 1, spare.Count; size <= min(most, len(domains)) && len(failures) < r.most; size++ {
		smaller := len(failures)
		spare.Count = size
		eachSet(domains, size, func(set [][]int) bool {
			lost = lost[:0]
			for _, domain := range set {
				lost = append(lost, domain...)
			}
			known := r.count.judge(&r.room, lost)
			if known == survived {
				return true
			}
			mask := r.mark(lost, true)
			defer r.mark(lost, false)
			for i, other := range masks[:smaller] {
				if other&^mask == 0 && !slices.ContainsFunc(failures[i].Hosts, func(host int) bool { return !r.lost[host] }) {
					return true
				}
			}
			f := Failure{Spare: spare, Hopeless: known == hopeless}
			if known < fatal || r.explains {
				if f.VM, f.Reason = r.after(lost, known); f.Reason == "" {
					return true
				}
			}
			f.Hosts = slices.Clone(lost)
			slices.Sort(f.Hosts)
			failures, masks = append(failures, f), append(masks, mask)
			return len(failures) < r.most
		})
		if size == 1 && most > 1 {
			domains = withoutVital(domains, failures)
			slices.SortStableFunc(domains, func(a, b []int) int { return cmp.Compare(r.weight(b), r.weight(a)) })
		}
	}
	return failures
}

// mark notes whether some hosts are lost. It returns a mask with a bit for each, which hosts may share.
func (r *restart) mark(hosts []int, lost bool) (mask uint64) {
	for _, host := range hosts {
		r.lost[host], mask = lost, mask|1<<(host%64)
	}
	return mask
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
// maxCombinations allows, and each later item with the very first, until visit returns false.
func eachSet[T any](items []T, size int, visit func([]T) bool) {
	first := size
	for sets := 1; first < len(items); first++ {
		if sets = sets * (first + 1) / (first + 1 - size); sets > maxCombinations {
			break
		}
	}
	var extend func(set []T, from int) bool
	extend = func(set []T, from int) bool {
		if len(set) == size {
			return visit(set)
		}
		for i := from; i+size-len(set) <= first; i++ {
			if !extend(append(set, items[i]), i+1) {
				return false
			}
		}
		return true
	}
	set := make([]T, size)
	goOn := extend(set[:0], 0)
	for copy(set, items); goOn && first < len(items); first++ {
		set[size-1] = items[first]
		goOn = visit(set)
	}
}

// worse compares by the number of failures of one host, then of two, and so on.
// A plain count would not do: waking a host can turn one failure of a single host
// into many of a pair.
func worse(a, b []Failure) bool {
	return slices.CompareFunc(a, b, func(x, y Failure) int { return y.Count - x.Count }) > 0
}
