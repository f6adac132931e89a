package plan

import (
	"context"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

const (
	// packWork is the work of packing for each unit, and mostPackWork for all: ten seconds.
	packWork, mostPackWork = 50_000, 250_000_000
	// closing is the share of the work that may go to emptying hosts, and the rest saves moves.
	closing = 0.6
	// closingFailures is how many hosts may resist being emptied before no more are tried.
	closingFailures = 4

	emptied = "its host can be emptied and powered off"
)

// pack leaves the fewest hosts on that it can, and then looks for fewer moves.
func (p *planner) pack(ctx context.Context) {
	q := p.newProblem(p.searchable(false))
	if least := p.hostsBound(); len(q.units) > 0 && p.hostsNeeded() > float64(least) {
		budget := p.budgetOf(min(packWork*len(q.units), mostPackWork), 0.7)
		p.tryEach(slices.Concat(searchAll(q.chains(), func(stream int) [][]relocation {
			return (&packing{planner: p, model: p.newModel(ctx, q, budget, stream, anyHost)}).search(least)
		})...), p.hostsNeeded)
	}
	for host := range p.awake {
		p.awake[host] = p.awake[host] && (p.ledger.Held(host) > 0 || !p.maySleep(host))
	}
}

func (p *planner) maySleep(host int) bool {
	h := &p.basis.Hosts[host]
	return !h.KeepOn && h.Usable() && (p.awaited == nil || !p.awaited[host])
}

// hostsNeeded counts the hosts that hold a VM, or are on and may not sleep.
func (p *planner) hostsNeeded() (count float64) {
	for host, awake := range p.awake {
		if p.ledger.Held(host) > 0 && p.basis.Hosts[host].State != cluster.Unknown || awake && !p.maySleep(host) {
			count++
		}
	}
	return count
}

// packing is one search for the hosts to leave on. It only reads the planner.
type packing struct {
	*planner
	*model
	// closable lists the hosts that could sleep, and atHome counts the moves that emptying each takes.
	closable []int
	atHome   []int
	// alike, if set, limits which hosts may be left on in each other's stead.
	alike func(a, b int) bool
}

func (k *packing) survey() {
	k.atHome = make([]int, len(k.awake))
	for item, host := range k.Home {
		k.atHome[host] += k.Moves[item]
	}
	for host := range k.awake {
		if k.maySleep(host) && k.atHome[host] == k.planner.ledger.Held(host) {
			k.closable = append(k.closable, host)
		}
	}
}

func (k *packing) found() []relocation {
	return k.relocations(k.At(), func(_ *unit, from int) string {
		if k.IsOpen(from) {
			return "to make room on " + k.basis.Hosts[from].ID
		}
		return emptied
	})
}

// search returns some packings, of which the later are the better if they can be ordered.
func (k *packing) search(least int) (found [][]relocation) {
	k.survey()
	on := 0
	for host, awake := range k.awake {
		if awake || k.IsOpen(host) && k.maySleep(host) {
			on++
		} else {
			k.SetOpen(host, false)
		}
	}
	var tough []int
	for on > least && len(tough) < closingFailures && k.Progress() < closing {
		host := k.nextToClose(tough)
		if host == cluster.NoHost {
			break
		}
		before := k.found()
		if !k.close(host, k.patience(len(k.Held(host)))*2) {
			tough = append(tough, host)
			continue
		}
		// The last steps are the tightest, and may have no safe order or pass the budget.
		if on--; k.MaxMoves < math.MaxInt && k.Moved > k.MaxMoves+k.MaxMoves/4 {
			found = append(found, before)
			break
		}
		found = append(found[max(len(found)-2, 0):], before)
	}
	return append(found, k.fewestMoves()...)
}

// fewestMoves keeps as many hosts open, and returns some ever shorter ways to that.
func (k *packing) fewestMoves() (found [][]relocation) {
	from := k.Progress()
	part := func(share float64) float64 { return from + (1-from)*share }
	k.fewerMoves(part(0.15), k.mustMove())
	k.exchange(part(0.45))
	for _, share := range []float64{0.7, 0.85, 0.95, 1} {
		k.fewerMoves(part(share), k.mustMove())
		found = append(found, k.found())
	}
	return found
}

func (k *packing) mustMove() (moves int) {
	for host, count := range k.atHome {
		if !k.IsOpen(host) {
			moves += count - len(k.Held(host))
		}
	}
	return moves
}

// close empties a host, or changes nothing.
func (k *packing) close(host, steps int) bool {
	mark := k.Mark()
	if k.SetOpen(host, false); !k.Evict(slices.Clone(k.Held(host)), steps) {
		k.Revert(mark)
		return false
	}
	return true
}

// slack returns how much room the open hosts have left in each column.
func (k *packing) slack() []float64 {
	free := make([]float64, len(k.Limit[0]))
	for host := range k.awake {
		for c := 0; c < len(free) && k.IsOpen(host); c++ {
			free[c] += k.Limit[host][c] - k.Load(host)[c]
		}
	}
	return free
}

// nextToClose returns the open host that takes the least of the scarcest room with it, and of
// those the one that takes the fewest moves; or NoHost if the rest could not hold all without any.
func (k *packing) nextToClose(tough []int) int {
	free := k.slack()
	best, least := cluster.NoHost, math.Inf(1)
	for _, host := range k.closable {
		share, fits := 0.0, k.IsOpen(host) && !slices.Contains(tough, host)
		for c, limit := range k.Limit[host] {
			share, fits = share+limit/max(free[c], 1), fits && limit <= free[c]
		}
		// One like a host that has resisted is tried last.
		if slices.ContainsFunc(tough, func(other int) bool { return slices.Equal(k.Limit[other], k.Limit[host]) }) {
			share += float64(len(free))
		}
		if fits && (share < least || share == least && k.burden(host) < k.burden(best)) {
			best, least = host, share
		}
	}
	return best
}

// burden is the moves that emptying a host takes. Leaving one asleep is cheaper than none.
func (k *packing) burden(host int) float64 {
	if !k.awake[host] {
		return -1
	}
	return float64(k.atHome[host])
}

// exchange looks for hosts that are cheaper to empty than some of those that have been, until some progress.
func (k *packing) exchange(until float64) {
	type pair struct{ opened, closed int }
	tried := map[pair]bool{}
	for k.Progress() < until {
		free := k.slack()
		best, most := pair{}, 0.0
		for _, opened := range k.closable {
			for i := 0; i < len(k.closable) && !k.IsOpen(opened) && len(k.Held(opened)) == 0; i++ {
				closed := k.closable[i]
				gain := k.burden(opened) - k.burden(closed)
				if !k.IsOpen(closed) || gain <= most || tried[pair{opened, closed}] || k.alike != nil && !k.alike(opened, closed) {
					continue
				}
				for c := range free {
					if k.Limit[closed][c]-k.Limit[opened][c] > free[c] {
						gain = 0
					}
				}
				if gain > 0 {
					best, most = pair{opened, closed}, gain
				}
			}
		}
		if most == 0 {
			return
		}
		tried[best] = true
		var homecoming []int
		for item, home := range k.Home {
			if home == best.opened {
				homecoming = append(homecoming, item)
			}
		}
		mark, before := k.Mark(), k.Moved
		k.SetOpen(best.opened, true)
		k.Bring(homecoming, best.opened)
		if !k.close(best.closed, k.patience(0)/10) || k.Moved > before || !k.awake[best.closed] && k.Moved == before {
			k.Revert(mark)
		}
		k.Spend(len(k.closable) * len(k.closable) / 8)
	}
}

// shortenEmptying replaces this pass's moves, which a policy made to empty some hosts, by fewer
// that empty as many, and load no host more than the policy loaded any.
func (p *planner) shortenEmptying(ctx context.Context, mark int, awakeBefore []bool) {
	moves, awake, on := slices.Clone(p.moves[mark:]), slices.Clone(p.awake), p.hostsNeeded()
	fullest := 0.0
	for _, m := range moves {
		fullest = max(fullest, p.shares(m.To).cpu)
	}
	p.rollBack(mark)
	copy(p.awake, awakeBefore)
	q := p.newProblem(p.searchable(false), p.expectedWithin(fullest))
	budget := p.budgetOf(min(packWork*len(q.units), mostPackWork)/4, 0.5)
	p.tryEach(slices.Concat(searchAll(q.chains(), func(stream int) [][]relocation {
		k := &packing{planner: p, model: p.newModel(ctx, q, budget, stream, func(host int) bool { return awakeBefore[host] })}
		k.survey()
		// Hosts that draw other watts are not to be exchanged for each other.
		k.alike = func(a, b int) bool { return slices.Equal(p.basis.Hosts[a].Power.Curve, p.basis.Hosts[b].Power.Curve) }
		var homeless []int
		for _, host := range k.closable {
			if !awake[host] {
				k.SetOpen(host, false)
				homeless = append(homeless, k.Held(host)...)
			}
		}
		if !k.Evict(homeless, k.patience(len(homeless))) {
			return nil
		}
		return k.fewestMoves()
	})...), p.hostsNeeded)
	if p.hostsNeeded() > on || len(p.moves)-mark >= len(moves) {
		p.rollBack(mark)
		p.redo(moves...)
		copy(p.awake, awake)
		return
	}
	for host := range p.awake {
		p.awake[host] = p.awake[host] && (p.ledger.Held(host) > 0 || !p.maySleep(host))
	}
}

// expectedWithin is the sum that keeps each host's expected CPU within a share, or where it is.
func (p *planner) expectedWithin(share float64) cluster.Sum {
	return cluster.Sum{
		Cause: cluster.InUse, What: "cpu", Need: func(vm int) int64 { return int64(1e6 * p.vms[vm].expected.cpu) },
		Free: func(host int) int64 {
			return max(int64(1e6*(share/p.inverse[host].cpu-p.demands[host].expected.cpu))+1000, 0)
		},
	}
}
