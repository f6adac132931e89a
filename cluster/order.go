package cluster

import "slices"

// Order returns a plan that passes [Check] with each move's After filled in: the
// same VM's earlier move, the moves that free its room, and those that take a VM
// which it must stay apart from out of its way. Moves may then run in any order
// and any number at once, each holding room on both hosts, as long as none starts
// before those in its After have ended.
func Order(s *Snapshot, p Plan) Plan {
	o := orderer{ledger: NewLedger(s), moves: slices.Clone(p.Moves), doors: make(map[int]*door), ofRule: make(map[int][]int)}
	o.crowds = make([]bool, len(p.Moves))
	latest := make(map[int]int)
	for i, move := range p.Moves {
		after := append(o.forRules(i), o.forRoom(i)...)
		if earlier, moved := latest[move.VM]; moved {
			after = append(after, earlier)
		}
		slices.Sort(after)
		o.moves[i].After, latest[move.VM] = slices.Compact(after), i
		o.ledger.Assign(move.VM, move.To)
	}
	p.Moves = o.moves
	return p
}

type orderer struct {
	ledger *Ledger
	moves  []Move
	doors  map[int]*door
	// ofRule holds the moves so far of each apart rule's VMs.
	ofRule map[int][]int
	// crowds marks the moves that join a VM which they should be apart from.
	crowds []bool
}

// door is the traffic at one host. room is what is left if every arrival so far has
// begun and only the awaited departures have ended.
type door struct {
	room               Resources
	awaited, unawaited []int
}

func (o *orderer) door(host int) *door {
	if o.doors[host] == nil {
		h := &o.ledger.hosts[host]
		o.doors[host] = &door{room: h.limit.Sub(h.promised)}
	}
	return o.doors[host]
}

// forRoom makes an arrival wait for all that earlier ones wait for, lest it take their room.
func (o *orderer) forRoom(i int) []int {
	move := &o.moves[i]
	from, to := o.door(move.From), o.door(move.To)
	to.room = to.room.Sub(o.ledger.vms[move.VM].promise)
	for !(Resources{}).Within(to.room) && len(to.unawaited) > 0 {
		departure := to.unawaited[0]
		to.awaited, to.unawaited = append(to.awaited, departure), to.unawaited[1:]
		to.room = to.room.Add(o.ledger.vms[o.moves[departure].VM].promise)
	}
	from.unawaited = append(from.unawaited, i)
	return to.awaited
}

// forRules lets a move that shares a host run alone in its group, since whether it
// may depends on where all the others are.
func (o *orderer) forRules(i int) (after []int) {
	l, move := o.ledger, &o.moves[i]
	for _, rule := range l.RulesOf(move.VM) {
		r := &l.snapshot.Rules[rule]
		if r.Kind != Apart {
			continue
		}
		crowds := slices.ContainsFunc(r.VMs, func(vm int) bool { return l.Host(vm) == move.To || l.Target(vm) == move.To })
		for _, earlier := range o.ofRule[rule] {
			if crowds || o.crowds[earlier] || o.moves[earlier].From == move.To {
				after = append(after, earlier)
			}
		}
		o.crowds[i], o.ofRule[rule] = o.crowds[i] || crowds, append(o.ofRule[rule], i)
	}
	return after
}
