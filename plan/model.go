package plan

import (
	"context"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/reassign"
)

// model puts the planner's cluster to the search: units are its items, and hosts its bins.
// The feasibility rule's sums become its columns, and the rest is asked of a ledger.
type model struct {
	*reassign.Search
	units   []*unit
	itemOf  map[*unit]int
	pending []bool
	prices  []float64

	ledger *cluster.Ledger
	leeway cluster.Leeway
	// plain marks the items that the ledger need not hear of; their cores are all that counts.
	plain       []bool
	cores, most []int64
	// allowed, if set, limits where each item may go.
	allowed func(u *unit, host int) bool
}

// problem is a [reassign.Problem] with what makes a model of it.
type problem struct {
	reassign.Problem
	units []*unit
}

// searchable returns the units that a search may move.
func (p *planner) searchable(cooling bool) (units []*unit) {
	rests := func(vm int) bool {
		return !cooling && p.coolingDown(vm) || p.leeway&cluster.Reluctantly == 0 &&
			slices.ContainsFunc(p.ledger.RulesOf(vm), func(rule int) bool { return p.basis.Rules[rule].Kind == cluster.NeverMove })
	}
	for _, u := range p.units {
		if p.movable(u) && !slices.ContainsFunc(u.vms, rests) {
			units = append(units, u)
		}
	}
	return units
}

// newProblem returns that of moving some units from where they now are. Beside the feasibility
// rule's sums it keeps smoothed use within each host, so that no repair is needed next.
func (p *planner) newProblem(units []*unit, more ...cluster.Sum) *problem {
	q := &problem{units: units}
	sums := append(p.ledger.Sums(), more...)
	smoothed := func(what string, scale float64, part func(load) float64) cluster.Sum {
		return cluster.Sum{
			Cause: cluster.InUse, What: what, Need: func(vm int) int64 { return int64(scale * part(p.vms[vm].measured)) },
			Free: func(host int) int64 {
				return int64(scale * ((1+1e-9)/part(p.inverse[host]) - part(p.demands[host].measured)))
			},
		}
	}
	if !p.leavesLoad {
		sums = append(sums, smoothed("cpu", 1e6, func(l load) float64 { return l.cpu }), smoothed("memory", 1, func(l load) float64 { return l.memory }))
	}
	for _, u := range units {
		q.Home, q.Moves = append(q.Home, p.home(u)), append(q.Moves, len(u.vms))
	}
	var needs, limits [][]float64
	for _, sum := range sums {
		need, limit := make([]float64, len(units)), make([]float64, len(p.awake))
		for host := range limit {
			limit[host] = float64(sum.Free(host))
		}
		for i, u := range units {
			for _, vm := range u.vms {
				need[i] += float64(sum.Need(vm))
			}
			limit[q.Home[i]] += need[i]
		}
		implied := false
		for c := range needs {
			implied = implied || implies(needs[c], limits[c], need, limit)
		}
		if !implied && binds(need, limit) {
			needs, limits = append(needs, need), append(limits, limit)
		}
	}
	q.Need, q.Limit = transposed(needs, len(units)), transposed(limits, len(p.awake))
	return q
}

// binds reports whether some items could pass any bin's limit.
func binds(need, limit []float64) bool {
	total := 0.0
	for _, amount := range need {
		total += amount
	}
	return total > 0 && total > slices.Min(limit)
}

// implies reports whether whatever keeps within one column keeps within another.
func implies(need, limit, otherNeed, otherLimit []float64) bool {
	ratio := 0.0
	for i := range need {
		if otherNeed[i] > 0 {
			ratio = max(ratio, otherNeed[i]/need[i])
		}
	}
	for bin := range limit {
		if !(ratio*max(limit[bin], 0) <= otherLimit[bin]) {
			return false
		}
	}
	return true
}

// transposed returns rows that lie side by side in memory.
func transposed(columns [][]float64, rows int) [][]float64 {
	out, cells := make([][]float64, rows), make([]float64, 0, rows*len(columns))
	for row := range out {
		for _, column := range columns {
			cells = append(cells, column[row])
		}
		out[row] = cells[row*len(columns) : len(cells) : len(cells)]
	}
	return out
}

// newModel starts a search on which only the hosts that pass a test, and are not overfull, are open.
func (p *planner) newModel(ctx context.Context, q *problem, budget reassign.Budget, stream int, open func(host int) bool) *model {
	m := &model{units: q.units, itemOf: make(map[*unit]int, len(q.units)), ledger: cluster.NewLedger(p.basis), leeway: p.leeway, pending: p.controller.pending}
	for _, move := range p.moves {
		m.ledger.Put(move.VM, move.Seat())
	}
	for i, u := range q.units {
		var cores, disks int64
		for _, vm := range u.vms {
			cores, disks = max(cores, p.basis.VMs[vm].Size[cluster.CPU]), disks+p.basis.VMs[vm].DiskBytes()
		}
		m.itemOf[u], m.cores, m.prices = i, append(m.cores, cores), append(m.prices, float64(len(u.vms))+float64(disks)/float64(bytesPerGain))
		m.plain = append(m.plain, len(u.vms) == 1 && m.ledger.Plain(u.vms[0]))
	}
	for host := range p.awake {
		m.most = append(m.most, p.basis.Hosts[host].MostCores())
	}
	m.Search = reassign.New(ctx, q.Problem, m, budget, p.Seed, uint64(stream))
	for host := range p.awake {
		m.SetOpen(host, open(host) && p.basis.Hosts[host].Usable() && !m.Overfull(host))
	}
	return m
}

// Price implements [reassign.Model].
func (m *model) Price(item, host int) float64 {
	if m.pending != nil && m.pending[host] {
		return 2 * m.prices[item]
	}
	return m.prices[item]
}

// Try implements [reassign.Model].
func (m *model) Try(shifts []reassign.Shift) (float64, bool) {
	plain := true
	for _, s := range shifts {
		if s.To != reassign.Outside && (m.cores[s.Item] > m.most[s.To] || m.allowed != nil && !m.allowed(m.units[s.Item], s.To)) {
			return 0, false
		}
		plain = plain && m.plain[s.Item]
	}
	if plain {
		return 0, true
	}
	for _, s := range shifts {
		m.put(s.Item, cluster.NoHost)
	}
	for _, s := range shifts {
		for _, vm := range m.units[s.Item].vms {
			if m.plain[s.Item] || s.To == reassign.Outside {
				continue
			}
			if !m.ledger.Admits(vm, s.To, m.leeway) {
				m.Undo(shifts)
				return 0, false
			}
			m.ledger.Assign(vm, s.To)
		}
	}
	return 0, true
}

// Undo implements [reassign.Model].
func (m *model) Undo(shifts []reassign.Shift) {
	for _, s := range shifts {
		m.put(s.Item, cluster.NoHost)
	}
	for _, s := range shifts {
		m.put(s.Item, s.From)
	}
}

func (m *model) put(item, host int) {
	for i := 0; !m.plain[item] && i < len(m.units[item].vms); i++ {
		m.ledger.Assign(m.units[item].vms[i], host)
	}
}

// relocations returns what leads to an assignment of the search, the largest unit first.
func (m *model) relocations(at []int, reason func(u *unit, from int) string) (list []relocation) {
	for item, host := range at {
		if u := m.units[item]; host != m.Home[item] {
			list = append(list, relocation{u, host, reason(u, m.Home[item])})
		}
	}
	slices.SortStableFunc(list, byBulk)
	return list
}

// fewerMoves looks for an assignment to the same open hosts that takes fewer moves, until some progress.
func (m *model) fewerMoves(until float64, least int) {
	// Among many hosts a kick is dear, and a rebuild is likely to find a better gap.
	rebuilds := 0.5
	if len(m.units) > manyUnits {
		rebuilds = 0.95
	}
	m.Anneal(reassign.Schedule{
		Hot: 0.2, Cold: 0.1, Until: until, MostMoved: math.MaxInt / 2, Kicks: 0.9, KickSteps: 10, Homeward: true, Rebuilds: rebuilds, Detour: 3,
		Stage: func() bool { return m.Moved > least },
	})
}
