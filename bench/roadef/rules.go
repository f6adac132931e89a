package roadef

import (
	"slices"

	"github.com/tonnage/tonnage/internal/reassign"
)

// rules is a [reassign.Model]: conflicts, spread, dependencies, and the costs of moving.
type rules struct {
	*Instance
	// unit is the cost that the search sees as 1.
	unit                                   float64
	onMachine, inLocation, inNeighbourhood tally
	// locations and moved are counts for each service, and withMoved counts the services by the latter.
	locations, moved, withMoved []int
	mostMoved                   int
}

// tally counts each service's processes in each place.
type tally struct {
	places int
	counts []int16
}

func newTally(services, places int) tally { return tally{places, make([]int16, services*places)} }

func (t tally) of(service, place int) *int16 { return &t.counts[service*t.places+place] }

func newRules(in *Instance, unit float64) *rules {
	services, locations, neighbourhoods := len(in.services), 0, 0
	for _, m := range in.machines {
		locations, neighbourhoods = max(locations, m.location+1), max(neighbourhoods, m.neighbourhood+1)
	}
	r := &rules{
		Instance: in, unit: unit, locations: make([]int, services), moved: make([]int, services), withMoved: make([]int, len(in.processes)+1),
		onMachine: newTally(services, len(in.machines)), inLocation: newTally(services, locations), inNeighbourhood: newTally(services, neighbourhoods),
	}
	r.withMoved[0] = services
	for p, m := range in.initial {
		r.count(p, m, 1)
	}
	return r
}

// count adds a process to a machine, or with -1 takes it away.
func (r *rules) count(p, m, by int) {
	if m == reassign.Outside {
		return
	}
	s := r.processes[p].service
	*r.onMachine.of(s, m) += int16(by)
	*r.inNeighbourhood.of(s, r.machines[m].neighbourhood) += int16(by)
	there := r.inLocation.of(s, r.machines[m].location)
	if *there += int16(by); *there == 0 || *there == int16(by) {
		r.locations[s] += by
	}
	if m != r.initial[p] {
		r.withMoved[r.moved[s]]--
		r.moved[s] += by
		r.withMoved[r.moved[s]]++
		if r.moved[s] > r.mostMoved || r.withMoved[r.mostMoved] == 0 {
			r.mostMoved = r.moved[s]
		}
	}
}

// Price implements [reassign.Model].
func (r *rules) Price(p, m int) float64 {
	return (r.processWeight*r.processes[p].moveCost + r.machineWeight*r.machines[r.initial[p]].moveCost[m]) / r.unit
}

// Try implements [reassign.Model].
func (r *rules) Try(shifts []reassign.Shift) (float64, bool) {
	before := r.mostMoved
	for _, shift := range shifts {
		r.count(shift.Item, shift.From, -1)
		r.count(shift.Item, shift.To, 1)
	}
	if slices.ContainsFunc(shifts, r.breaks) {
		r.Undo(shifts)
		return 0, false
	}
	return r.serviceWeight * float64(r.mostMoved-before) / r.unit, true
}

// Undo implements [reassign.Model].
func (r *rules) Undo(shifts []reassign.Shift) {
	for _, shift := range shifts {
		r.count(shift.Item, shift.To, -1)
		r.count(shift.Item, shift.From, 1)
	}
}

// breaks reports whether a shift that has been made broke a rule.
func (r *rules) breaks(shift reassign.Shift) bool {
	s := r.processes[shift.Item].service
	if r.locations[s] < r.services[s].spread {
		return true
	}
	var area int
	present := func(s int) bool { return *r.inNeighbourhood.of(s, area) > 0 }
	if shift.To != reassign.Outside {
		area = r.machines[shift.To].neighbourhood
		if *r.onMachine.of(s, shift.To) > 1 || slices.ContainsFunc(r.services[s].needs, func(other int) bool { return !present(other) }) {
			return true
		}
	}
	if shift.From == reassign.Outside {
		return false
	}
	area = r.machines[shift.From].neighbourhood
	return !present(s) && slices.ContainsFunc(r.services[s].neededBy, present)
}

// standing returns the load and balance costs of a machine.
func (in *Instance) standing(m int, load []float64) (cost float64) {
	machine := &in.machines[m]
	for r, safety := range machine.safety {
		if over := load[r] - safety; over > 0 {
			cost += in.resources[r].weight * over
		}
	}
	for _, b := range in.balances {
		if lack := b.target*(machine.capacity[b.first]-load[b.first]) - (machine.capacity[b.second] - load[b.second]); lack > 0 {
			cost += b.weight * lack
		}
	}
	return cost
}

func (in *Instance) loads(assignment []int) [][]float64 {
	loads := make([][]float64, len(in.machines))
	for m := range loads {
		loads[m] = make([]float64, len(in.resources))
	}
	for p, m := range assignment {
		for r, need := range in.processes[p].need {
			loads[m][r] += need
		}
	}
	return loads
}

// Cost returns the challenge's objective.
func (in *Instance) Cost(assignment []int) (cost float64) {
	for m, load := range in.loads(assignment) {
		cost += in.standing(m, load)
	}
	r := newRules(in, 1)
	for p, m := range assignment {
		if m != in.initial[p] {
			r.count(p, m, 1)
			cost += r.Price(p, m)
		}
	}
	return cost + in.serviceWeight*float64(r.mostMoved)
}
