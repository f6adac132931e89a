package reassign

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// apart keeps items 0 and 1 in different bins, and follows the search with an assignment of its own.
type apart struct{ at []int }

func (*apart) Price(int, int) float64 { return 1 }

func (m *apart) Try(shifts []Shift) (float64, bool) {
	for _, shift := range shifts {
		m.at[shift.Item] = shift.To
	}
	if m.at[0] == m.at[1] && m.at[0] != Outside {
		m.Undo(shifts)
		return 0, false
	}
	return 0, true
}

func (m *apart) Undo(shifts []Shift) {
	for _, shift := range shifts {
		m.at[shift.Item] = shift.From
	}
}

func randomProblem(random *rand.Rand) Problem {
	p := Problem{Cost: func(bin int, load []float64) float64 { return float64(bin) * load[0] }}
	for range 6 {
		p.Limit = append(p.Limit, []float64{4, 4})
	}
	for item := range 30 {
		need, home := []float64{float64(1 + random.IntN(9)), float64(1 + random.IntN(9))}, item%6
		p.Need, p.Home = append(p.Need, need), append(p.Home, home)
		p.Limit[home][0], p.Limit[home][1] = p.Limit[home][0]+need[0], p.Limit[home][1]+need[1]
	}
	return p
}

// costOf works it out afresh, and is +Inf if a bin is overfull.
func costOf(p Problem, at []int) (cost float64) {
	for bin, limit := range p.Limit {
		load := make([]float64, 2)
		for item := range at {
			if at[item] == bin {
				load[0], load[1] = load[0]+p.Need[item][0], load[1]+p.Need[item][1]
				if bin != p.Home[item] {
					cost++
				}
			}
		}
		if cost += p.Cost(bin, load); load[0] > limit[0] || load[1] > limit[1] {
			return math.Inf(1)
		}
	}
	return cost
}

func TestAnnealKeepsItsBooks(t *testing.T) {
	for name, plan := range map[string]Schedule{
		"plain": {Hot: 3, Cold: 0.1},
		"kicks": {Hot: 3, Cold: 0.1, Kicks: 0.5, KickSteps: 10, Rebuilds: 0.3, Detour: 50},
		"tolls": {Hot: 3, Cold: 0.1, Toll: 1},
		// It wanders off from its best for longer than the journal lasts.
		"warming": {Hot: 0.5, Cold: 1e9, Toll: 1},
	} {
		for seed := range uint64(3) {
			p := randomProblem(rand.New(rand.NewPCG(seed, 1)))
			m := &apart{slices.Clone(p.Home)}
			s := New(t.Context(), p, m, Budget{Work: 2_000_000}, seed, 0)
			plan.Until, plan.MostMoved = 1, 30
			s.Anneal(plan)
			if gain := costOf(p, s.At()) - costOf(p, p.Home); gain != s.Total || gain >= 0 || !slices.Equal(m.at, s.At()) || m.at[0] == m.at[1] {
				t.Errorf("%s, seed %d: the search counts %v for %v, and has %v for the model's %v", name, seed, s.Total, gain, s.At(), m.at)
			}
		}
	}
}

func TestAFailedEvictionChangesNothing(t *testing.T) {
	p := randomProblem(rand.New(rand.NewPCG(1, 2)))
	m := &apart{slices.Clone(p.Home)}
	s := New(t.Context(), p, m, Budget{Work: 1e6}, 1, 0)
	s.SetOpen(0, false)
	s.SetOpen(1, false)
	if s.Evict(slices.Concat(s.Held(0), s.Held(1)), 100) || !slices.Equal(s.At(), p.Home) || !slices.Equal(m.at, p.Home) || s.Total != 0 {
		t.Errorf("it ends at %v, at a cost of %v", s.At(), s.Total)
	}
}
