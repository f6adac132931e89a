package cluster

import (
	"fmt"
	"slices"
)

// Order returns a plan that passes [Check] with each move's After filled in: the
// same VM's earlier move, the moves that free its room, and those that take a VM
// which it must stay apart from out of its way. Moves may then run in any order
// and any number at once, each holding room on both hosts, as long as none starts
// before those in its After have ended.
func Order(s *Snapshot, p Plan) Plan {
	o := newOrderer(s, p)
	for i, move := range p.Moves {
		after := slices.Concat(o.forRules(i), o.forRoom(i), o.forVM(i))
		slices.Sort(after)
		o.moves[i].After = slices.Compact(after)
		o.ledger.Assign(move.VM, move.To)
	}
	p.Moves = o.moves
	return p
}

// CheckOrder takes a plan that passes [Check], and returns the first move whose
// After does not give the promise of [Order]. A move may wait through others, and
// for any departures that free enough room.
func CheckOrder(s *Snapshot, p Plan) error {
	o := newOrderer(s, p)
	for i, move := range p.Moves {
		needed, awaited := append(o.forVM(i), o.forRules(i)...), o.awaitedBy(i)
		from, to := o.door(move.From), o.door(move.To)
		to.room = to.room.Sub(o.ledger.vms[move.VM].promise)
		room := to.room
		for _, departure := range to.unawaited {
			if !(Resources{}).Within(room) && awaited(departure) {
				room = room.Add(o.ledger.vms[p.Moves[departure].VM].promise)
			}
		}
		if !(Resources{}).Within(room) {
			needed = append(needed, to.unawaited...)
		}
		for _, earlier := range needed {
			if !awaited(earlier) {
				return fmt.Errorf("move %d: %s to %s: it could start too early, as it does not wait for move %d, which takes %s from %s",
					i+1, s.VMs[move.VM].ID, s.Hosts[move.To].ID, earlier+1, s.VMs[p.Moves[earlier].VM].ID, s.Hosts[p.Moves[earlier].From].ID)
			}
		}
		from.unawaited = append(from.unawaited, i)
		o.ledger.Assign(move.VM, move.To)
	}
	return nil
}

// awaitedBy returns a test of whether a move ends before move i starts. It looks
// only as far back as it is asked.
func (o *orderer) awaitedBy(i int) func(earlier int) bool {
	stamp, next := i+1, i
	o.reached[i] = stamp
	return func(earlier int) bool {
		for ; next > earlier && o.reached[earlier] != stamp; next-- {
			if o.reached[next] == stamp {
				for _, before := range o.moves[next].After {
					o.reached[before] = stamp
				}
			}
		}
		return o.reached[earlier] == stamp
	}
}

func newOrderer(s *Snapshot, p Plan) *orderer {
	return &orderer{
		ledger: NewLedger(s), moves: slices.Clone(p.Moves), doors: make(map[int]*door), ofRule: make(map[int][]int),
		latest: make(map[int]int), crowds: make([]bool, len(p.Moves)), reached: make([]int, len(p.Moves)),
	}
}

type orderer struct {
	ledger *Ledger
	moves  []Move
	doors  map[int]*door
	// ofRule holds the moves so far of each apart rule's VMs.
	ofRule map[int][]int
	// crowds marks the moves that join a VM which they should be apart from.
	crowds []bool
	// latest holds each VM's last move so far.
	latest map[int]int
	// reached stamps the moves that the one in hand is known to wait for.
	reached []int
}

// forVM makes a move wait for the same VM's earlier one.
func (o *orderer) forVM(i int) (after []int) {
	vm := o.moves[i].VM
	if earlier, moved := o.latest[vm]; moved {
		after = append(after, earlier)
	}
	o.latest[vm] = i
	return after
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
