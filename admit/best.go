package admit

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/admit/internal/branch"
	"github.com/tonnage/tonnage/admit/internal/exact"
	"github.com/tonnage/tonnage/admit/internal/lanes"
	"github.com/tonnage/tonnage/admit/internal/relax"
	"github.com/tonnage/tonnage/admit/internal/repack"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/workload"
)

func addBest(r *registry.Registry[Policy]) {
	r.Add(Description{Name: "best", Source: registry.Original, Summary: "exact where that is cheap, and otherwise a search, with an upper bound"},
		func(_ registry.Values, seed uint64) (Policy, error) { return onServing{best{seed}}, nil })
}

// best takes the heaviest of several first answers, and anneals it unless one is proven.
type best struct{ seed uint64 }

// scarcities are the shares of its resources' cost that a request is charged, in
// each greedy order. Near 1, a request must pay its way; lower, large ones go first.
var scarcities = [...]float64{0.96, 0.75}

func (b best) Admit(ctx context.Context, p *Problem, options Options) (Answer, error) {
	began := time.Now()
	promised, err := p.promisedSlots()
	if err != nil {
		return Answer{}, err
	}
	pooled, loose := p.pooled()
	answers, relaxation, err := p.firstAnswers(ctx, pooled, options)
	if err != nil {
		return Answer{}, err
	}
	if i := slices.IndexFunc(answers, func(a Answer) bool { return a.Optimal }); i >= 0 {
		slots, most := answers[i].Slots, repack.Weight(p.Requests, answers[i].Slots)
		if loose {
			slots = p.repair(slots, promised)
		}
		if slots = p.complete(ctx, slots, relaxation.Cost, 0); repack.Weight(p.Requests, slots) >= most {
			return Answer{Slots: slots, Optimal: true}, nil
		}
		relaxation.Bound = min(relaxation.Bound, most)
	}

	filling := time.Now()
	tries := []func() []cluster.Slot{}
	for _, scarcity := range scarcities {
		tries = append(tries, func() []cluster.Slot { return p.complete(ctx, promised, relaxation.Cost, scarcity) })
	}
	for i, a := range answers {
		tries = append(tries, func() []cluster.Slot {
			if i < baselines || a.Slots == nil {
				return a.Slots
			}
			return p.complete(ctx, p.repair(a.Slots, promised), relaxation.Cost, scarcities[1])
		})
	}
	starts := make([][]cluster.Slot, len(tries))
	_ = parallel.Each(len(tries), func(i int) error { starts[i] = tries[i](); return nil })
	slots := p.heavier(starts...)

	budget := repack.Budget{Effort: cmp.Or(options.Effort, 1), Progress: options.Progress}
	if options.Time > 0 {
		// The last fill, the check and the reasons take about as long as those fills did.
		budget.Deadline = began.Add(options.Time - time.Since(filling))
	}
	problem := repack.Problem{Hosts: p.Hosts, Requests: p.Requests, Overcommit: p.Overcommit, Cost: relaxation.Cost, Bound: relaxation.Bound}
	small := branch.Suits(pooled.Hosts, pooled.Requests) && !loose
	deadline := budget.Deadline
	if small && !deadline.IsZero() {
		budget, _ = budget.Split(1 - proofBudget)
	}
	if loose {
		first, second := budget.Split(pooledBudget)
		found := p.repair(b.anneal(ctx, pooled, slots, relaxation, first), promised)
		slots = repack.Exchange(ctx, problem, p.heavier(slots, p.complete(ctx, found, relaxation.Cost, scarcities[1])), b.seed, second)
	} else {
		slots = b.anneal(ctx, pooled, slots, relaxation, budget)
	}
	proven := false
	if small && repack.Weight(p.Requests, slots) < relaxation.Bound {
		slots, proven = pooled.prove(ctx, slots, budget.Effort, deadline)
	}
	return Answer{Slots: p.complete(ctx, slots, relaxation.Cost, 0), Bound: relaxation.Bound, Optimal: proven}, nil
}

// proofBudget is the part of a time limit that a small problem keeps for branch and bound, since
// annealing soon finds its best answer.
const proofBudget = 0.75

// prove runs branch and bound until a deadline or, without one, for an effort.
func (p *Problem) prove(ctx context.Context, slots []cluster.Slot, effort float64, deadline time.Time) ([]cluster.Slot, bool) {
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
		effort = math.Inf(1)
	}
	return branch.Improve(ctx, p.Hosts, p.Requests, slots, effort)
}

// pooledBudget is the part of the search that a pooled problem gets if it is looser than the real one.
const pooledBudget = 0.5

// anneal searches a pooled problem.
func (b best) anneal(ctx context.Context, p *Problem, slots []cluster.Slot, relaxation relax.Relaxation, budget repack.Budget) []cluster.Slot {
	if heavy := p.heaviest(); heavy != nil {
		var first repack.Budget
		first, budget = budget.Split(heavyBudget)
		slots = b.repackHeavy(ctx, p, heavy, slots, relaxation.Cost, first)
	}
	return repack.Improve(ctx, repack.Problem{Hosts: p.Hosts, Requests: p.Requests, Cost: relaxation.Cost, Bound: relaxation.Bound}, slots, b.seed, budget)
}

// Under a time limit the methods that may prove an answer, which take about a second at
// an effort of 1, get an eighth of it, and at least enough for the smallest cases.
const secondsPerEffort, leastEffort = 8, 0.25

// The bound takes up to a quarter of a second at an effort of 1, and gets as much of a time limit.
const secondsPerBoundEffort = 2

// baselines is how many of the first answers come from the baseline policies.
const baselines = 2

// firstAnswers runs the baselines, the relaxation and the two methods that may
// prove an answer, side by side. Only the last two give way to a time limit, so
// that the answer is never worse than a baseline's.
func (p *Problem) firstAnswers(ctx context.Context, pooled *Problem, options Options) (answers []Answer, relaxation relax.Relaxation, err error) {
	limited, effort := ctx, cmp.Or(options.Effort, 1)
	boundEffort := effort
	if options.Time > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, options.Time/2)
		defer cancel()
		effort = max(options.Time.Seconds()/secondsPerEffort, leastEffort)
		boundEffort = options.Time.Seconds() / secondsPerBoundEffort
	}
	answers = make([]Answer, baselines+2)
	prove := func(i int, solve func(context.Context, []cluster.Host, []workload.Request, float64) ([]cluster.Slot, bool)) {
		answers[i].Slots, answers[i].Optimal = solve(limited, pooled.Hosts, pooled.Requests, effort)
	}
	jobs := []func() error{
		func() error { relaxation = relax.Solve(ctx, pooled.Hosts, pooled.Requests, boundEffort); return nil },
		func() error { prove(baselines, exact.Solve); return nil },
		func() error { prove(baselines+1, lanes.Solve); return nil },
		func() (err error) { answers[0], err = sawis{}.Admit(ctx, p, options); return err },
		func() (err error) { answers[1], err = fcfs{}.Admit(ctx, p, options); return err },
	}
	err = parallel.Each(len(jobs), func(i int) error { return jobs[i]() })
	return answers, relaxation, err
}

// repair returns slots that pass the check, with as many of the given ones as it can.
func (p *Problem) repair(slots, promised []cluster.Slot) []cluster.Slot {
	if _, err := p.checkSlots(slots); err == nil {
		return slots
	}
	order := booking.Which(len(slots), func(i int) bool { return slots[i].Host != cluster.NoHost })
	if p.hasNeeds() {
		// In order of start, whole devices are always found if their number is enough.
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(slots[a].Start, slots[b].Start) })
		kept := p.keepFitting(booking.RefuseAll(len(slots)), slots, order)
		if _, err := p.checkSlots(kept); err == nil {
			return kept
		}
	}
	return p.keepFitting(slices.Clone(promised), slots, order)
}

// keepFitting adds to kept each of the slots that still fits, and chooses its devices.
func (p *Problem) keepFitting(kept, slots []cluster.Slot, order []int) []cluster.Slot {
	lines := p.calendars(kept)
	for _, i := range order {
		if r, slot := &p.Requests[i], slots[i]; kept[i].Host == cluster.NoHost && lines[slot.Host].Fits(r, slot.Start) {
			kept[i] = lines.Book(r, slot.Host, slot.Start)
		}
	}
	return kept
}

// complete adds to slots every request that still fits, on time or else late, in
// order of weight less a share of cost.
func (p *Problem) complete(ctx context.Context, slots []cluster.Slot, cost []float64, scarcity float64) []cluster.Slot {
	surplus := func(i int32) float64 { return p.Requests[i].Weight - scarcity*cost[i] }
	f := p.fitterOver(slices.Clone(slots), func(a, b int32) int { return cmp.Compare(surplus(b), surplus(a)) })
	f.fillHosts(ctx)
	f.queue = slices.DeleteFunc(f.queue, func(q queuedRequest) bool { return p.Requests[q.request].MaxDelay == 0 })
	if len(f.queue) == 0 {
		return f.slots
	}
	lines := p.calendars(f.slots)
	for _, q := range f.queue {
		r := &p.Requests[q.request]
		for h := 0; h < len(lines) && ctx.Err() == nil; h++ {
			if start, ok := lines[h].Earliest(r, r.Start, r.Start+r.MaxDelay); ok {
				f.slots[q.request] = lines.Book(r, h, start)
				break
			}
		}
	}
	return f.slots
}
