package sim

import (
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// applyRules notes each VM's together group, and starts the hosts that never sleep.
func (s *Simulation) applyRules(fleet *cluster.Snapshot) {
	s.groupOf, s.domains = make(map[int][]int), map[string][][]*host{}
	for _, group := range fleet.Groups() {
		for _, vm := range group {
			s.groupOf[vm] = group
		}
	}
	for i := range s.hosts {
		if h := &s.hosts[i]; h.spec.KeepOn && h.spec.State != cluster.Unknown && !s.config.StartAwake {
			s.wake(h)
		}
	}
}

func (s *Simulation) ruled(v *vm) bool { return len(s.ledger.RulesOf(v.index)) > 0 }

// ruledSearch remembers how far the search for hosts has come, while VMs under rules are placed
// one after another. Hosts only fill up meanwhile, so most need not be seen twice.
type ruledSearch struct {
	// roomy holds, for each shape, the first host that may have room to spare.
	roomy map[shape]int
	// last is the latest VM, from the first host that its rules allowed too, and refusal why it found none.
	last    *vm
	from    int
	refusal string
}

// placeInTurn is [Simulation.placeRuled], but quick for a VM that has no group and no preference.
func (s *Simulation) placeInTurn(v *vm, search *ruledSearch) {
	rules, last := s.ledger.RulesOf(v.index), search.last
	// A host that these refuse goes on being refused as more VMs are placed.
	lasting := !slices.ContainsFunc(rules, func(i int) bool {
		rule := &s.config.Rules[i]
		return rule.Prefer || rule.Kind != cluster.Apart && rule.Kind != cluster.Pin && rule.Kind != cluster.NeverMove
	})
	if search.last = nil; !lasting || s.groupOf[v.index] != nil || s.jobs.running() || s.market != nil || s.plainly {
		s.placeRuled(v)
		clear(search.roomy) // Jobs may have given way.
		return
	}
	if search.last = v; last == nil || last.shape() != v.shape() || !slices.Equal(s.ledger.RulesOf(last.index), rules) {
		first := search.roomy[v.shape()]
		for first < len(s.hosts) && (!s.hosts[first].spares(v) || s.ledger.Free(first, v.speed)[cluster.Memory] < v.spec.Size[cluster.Memory]) {
			first++
		}
		search.roomy[v.shape()], search.from, search.refusal = first, first, ""
	}
	if search.refusal != "" {
		s.refuse(v, search.refusal)
	} else if h := s.firstThatSpares(v, &search.from); h != nil {
		s.place(v, h)
	} else {
		s.placeRuled(v)
		search.refusal = v.refusal
	}
}

// firstThatSpares returns the first host that is awake, or else the first, that takes a VM with
// room to spare. It starts from a host, and moves that on past those that do not.
func (s *Simulation) firstThatSpares(v *vm, from *int) (asleep *host) {
	for i := *from; i < len(s.hosts) && (asleep == nil || i < s.arrivals.neverWoken); i++ {
		h := &s.hosts[i]
		switch awake := h.awake() && !h.sleepWhenEmpty; {
		case asleep != nil && !awake:
		case !h.spares(v) || !s.ledger.FitsWith(v.index, i, cluster.InGroup|cluster.Reluctantly):
			if i == *from {
				*from++
			}
		case awake:
			return h
		default:
			asleep = h
		}
	}
	return asleep
}

// placeRuled places a VM that a rule names, along with those of its together group
// that arrive with it: all of them, or none.
func (s *Simulation) placeRuled(v *vm) {
	now, later := []*vm{v}, []*vm(nil)
	var home *host
	for _, i := range s.groupOf[v.index] {
		switch other := &s.vms[i]; {
		case other == v, other.batch != nil && other.life != present:
		case other.life == present && other.move != nil:
			home = other.move.to
		case other.life == present:
			home = &s.hosts[s.ledger.Host(i)]
		case other.life == down, other.queued(), other.life == unborn && other.spec.arrival() == s.kernel.Now():
			now = append(now, other)
		case other.spec.arrival() > s.kernel.Now():
			later = append(later, other)
		}
	}
	chosen := home
	if home == nil && len(later) > 0 {
		chosen = s.hostForAll(slices.Concat(now, later))
	}
	if chosen == nil {
		chosen = s.hostForAll(now)
	}
	if chosen == nil {
		chosen = &s.hosts[s.roomiest()]
	}
	fits := s.takesAll(chosen, now, nil)
	var obstacle string
	if !fits {
		s.takesAll(chosen, now, &obstacle)
	}
	for _, member := range now {
		if fits {
			s.place(member, chosen)
		} else {
			s.refuse(member, "no host can take it within its rules: "+obstacle)
		}
	}
}

// hostForAll returns the first host that takes all the VMs and goes least against their
// preferences: with room to spare on a host that is awake, then on any, then by overcommit.
func (s *Simulation) hostForAll(vms []*vm) (best *host) {
	var size int64
	var speed float64
	for _, v := range vms {
		size, speed = size+cluster.Instructions(v.cores, v.speed), max(speed, v.speed)
	}
	const (
		ready = iota
		asleep
		crowded
		slow
		ranks
	)
	least := math.MaxInt
	for i := 0; i < len(s.hosts) && least > ready; i++ {
		h, rank := &s.hosts[i], ready
		switch {
		case h.speed < speed:
			rank = slow
		case h.expected+size > h.capacity[cluster.CPU]:
			rank = crowded
		case !h.awake() || h.sleepWhenEmpty:
			rank = asleep
		}
		for _, v := range vms {
			rank += ranks * s.ledger.Regret(v.index, i)
		}
		if (rank < least || rank == least && rank%ranks >= crowded && h.expected < best.expected) && s.takesAll(h, vms, nil) {
			best, least = h, rank
		}
	}
	return best
}

// takesAll reports whether unplaced VMs fit on a host together, and if asked why not.
func (s *Simulation) takesAll(h *host, vms []*vm, obstacle *string) bool {
	taken := 0
	for ; taken < len(vms) && s.ledger.FitsWith(vms[taken].index, h.index, cluster.InGroup|cluster.Reluctantly); taken++ {
		s.ledger.Assign(vms[taken].index, h.index)
	}
	if taken < len(vms) && obstacle != nil {
		*obstacle = s.ledger.Obstacle(vms[taken].index, h.index, cluster.InGroup|cluster.Reluctantly)
	}
	for _, v := range vms[:taken] {
		s.ledger.Assign(v.index, cluster.NoHost)
	}
	return taken == len(vms)
}

// startSpares turns on the spare hosts that the VMs placed at time 0 need.
func (s *Simulation) startSpares() {
	fleet := s.config.fleet()
	fleet.Hosts = slices.Clone(fleet.Hosts)
	for i := range s.hosts {
		fleet.Hosts[i].State = s.hosts[i].seenState()
	}
	for i := range fleet.VMs {
		fleet.VMs[i].Host = s.ledger.Host(i)
	}
	for _, h := range cluster.KeepSpares(fleet, cluster.Plan{}).PowerOn {
		s.wake(&s.hosts[h])
	}
}

// seenState is the state that a policy is told.
func (h *host) seenState() cluster.State {
	switch {
	case h.spec.State == cluster.Unknown, h.state == cluster.Unknown:
		return cluster.Unknown
	case h.wakeWhenOff:
		return cluster.Booting
	}
	return h.state
}

// presentRules returns the run's rules over the VMs of the round. They are new
// slices, so a policy's copy of an earlier snapshot stays true.
func (s *Simulation) presentRules() (rules []cluster.Rule) {
	for _, rule := range s.config.Rules {
		members := make([]int, 0, len(rule.VMs))
		for _, i := range rule.VMs {
			if v := &s.vms[i]; v.life == present {
				members = append(members, int(v.seenAs))
			}
		}
		if rule.VMs = members; len(members) > 0 {
			rules = append(rules, rule)
		}
	}
	return rules
}

// groupUnderWay reports whether a together group has moves that have not begun, while
// others are under way that may let them. A new plan would leave it split.
func (s *Simulation) groupUnderWay() bool {
	if len(s.groupOf) == 0 {
		return false
	}
	var waiting, moving bool
	for i := range s.hosts {
		h := &s.hosts[i]
		moving = moving || len(h.moves) > 0
		waiting = waiting || slices.ContainsFunc(h.waiting, func(m *move) bool { return s.groupOf[m.vm.index] != nil })
	}
	return waiting && moving
}
