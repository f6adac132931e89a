package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/printable"
)

// Offer is a model of host, and its price.
type Offer struct {
	Model cluster.Host
	Price float64
}

// Mixture is how many hosts of each offer hold a fleet.
type Mixture struct {
	// Sizing has no Fleet if none was found below the ceiling. Its Bound holds for any mix.
	Sizing
	Counts []int
	// LeastPrice is a price below which no mix could do.
	LeastPrice float64
}

const (
	// MostOffers is the longest list to mix from.
	MostOffers = 16
	// mostMixes is about how many are weighed by volume; beyond that, counts go up in steps.
	mostMixes = 300_000
	// triedMixes is how many of the cheapest are tried at each margin.
	triedMixes = 3
)

// margins are the room beyond the fleet's volume that the mixes which are tried have.
var margins = []float64{0, 0.005, 0.01, 0.02, 0.035, 0.05, 0.08, 0.12, 0.2, 0.35, 0.6, 1, 2, 4}

// Mix is [Size] for the cheapest hosts from several offers, if they cost less than a ceiling.
func Mix(ctx context.Context, s *cluster.Snapshot, offers []Offer, ceiling float64, options Options) (Mixture, error) {
	options = sizeOptions(options)
	models := make([]cluster.Host, len(offers))
	for i := range offers {
		models[i] = offers[i].Model
	}
	samples := newFleet(s, models, slices.Repeat([]int{1}, len(offers)))
	if err := cmp.Or(s.Validate(), options.validate(), samples.Validate()); err != nil {
		return Mixture{}, fault.Input(err)
	}
	if len(offers) < 2 || len(offers) > MostOffers || slices.ContainsFunc(offers, func(o Offer) bool { return !(o.Price > 0) }) {
		return Mixture{}, fault.Inputf("a mix takes 2 to %d models, each with a price", MostOffers)
	}
	list, err := newPriceList(samples, offers)
	if err != nil {
		return Mixture{}, fault.Input(err)
	}
	result := Mixture{Sizing: Sizing{Bound: list.fewest()}}
	tried := map[string]bool{}
	for _, margin := range margins {
		mixes, least := list.cheapest(margin, ceiling)
		if margin == 0 {
			result.LeastPrice = least
		}
		for _, counts := range mixes {
			key := fmt.Sprint(counts)
			if tried[key] {
				continue
			}
			tried[key] = true
			if fleet := fill(ctx, newFleet(s, models, counts), options); fleet != nil || ctx.Err() != nil {
				result.Fleet, result.Counts = fleet, counts
				return result, ctx.Err()
			}
		}
	}
	return result, nil
}

// priceList weighs mixes by volume.
type priceList struct {
	prices []float64
	// Each row is a sum that the hosts must cover, after the loss of as many as are spare.
	rows  []volume
	spare int
}

type volume struct {
	need float64
	// has is what a host of each model adds, and bySize lists the models, the largest first.
	has    []float64
	bySize []int
}

// newPriceList takes a fleet with one empty host of each offer. VMs that only some models can
// take get rows of their own, which only those cover.
func newPriceList(samples *cluster.Snapshot, offers []Offer) (*priceList, error) {
	list := &priceList{spare: mostSpare(samples)}
	for _, o := range offers {
		list.prices = append(list.prices, o.Price)
	}
	room, takers, sets := ledgerWithoutRules(samples), make([]uint, len(samples.VMs)), map[uint]bool{1<<len(offers) - 1: true}
	for vm := range samples.VMs {
		for model := range offers {
			if room.Fits(vm, model) {
				takers[vm] |= 1 << model
			}
		}
		if sets[takers[vm]] = true; takers[vm] == 0 {
			return nil, fmt.Errorf("none of these hosts can take %s: %s", printable.Line(samples.VMs[vm].Title()), room.Obstacle(vm, 0, 0))
		}
	}
	add := func(need float64, has func(model int) float64) {
		row := volume{need: need}
		for model := range offers {
			row.has, row.bySize = append(row.has, has(model)), append(row.bySize, model)
		}
		slices.SortStableFunc(row.bySize, func(a, b int) int { return cmp.Compare(row.has[b], row.has[a]) })
		if need > 0 {
			list.rows = append(list.rows, row)
		}
	}
	for _, set := range slices.Sorted(maps.Keys(sets)) {
		for _, sum := range room.Sums() {
			need := 0.0
			for vm := range takers {
				if takers[vm]&^set == 0 {
					need += float64(sum.Need(vm))
				}
			}
			add(need, func(model int) float64 { return float64(set>>model&1) * float64(sum.Free(model)) })
		}
	}
	add(float64(leastHosts(samples)), func(int) float64 { return 1 })
	return list, nil
}

// fewest returns how many hosts it takes at the least.
func (l *priceList) fewest() (count int) {
	for _, row := range l.rows {
		count = max(count, l.spare+int(math.Ceil(row.need/row.has[row.bySize[0]]-1e-9)))
	}
	return count
}

func (l *priceList) covers(counts []int, margin float64) bool {
	for _, row := range l.rows {
		has, lost := 0.0, l.spare
		for _, model := range row.bySize {
			has += float64(max(counts[model]-lost, 0)) * row.has[model]
			lost = max(lost-counts[model], 0)
		}
		if has < row.need*(1+margin)*(1-1e-12) {
			return false
		}
	}
	return true
}

// cheapest returns the few mixes below a ceiling that cover the volume with some margin, and a
// price below which none does.
func (l *priceList) cheapest(margin, ceiling float64) (mixes [][]int, least float64) {
	// Past most, a model's hosts add nothing to any row.
	most, last, space := make([]int, len(l.prices)), len(l.prices)-1, 1.0
	for model, price := range l.prices {
		for _, row := range l.rows {
			if row.has[model] > 0 {
				most[model] = max(most[model], l.spare+int(min(math.Ceil(row.need*(1+margin)/row.has[model]), mostNewHosts)))
			}
		}
		if most[model] = int(min(float64(most[model]), math.Ceil(ceiling/price))); model < last {
			space *= float64(most[model]+1) / float64(model+1)
		}
	}
	step := int(math.Ceil(math.Pow(max(space/mostMixes, 1), 1/float64(last))))
	priceOf := func(counts []int) (price float64) {
		for model, count := range counts {
			price += float64(count) * l.prices[model]
		}
		return price
	}
	counts, limit := make([]int, len(l.prices)), ceiling
	var visit func(model int, spent float64)
	visit = func(model int, spent float64) {
		if model < last {
			for counts[model] = 0; counts[model] < most[model]+step && spent < limit; counts[model] += step {
				visit(model+1, spent)
				spent += float64(step) * l.prices[model]
			}
			return
		}
		if counts[last] = int(min(float64(most[last]), math.Ceil((limit-spent)/l.prices[last]))); !l.covers(counts, margin) {
			return
		}
		counts[last] = sort.Search(counts[last], func(count int) bool { counts[last] = count; return l.covers(counts, margin) })
		if priceOf(counts) < limit {
			mixes = append(mixes, slices.Clone(counts))
			slices.SortStableFunc(mixes, func(a, b []int) int { return cmp.Compare(priceOf(a), priceOf(b)) })
			if mixes = mixes[:min(len(mixes), triedMixes)]; len(mixes) == triedMixes {
				limit = priceOf(mixes[triedMixes-1])
			}
		}
	}
	visit(0, 0)
	if least = ceiling; len(mixes) > 0 {
		least = priceOf(mixes[0])
	}
	// Any mix that was stepped over is within a step of one that was weighed.
	return mixes, max(least-priceOf(slices.Repeat([]int{step - 1}, last)), 0)
}
