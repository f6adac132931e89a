package cluster

import (
	"cmp"
	"fmt"
	"slices"
)

// The exact search may look at this many hosts for one failure, and for all of them.
const (
	searchEach = 200_000
	searchAll  = 20_000_000
)

// refugee is a VM that must restart, with those that must stay with it.
type refugee struct {
	vm, members int
	size        Resources
	cores       int64
	pins        []int
}

// restart looks for room for the VMs of hosts that have failed.
type restart struct {
	ledger   *Ledger
	refugees [][]refugee
	room     []Resources
	lost     []bool
	// targets holds the hosts that are awake and usable, the roomiest first.
	targets []int
	// scarce is the resource of which the fleet has promised the largest share.
	scarce Resource
	pinned bool

	queue        []refugee
	homes        []int
	steps, spent int
}

func newRestart(l *Ledger, awake []bool) *restart {
	s, n := l.snapshot, len(l.hosts)
	r := &restart{ledger: l, refugees: make([][]refugee, n), room: make([]Resources, n), lost: make([]bool, n)}
	var limit, promised [len(Resources{})]float64
	for i := range l.hosts {
		if r.room[i] = l.hosts[i].limit; awake[i] && s.Hosts[i].Usable() {
			r.targets = append(r.targets, i)
			for res, amount := range r.room[i] {
				limit[res] += float64(amount)
				promised[res] += float64(l.hosts[i].promised[res])
			}
		}
	}
	r.gather()
	r.scarce = Memory
	for res := range limit {
		if promised[res]*limit[r.scarce] > promised[r.scarce]*limit[res] {
			r.scarce = Resource(res)
		}
	}
	slices.SortStableFunc(r.targets, func(a, b int) int { return cmp.Compare(r.room[b][r.scarce], r.room[a][r.scarce]) })
	return r
}

// gather takes each VM's room, and lists it under its host.
func (r *restart) gather() {
	l, s := r.ledger, r.ledger.snapshot
	groupOf, slots := make(map[int]int), make(map[[2]int]int)
	for i, group := range s.Groups() {
		for _, vm := range group {
			groupOf[vm] = i
		}
	}
	for vm := range l.vms {
		v, host := &l.vms[vm], l.destination(vm)
		if host == NoHost {
			continue
		}
		if r.room[host] = r.room[host].Sub(v.promise); l.tied(vm) {
			continue
		}
		slot := len(r.refugees[host])
		if group, grouped := groupOf[vm]; grouped {
			if _, seen := slots[[2]int{group, host}]; !seen {
				slots[[2]int{group, host}] = slot
			}
			slot = slots[[2]int{group, host}]
		}
		if slot == len(r.refugees[host]) {
			r.refugees[host] = append(r.refugees[host], refugee{vm: vm})
		}
		u := &r.refugees[host][slot]
		u.members, u.size, u.cores = u.members+1, u.size.Add(v.promise), max(u.cores, v.cores)
		for _, rule := range l.RulesOf(vm) {
			if s.Rules[rule].Kind == Pin {
				u.pins = append(u.pins, rule)
			}
		}
	}
}

// tied reports whether a VM is meant to run on one host only. No spare could help it.
func (l *Ledger) tied(vm int) bool {
	return l.snapshot.VMs[vm].Fixed != "" || slices.ContainsFunc(l.RulesOf(vm), func(rule int) bool {
		r := &l.snapshot.Rules[rule]
		return r.Kind == Pin && len(r.Hosts) == 1
	})
}

// weight grows with what a host has and with what it holds.
func (r *restart) weight(host int) float64 {
	limit := r.ledger.hosts[host].limit[r.scarce]
	return float64(limit) + float64(limit-r.room[host][r.scarce])
}

func (r *restart) allows(u *refugee, host int) bool {
	return !r.lost[host] && u.cores <= r.ledger.hosts[host].cores &&
		!slices.ContainsFunc(u.pins, func(rule int) bool { return !slices.Contains(r.ledger.snapshot.Rules[rule].Hosts, host) })
}

func (r *restart) firstFit(u *refugee) int {
	for _, host := range r.targets {
		if u.size.Within(r.room[host]) && r.allows(u, host) {
			return host
		}
	}
	return NoHost
}

// after returns a VM that cannot restart when hosts are lost, and why; or no reason.
func (r *restart) after(lost []int) (vm int, reason string) {
	r.queue, r.homes = r.queue[:0], r.homes[:0]
	for _, host := range lost {
		r.lost[host], r.queue = true, append(r.queue, r.refugees[host]...)
	}
	defer clear(r.lost)
	slices.SortFunc(r.queue, func(a, b refugee) int {
		return cmp.Or(cmp.Compare(b.size[r.scarce], a.size[r.scarce]), slices.Compare(b.size[:], a.size[:]), a.vm-b.vm)
	})
	for i := range r.queue {
		u := &r.queue[i]
		host := r.firstFit(u)
		if host == NoHost {
			vm, reason = u.vm, r.explain(u, i)
			break
		}
		r.room[host], r.homes = r.room[host].Sub(u.size), append(r.homes, host)
	}
	for i, host := range r.homes {
		r.room[host] = r.room[host].Add(r.queue[i].size)
	}
	if reason == "" {
		return 0, ""
	}
	for i := range r.queue {
		if u := &r.queue[i]; r.firstFit(u) == NoHost {
			return u.vm, r.explain(u, 0)
		}
	}
	if !r.enoughInAll() {
		return vm, reason
	}
	r.pinned = slices.ContainsFunc(r.queue, func(u refugee) bool { return len(u.pins) > 0 })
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

// enoughInAll reports whether the room left adds up to what the queue needs.
func (r *restart) enoughInAll() bool {
	var need Resources
	for i := range r.queue {
		need = need.Add(r.queue[i].size)
	}
	for _, host := range r.targets {
		if !r.lost[host] && (Resources{}).Within(r.room[host]) {
			for res, room := range r.room[host] {
				need[res] = max(need[res]-room, 0)
			}
		}
	}
	return need == Resources{}
}

// search tries every packing, with the queue's first on a target from start on.
// It skips those that only swap equal VMs or equal hosts.
func (r *restart) search(queue []refugee, start int) bool {
	if len(queue) == 0 {
		return true
	}
	u, tried := &queue[0], NoHost
	twin := len(queue) > 1 && queue[1].size == u.size && queue[1].cores == u.cores && slices.Equal(queue[1].pins, u.pins)
	for i := start; i < len(r.targets) && r.steps > 0; i++ {
		host := r.targets[i]
		if r.steps--; !u.size.Within(r.room[host]) || !r.allows(u, host) {
			continue
		}
		if tried != NoHost && !r.pinned && r.room[tried] == r.room[host] && r.ledger.hosts[tried].cores == r.ledger.hosts[host].cores {
			continue
		}
		next := 0
		if twin {
			next = i
		}
		tried, r.room[host] = host, r.room[host].Sub(u.size)
		found := r.search(queue[1:], next)
		if r.room[host] = r.room[host].Add(u.size); found {
			return true
		}
	}
	return false
}

// explain words why a refugee fits nowhere, by the host that comes closest.
func (r *restart) explain(u *refugee, restarted int) string {
	s := r.ledger.snapshot
	who := s.VMs[u.vm].ID
	if u.members > 1 {
		who += fmt.Sprintf(", with the %d that must stay with it,", u.members-1)
	}
	closest, lacking, least := NoHost, Memory, 0.0
	for _, host := range r.targets {
		if !r.allows(u, host) {
			continue
		}
		if res, gap := widestGap(u.size, r.room[host]); closest == NoHost || gap < least {
			closest, lacking, least = host, res, gap
		}
	}
	switch {
	case !slices.ContainsFunc(r.targets, func(host int) bool { return !r.lost[host] }):
		return who + " has nowhere to restart: no other host is awake and usable"
	case closest == NoHost && len(u.pins) > 0:
		return fmt.Sprintf("%s has nowhere to restart: no other host that is awake has %s and meets the rule %s", who, CPU.Format(u.cores), s.Describe(u.pins[0]))
	case closest == NoHost:
		return fmt.Sprintf("%s has nowhere to restart: no other host that is awake has %s", who, CPU.Format(u.cores))
	}
	host := &s.Hosts[closest]
	need, left := u.size[lacking], r.room[closest][lacking]
	if lacking == CPU {
		need, left = int64(float64(need)/host.CoreSpeed()), int64(float64(left)/host.CoreSpeed())
	}
	text := fmt.Sprintf("%s needs %s of %s and %s has %s left, %s short",
		who, exactly(lacking, need), lacking, host.ID, exactly(lacking, max(left, 0)), exactly(lacking, need-left))
	if restarted > 0 {
		text += fmt.Sprintf(", after %d more restarted", restarted)
	}
	return text
}

// widestGap returns the resource that lacks the largest share of what is needed.
func widestGap(need, room Resources) (widest Resource, share float64) {
	for res := range need {
		if gap := (float64(need[res]) - float64(room[res])) / float64(max(need[res], 1)); gap > share {
			widest, share = Resource(res), gap
		}
	}
	return widest, share
}

// exactly keeps whole MiB from being rounded, so that a reader's sums come out.
func exactly(r Resource, amount int64) string {
	if (r == Memory || r == Storage) && amount%MiB == 0 && amount%(GiB/8) != 0 {
		return fmt.Sprintf("%d MiB", amount/MiB)
	}
	return r.Format(amount)
}
