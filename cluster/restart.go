package cluster

import (
	"cmp"
	"math/bits"
	"slices"
)

// The exact search may try this many hosts for one failure, and for all of them: some
// milliseconds, and a few tenths of a second.
const (
	searchEach = 200_000
	searchAll  = 20_000_000
)

// restarting is the leeway of a VM whose host has failed.
const restarting = InGroup | Reluctantly

// restart tries, on a ledger that it leaves as it was, to find hosts for the VMs of
// those that fail.
type restart struct {
	ledger *Ledger
	count  *headcount
	room   places
	question
	// groups holds the VMs that must restart on one host, the largest first, and residents
	// the indices of each host's. They are nil until needed.
	residents [][]int
	groups    []group
	lost      []bool
	// targets holds the hosts that are awake and usable, the roomiest first.
	targets []int
	// scarce is the resource of which the fleet has allocated the largest share.
	scarce Resource

	queue []group
	// queued is a set of groups, and is empty between uses.
	queued []uint64
	// rooms holds copies of the first targets' rooms.
	rooms []Room
	seats []Seat
	// broken holds how far the hard rules of the queue's VMs were broken before the failure.
	broken       map[int]int
	steps, spent int
}

type group struct {
	vms  []int
	size Resources
	host int
}

func newRestart(l *Ledger, awake []bool) *restart {
	r := &restart{ledger: l, lost: make([]bool, len(l.hosts)), scarce: Memory, broken: map[int]int{}}
	var limit, allocated [len(Resources{})]float64
	for i := range l.hosts {
		if a := &l.hosts[i]; awake[i] && a.cores != outOfService {
			r.targets = append(r.targets, i)
			for res, amount := range a.limit {
				limit[res] += float64(amount)
				allocated[res] += float64(amount - a.Free[res])
			}
		}
	}
	for res := range limit {
		if allocated[res]*limit[r.scarce] > allocated[r.scarce]*limit[res] {
			r.scarce = Resource(res)
		}
	}
	return r
}

// prepare orders the targets, and lists each host's residents.
func (r *restart) prepare() {
	l, tied := r.ledger, r.ledger.tied()
	slices.SortStableFunc(r.targets, func(a, b int) int { return cmp.Compare(l.hosts[b].Free[r.scarce], l.hosts[a].Free[r.scarce]) })
	r.residents, r.groups = make([][]int, len(l.hosts)), make([]group, 0, len(l.vms))
	leader, slots := make(map[int]int), make(map[[2]int]int)
	for _, vms := range l.snapshot.Groups() {
		for _, vm := range vms {
			leader[vm] = vms[0]
		}
	}
	all := make([]int, len(l.vms))
	for vm := range l.vms {
		host := l.Host(vm)
		if _, isTied := tied[vm]; host == NoHost || isTied || l.snapshot.VMs[vm].Stopped {
			continue
		}
		if first, grouped := leader[vm]; grouped {
			if slot, seen := slots[[2]int{first, host}]; seen {
				g := &r.groups[slot]
				g.vms, g.size = append(g.vms, vm), g.size.Add(l.vms[vm].size)
				continue
			}
			slots[[2]int{first, host}] = len(r.groups)
		}
		all[vm] = vm
		r.groups = append(r.groups, group{all[vm : vm+1 : vm+1], l.vms[vm].size, host})
	}
	slices.SortFunc(r.groups, func(a, b group) int {
		if a.size == b.size {
			return a.vms[0] - b.vms[0]
		}
		return cmp.Or(cmp.Compare(b.size[r.scarce], a.size[r.scarce]), slices.Compare(b.size[:], a.size[:]))
	})
	indices := make([]int, len(l.vms))
	for host := range l.hosts {
		held := l.hosts[host].held
		r.residents[host], indices = indices[:0:held], indices[held:]
	}
	for i, g := range r.groups {
		r.residents[g.host] = append(r.residents[g.host], i)
	}
	r.queued = make([]uint64, len(r.groups)/64+1)
}

// byDisk stands for a rule where a local disk ties a VM to its host.
const byDisk = -1

// tied returns the VMs that could restart on one host only, each with the hard rule that says so.
func (l *Ledger) tied() map[int]int {
	tied := map[int]int{}
	for vm := 0; vm < len(l.vms) && l.hasNeeds; vm++ {
		if l.snapshot.VMs[vm].Disks() != nil {
			tied[vm] = byDisk
		}
	}
	for i := range l.tallies {
		t := &l.tallies[i]
		if only := slices.Index(t.allowed, true); !t.Prefer && only >= 0 && !slices.Contains(t.allowed[only+1:], true) {
			for _, vm := range t.VMs {
				tied[vm] = i
			}
		}
	}
	if len(tied) == 0 {
		return nil
	}
	for _, vms := range l.snapshot.Groups() {
		if i := slices.IndexFunc(vms, func(vm int) bool { _, is := tied[vm]; return is }); i >= 0 {
			for _, vm := range vms {
				tied[vm] = tied[vms[i]]
			}
		}
	}
	return tied
}

// weight grows with what some hosts have and with what they hold.
func (r *restart) weight(hosts []int) (weight float64) {
	for _, host := range hosts {
		a := &r.ledger.hosts[host]
		weight += float64(a.limit[r.scarce]) + float64(a.limit[r.scarce]-a.Free[r.scarce])
	}
	return weight
}

// after returns a VM that cannot restart when hosts are lost, and why; or no reason.
// The hosts must be marked as lost.
func (r *restart) after(lost []int, known verdict) (vm int, reason string) {
	if r.residents == nil {
		r.prepare()
	}
	if r.enqueue(lost); known == plain && r.fitsOnCopies() {
		return 0, ""
	}
	defer r.fail()()
	placed := 0
	for placed < len(r.queue) && r.firstFit(r.queue[placed].vms, restarting) {
		placed++
	}
	if placed == len(r.queue) {
		return 0, ""
	}
	vm, reason = r.explain(r.queue[placed].vms, placed, restarting)
	for _, g := range r.queue[:placed] {
		r.lift(g.vms)
	}
	for _, g := range r.queue {
		if !r.firstFit(g.vms, Checked) {
			return r.explain(g.vms, 0, Checked)
		}
		r.lift(g.vms)
	}
	if known >= fatal || !r.enoughInAll() {
		return vm, reason
	}
	budget := min(searchEach, searchAll-r.spent)
	r.steps = budget
	found := r.search(r.queue, 0)
	if r.spent += budget - r.steps; found {
		return 0, ""
	}
	if r.steps <= 0 {
		reason += " (the search for another packing was cut short)"
	}
	return vm, reason
}

// enqueue lists the VMs of some hosts, the largest first.
func (r *restart) enqueue(lost []int) {
	for _, host := range lost {
		for _, g := range r.residents[host] {
			r.queued[g/64] |= 1 << (g % 64)
		}
	}
	r.queue = r.queue[:0]
	for i, set := range r.queued {
		for r.queued[i] = 0; set != 0; set &= set - 1 {
			r.queue = append(r.queue, r.groups[64*i+bits.TrailingZeros64(set)])
		}
	}
}

// fitsOnCopies is first fit for a queue of plain VMs. It works on copies of the rooms, which
// spares taking each VM off the ledger and putting it back.
func (r *restart) fitsOnCopies() bool {
	l, next, first := r.ledger, 0, 0
	r.rooms = r.rooms[:0]
	for n := range r.queue {
		// The rooms before the first are too small for VMs of this size.
		if n == 0 || r.queue[n].size != r.queue[n-1].size {
			first = 0
		}
		demand := &l.vms[r.queue[n].vms[0]].Demand
		for i := first; ; i++ {
			for ; i == len(r.rooms); next++ {
				if next == len(r.targets) {
					return false
				} else if host := r.targets[next]; !r.lost[host] {
					r.rooms = append(r.rooms, l.hosts[host].Room)
				}
			}
			if r.rooms[i].Fits(demand) {
				r.rooms[i].Take(demand, 0)
				break
			} else if i == first && !demand.size.Within(r.rooms[i].Free) {
				first++
			}
		}
	}
	return true
}

// fail takes the queue's VMs off their hosts, and returns what puts them back.
func (r *restart) fail() (undo func()) {
	l := r.ledger
	r.seats = r.seats[:0]
	for _, g := range r.queue {
		for _, vm := range g.vms {
			for _, rule := range l.RulesOf(vm) {
				if _, seen := r.broken[rule]; !seen && !l.tallies[rule].Prefer {
					r.broken[rule] = l.Broken(rule)
				}
			}
			r.seats = append(r.seats, l.Seat(vm))
			l.Assign(vm, NoHost)
		}
	}
	return func() {
		seats := r.seats
		for _, g := range r.queue {
			for _, vm := range g.vms {
				l.Put(vm, seats[0])
				seats = seats[1:]
			}
		}
		clear(r.broken)
	}
}

func (r *restart) lift(vms []int) {
	for _, vm := range vms {
		r.ledger.Assign(vm, NoHost)
	}
}

// drop puts VMs on a host, all of them or none, and returns how many fitted.
func (r *restart) drop(vms []int, host int, leeway Leeway) int {
	for i, vm := range vms {
		if !r.ledger.FitsWith(vm, host, leeway) {
			r.lift(vms[:i])
			return i
		}
		r.ledger.Assign(vm, host)
	}
	return len(vms)
}

func (r *restart) firstFit(vms []int, leeway Leeway) bool {
	return slices.ContainsFunc(r.targets, func(host int) bool { return !r.lost[host] && r.drop(vms, host, leeway) == len(vms) })
}

// enoughInAll reports whether the room left adds up to what the queue needs.
func (r *restart) enoughInAll() bool {
	var need Demand
	for _, g := range r.queue {
		for _, vm := range g.vms {
			v := &r.ledger.vms[vm]
			need.size, need.use = need.size.Add(v.size), measured{need.use[CPU] + v.use[CPU], need.use[Memory] + v.use[Memory]}
		}
	}
	for _, host := range r.targets {
		if a := &r.ledger.hosts[host]; !r.lost[host] && (Resources{}).Within(a.Free) {
			for res, free := range a.Free {
				need.size[res] = max(need.size[res]-free, 0)
			}
			for res, unused := range a.unused {
				need.use[res] = max(need.use[res]-max(unused, 0), 0)
			}
		}
	}
	return need == Demand{}
}

// search tries every packing, with the queue's first on a target from start on.
// It skips those that only swap equal VMs or equal hosts.
func (r *restart) search(queue []group, start int) bool {
	l := r.ledger
	if len(queue) == 0 {
		for rule, before := range r.broken {
			if l.Broken(rule) > before {
				return false
			}
		}
		return true
	}
	vms, tried := queue[0].vms, NoHost
	twin := len(queue) > 1 && len(vms)+len(queue[1].vms) == 2 && l.vms[vms[0]].Demand == l.vms[queue[1].vms[0]].Demand &&
		slices.Equal(l.RulesOf(vms[0]), l.RulesOf(queue[1].vms[0]))
	for i := start; i < len(r.targets) && r.steps > 0; i++ {
		host := r.targets[i]
		if r.steps--; r.lost[host] || tried != NoHost && r.equal(tried, host) || r.drop(vms, host, Checked) < len(vms) {
			continue
		}
		next := 0
		if tried = host; twin {
			next = i
		}
		if r.search(queue[1:], next) {
			return true
		}
		r.lift(vms)
	}
	return false
}

// equal reports whether nothing in the queue could tell two hosts apart.
func (r *restart) equal(a, b int) bool {
	x, y := &r.ledger.hosts[a], &r.ledger.hosts[b]
	return x.Free == y.Free && x.unused == y.unused && len(r.broken) == 0 &&
		slices.Equal(x.Named, y.Named) && slices.Equal(x.GPUs, y.GPUs) && r.ledger.Alike(a, b)
}
