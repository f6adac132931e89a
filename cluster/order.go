package cluster

import (
	"fmt"
	"slices"
)

// Order returns a plan that passes [Check] with each move's After filled in: the
// same VM's earlier move, the moves that free its room, and those that one of its
// rules must see ended. Moves may then run in any order and any number at once, each
// holding room on both hosts, as long as none starts before those in its After have
// ended. It also fills in the devices that each move takes.
func Order(s *Snapshot, p Plan) Plan {
	o := newOrderer(s, p)
	for i := range o.moves {
		after := o.begin(i)
		// An arrival waits for all that earlier ones wait for, lest it take their room.
		to := o.at(o.moves[i].To)
		for len(to.unawaited) > 0 && !o.enters(i, &to.room) {
			o.leave(to.unawaited[0], &to.room)
			to.awaited, to.unawaited = append(to.awaited, to.unawaited[0]), to.unawaited[1:]
		}
		o.moves[i].After = slices.Compact(slices.Sorted(slices.Values(append(after, to.awaited...))))
		o.end(i)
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
		needed, awaited := o.begin(i), o.awaitedBy(i)
		to := o.at(move.To)
		room := to.room.Clone()
		for _, departure := range to.unawaited {
			if !o.enters(i, &room) && awaited(departure) {
				o.leave(departure, &room)
			}
		}
		if !o.enters(i, &room) {
			needed = append(needed, to.unawaited...)
		}
		for _, earlier := range needed {
			if !awaited(earlier) {
				return fmt.Errorf("move %d: %s to %s: it could start too early, as it does not wait for move %d, which takes %s from %s",
					i+1, s.VMs[move.VM].ID, s.Hosts[move.To].ID, earlier+1, s.VMs[p.Moves[earlier].VM].ID, s.Hosts[p.Moves[earlier].From].ID)
			}
		}
		o.end(i)
	}
	return nil
}

type orderer struct {
	ledger *Ledger
	moves  []Move
	// left holds the devices that each move gives up.
	left  []Devices
	hosts map[int]*traffic
	// ofRule holds the moves so far of each rule's VMs.
	ofRule map[int][]stagedMove
	// latest holds each VM's last move so far.
	latest map[int]int
	// reached stamps the moves that the one in hand is known to wait for.
	reached []int
}

type stagedMove struct {
	stage
	move int
}

// traffic is the moves to and from one host. room is what is left if every arrival so far has
// begun and only the awaited departures have ended.
type traffic struct {
	room               Room
	awaited, unawaited []int
}

func newOrderer(s *Snapshot, p Plan) *orderer {
	return &orderer{
		ledger: NewLedger(s), moves: slices.Clone(p.Moves), left: make([]Devices, len(p.Moves)), reached: make([]int, len(p.Moves)),
		hosts: make(map[int]*traffic), ofRule: make(map[int][]stagedMove), latest: make(map[int]int),
	}
}

func (o *orderer) at(host int) *traffic {
	if o.hosts[host] == nil {
		o.hosts[host] = &traffic{room: o.ledger.hosts[host].Clone()}
	}
	return o.hosts[host]
}

// begin makes move i on the ledger, and returns the earlier moves that it must wait for
// whatever room there is.
func (o *orderer) begin(i int) (after []int) {
	l, move := o.ledger, &o.moves[i]
	if earlier, moved := o.latest[move.VM]; moved {
		after = append(after, earlier)
	}
	for _, rule := range l.RulesOf(move.VM) {
		t := &l.tallies[rule]
		if t.Prefer || t.kind.independent {
			continue
		}
		to := t.domain(move.To)
		now := stagedMove{stage{step{from: move.From, to: move.To}, t.settled[to]+t.leaving[to] > 0}, i}
		for _, earlier := range o.ofRule[rule] {
			if t.kind.waits == nil || t.kind.waits(t, earlier.stage, now.stage) {
				after = append(after, earlier.move)
			}
		}
		if t.kind.waits == nil {
			o.ofRule[rule] = nil // The others are awaited through this one.
		}
		o.ofRule[rule] = append(o.ofRule[rule], now)
	}
	o.at(move.From)
	o.at(move.To)
	o.latest[move.VM], o.left[i] = i, l.Seat(move.VM).GPUs
	l.Put(move.VM, move.Seat())
	move.GPUs = l.Seat(move.VM).GPUs
	return after
}

func (o *orderer) end(i int) {
	from := o.at(o.moves[i].From)
	from.unawaited = append(from.unawaited, i)
	o.at(o.moves[i].To).room.Take(o.demand(i), o.moves[i].GPUs)
}

func (o *orderer) demand(i int) *Demand { return &o.ledger.vms[o.moves[i].VM].Demand }

func (o *orderer) enters(i int, room *Room) bool {
	return room.Fits(o.demand(i)) && room.Holds(o.demand(i), o.moves[i].GPUs)
}

func (o *orderer) leave(i int, room *Room) { room.Give(o.demand(i), o.left[i]) }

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
