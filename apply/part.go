package apply

import (
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/snapshot"
)

// Needs lists, for each of a plan's [Steps], the others without which it cannot be made.
func Needs(p *snapshot.Plan) [][]int {
	first, last := len(p.PowerOn), len(p.PowerOn)+len(p.Moves)
	needs, group := make([][]int, last+len(p.PowerOff)), map[int]int{}
	for n, vms := range p.Basis.Groups() {
		for _, vm := range vms {
			group[vm] = n + 1
		}
	}
	latest := map[int]int{}
	for n, m := range p.Moves {
		i := first + n
		for _, earlier := range m.After {
			needs[i] = append(needs[i], first+earlier)
		}
		if woken := slices.Index(p.PowerOn, m.To); woken >= 0 {
			needs[i] = append(needs[i], woken)
		}
		if off := slices.Index(p.PowerOff, m.From); off >= 0 {
			// An eviction empties a host only while that is cordoned.
			if needs[last+off] = append(needs[last+off], i); p.Basis.Migration.Restart {
				needs[i] = append(needs[i], last+off)
			}
		}
		// VMs that must stay together go all or none.
		if other, met := latest[group[m.VM]]; met && group[m.VM] > 0 {
			needs[i], needs[other] = append(needs[i], other), append(needs[other], i)
		}
		latest[group[m.VM]] = i
	}
	return needs
}

// Part returns the plan of some of a plan's [Steps], or why those cannot be made without the others.
func Part(p *snapshot.Plan, chosen []bool) (*snapshot.Plan, error) {
	steps := Steps(p)
	if len(chosen) != len(steps) {
		return nil, fmt.Errorf("the plan has %d steps, and the choice is among %d", len(steps), len(chosen))
	} else if !slices.Contains(chosen, false) {
		return p, nil
	}
	for i, needs := range Needs(p) {
		if j := slices.IndexFunc(needs, func(j int) bool { return !chosen[j] }); j >= 0 && chosen[i] {
			return nil, fmt.Errorf("the step %q cannot be made without %q", steps[i], steps[needs[j]])
		}
	}
	part, renumbered := &snapshot.Plan{Goal: p.Goal, Basis: p.Basis, Drain: p.Drain}, make([]int, len(p.Moves))
	for i, step := range steps {
		switch n := i - len(p.PowerOn); {
		case !chosen[i]:
		case step.Action == PowerOn:
			part.PowerOn = append(part.PowerOn, p.PowerOn[i])
		case step.Action == PowerOff:
			part.PowerOff = append(part.PowerOff, p.PowerOff[n-len(p.Moves)])
		default:
			m := p.Moves[n]
			m.After, renumbered[n] = slices.Clone(m.After), len(part.Moves)
			for k, earlier := range m.After {
				m.After[k] = renumbered[earlier]
			}
			part.Moves = append(part.Moves, m)
		}
	}
	// A move that is left out may have made room that the others had no need to wait for.
	basis := p.Drained(p.Basis)
	if err := cluster.Check(basis, part.Plan); err != nil {
		return nil, fmt.Errorf("these steps are not safe without the others: %w", err)
	}
	part.Plan = cluster.Order(basis, part.Plan)
	part.InTurn = p.InTurn
	return part, nil
}
