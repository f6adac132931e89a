package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/internal/reassign"
)

// The work of a search is counted in the shifts and swaps that it weighs, of which a core does
// some 30 million a second.
const (
	// repairWork is that for each VM that must move, and mostRepairWork for all.
	repairWork, mostRepairWork = 300_000, 40_000_000
	// loopShare divides the work of a round that others follow, and go on from.
	loopShare = 50
	// manyUnits is the size from which one search does better than two for the same work.
	manyUnits = 2000
)

// chains returns how many searches run side by side. It does not depend on the cores, so that
// any machine gives the same plan.
func (q *problem) chains() int {
	if len(q.units) > manyUnits {
		return 1
	}
	return 2
}

// budgetOf returns that of one search, which is given a share of the time that is left.
func (p *planner) budgetOf(work int, timeShare float64) reassign.Budget {
	if !p.controller.settles {
		work /= loopShare
	}
	b := reassign.Budget{Work: int64(cmp.Or(p.Effort, 1) * float64(work))}
	if p.Time > 0 {
		b.Time = max(time.Duration(timeShare*float64(p.Time-time.Since(p.began))), time.Millisecond)
	}
	return b
}

// searchAll runs some searches side by side.
func searchAll[T any](count int, search func(stream int) T) []T {
	results := make([]T, count)
	_ = parallel.Each(count, func(i int) error { // No search fails.
		results[i] = search(i)
		return nil
	})
	return results
}

// tryEach carries out each of some lists of relocations in turn, and keeps the one that
// can be ordered with the least score, and then the fewest moves.
func (p *planner) tryEach(lists [][]relocation, score func() float64) bool {
	mark, outOfMoves := len(p.moves), p.outOfMoves
	var best []cluster.Move
	least := score()
	for _, list := range lists {
		p.run(list)
		if s := score(); s < least || s == least && len(p.moves)-mark < len(best) {
			best, least = slices.Clone(p.moves[mark:]), s
		}
		p.rollBack(mark)
	}
	p.redo(best...)
	p.wakeTargets(mark)
	p.outOfMoves = outOfMoves || p.outOfMoves && least > 0
	return best != nil
}

// eject makes the repairs that no single move can, by the search: units that must leave
// their hosts push others aside, and those push others. It reports whether it mended anything.
func (p *planner) eject(ctx context.Context) bool {
	q := p.newProblem(p.searchable(true))
	tasks := p.evictions(q)
	if len(tasks) == 0 || len(p.moves) >= p.MaxMoves {
		p.outOfMoves = p.outOfMoves || len(tasks) > 0
		return false
	}
	count := len(slices.Concat(tasks...))
	budget, reasons := p.budgetOf(min(repairWork*(count+4), mostRepairWork), 0.4), map[*unit]string{}
	for _, item := range slices.Concat(tasks...) {
		reasons[q.units[item]] = p.whyLeave(q.units[item])
	}
	why := func(u *unit, from int) string { return cmp.Or(reasons[u], "to make room on "+p.basis.Hosts[from].ID) }
	found := searchAll(q.chains(), func(stream int) [][]relocation {
		m := p.newModel(ctx, q, budget, stream, anyHost)
		m.allowed = func(u *unit, host int) bool { return host != q.Home[m.itemOf[u]] || reasons[u] == "" }
		// All at once takes the fewest moves. Failing that, whole hosts are worth more than single VMs.
		done := m.Evict(slices.Concat(tasks...), m.patience(count))
		if !done && m.pending != nil {
			return nil // A wave is of no use unless it is whole.
		}
		for i := 0; i < len(tasks) && !done && len(tasks) > 1; i++ {
			m.Evict(tasks[i], m.patience(len(tasks[i]))/4)
		}
		for _, item := range slices.Concat(tasks...) {
			if m.At()[item] == q.Home[item] {
				m.Evict([]int{item}, m.patience(1)/16)
			}
		}
		first := m.relocations(m.At(), why)
		// An assignment may have no safe order, so some on the way are kept too.
		lists := [][]relocation{first}
		for _, until := range []float64{0.3, 0.6, 0.8, 1} {
			m.fewerMoves(until, count)
			lists = append(lists, m.relocations(m.At(), why))
		}
		return lists
	})
	return p.tryEach(slices.Concat(found...), p.faults)
}

// patience is how many steps an eviction of some items may take: small clusters can afford
// many, and large ones need them.
func (m *model) patience(items int) int { return 2000 + 40*items }

// evictions returns the items that must leave their hosts, in a list for each host, those with
// the least first. It leaves out those that no host could take.
func (p *planner) evictions(q *problem) [][]int {
	byHost, mustGo := map[int][]int{}, map[*unit]bool{}
	for rule, r := range p.basis.Rules {
		if r.Prefer || r.Binds() || r.Kind == cluster.Together || p.ledger.Broken(rule) == 0 {
			continue
		}
		// Strays are lifted for as long as that helps.
		t := trial{planner: p}
		for _, vm := range slices.SortedStableFunc(slices.Values(p.ledger.Strays(rule)), func(a, b int) int { return cmp.Compare(p.unitOf[a].bulk, p.unitOf[b].bulk) }) {
			if u := p.unitOf[vm]; p.movable(u) && slices.Contains(p.ledger.Strays(rule), vm) {
				mustGo[u] = true
				t.lift(u.vms)
			}
		}
		t.revert()
	}
	for host := range p.awake {
		t := trial{planner: p}
		for what, frees := p.excess(host); what != ""; what, frees = p.excess(host) {
			units := slices.DeleteFunc(p.unitsOn(host), func(u *unit) bool { return frees(u) == 0 })
			if len(units) == 0 {
				break
			}
			mustGo[units[0]] = true
			t.lift(units[0].vms)
		}
		t.revert()
	}
	for item, u := range q.units {
		if (mustGo[u] || p.whyLeave(u) != "" && slices.ContainsFunc(u.vms, func(vm int) bool { return p.mustLeave(vm) != "" })) && p.couldGo(q, item) {
			byHost[q.Home[item]] = append(byHost[q.Home[item]], item)
		}
	}
	var tasks [][]int
	for _, host := range slices.SortedFunc(maps.Keys(byHost), func(a, b int) int { return cmp.Or(len(byHost[a])-len(byHost[b]), a-b) }) {
		tasks = append(tasks, byHost[host])
	}
	return tasks
}

// couldGo reports whether another host would take an item if all that can move were gone.
func (p *planner) couldGo(q *problem, item int) bool {
	for host, limit := range q.Limit {
		fits := host != q.Home[item] && p.basis.Hosts[host].Usable() && p.suits(q.units[item], host)
		for c, need := range q.Need[item] {
			fits = fits && (need == 0 || need <= limit[c])
		}
		if fits {
			return true
		}
	}
	return false
}

// whyLeave returns a reason for which a unit should leave its host, or "".
func (p *planner) whyLeave(u *unit) string {
	for _, vm := range u.vms {
		if why := p.mustLeave(vm); why != "" {
			return why
		}
		for _, rule := range p.ledger.RulesOf(vm) {
			if !p.basis.Rules[rule].Prefer && p.ledger.Broken(rule) > 0 && slices.Contains(p.ledger.Strays(rule), vm) {
				return p.toMend(rule)
			}
		}
	}
	if what, frees := p.excess(p.where(u.vms[0])); what != "" && frees(u) > 0 {
		return p.basis.Hosts[p.where(u.vms[0])].ID + " " + what
	}
	return ""
}

// faults measures what is left to repair. A drained host that is not empty counts for much.
func (p *planner) faults() (count float64) {
	const unemptied = 100
	for rule := range p.basis.Rules {
		if !p.basis.Rules[rule].Prefer {
			count += float64(p.ledger.Broken(rule))
		}
	}
	for host := range p.awake {
		if held := p.ledger.Held(host); held == 0 {
			continue
		} else if p.basis.Hosts[host].Maintenance {
			count += unemptied + 2*float64(held)
		} else if what, _ := p.excess(host); what != "" {
			count++
		}
	}
	for vm := range p.vms {
		if host := p.where(vm); host != cluster.NoHost && p.basis.VMs[vm].Needs != nil && p.ledger.Misfit(vm, host).Refused() {
			count++
		}
	}
	return count
}
