package place

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// The worth of what a host has left, in GPUs, is usableWeight x what the mix could fill, less
// sliverWeight x what no share will, less its starvation.
const (
	usableWeight, sliverWeight = 0.3, 1.7
	// Shares count this many times in the mix, since they alone fill what other shares leave.
	shareWeight = 2.5
	// A shape that can use only a small part of the fleet's idle GPUs counts more, by this power. That
	// part is taken to be leastReach at least.
	scarcityPower, leastReach = 2.2, 0.05
	// fillChances is how many shares a device is taken to be offered before the fleet is full.
	fillChances = 30
	// grains divides a device.
	grains = 1000
	// mostShapes and mostShares are how many of the commonest are weighed.
	mostShapes, mostShares = 48, 32
	// A request counts half as much in the mix after this many later ones.
	halfLife = 10_000
)

// starving is how a lack of CPU or memory beside idle GPUs counts: by weight, once there is less than
// enough times what filling them takes.
type starving struct{ weight, enough float64 }

var ofCPU, ofMemory, ofFillers = starving{0.55, 0.85}, starving{0.7, 1.05}, starving{0.45, 1.35}

func (s starving) at(has, needs float64) float64 {
	const sharpness = 7
	if !(has < 3*needs) {
		return 0
	}
	return s.weight * math.Log1p(math.Exp(sharpness*(s.enough-has/needs))) / sharpness
}

// leftover is the policy "best" for GPUs. It takes the host and device whose worth to the requests
// seen so far falls least.
type leftover struct {
	arrivals, learnt int
	// byModel lists the shapes that each model suits, with their weights.
	byModel map[string][]weighed
	// fillings is by the grains that a device has free, and perGPU is what a whole one takes.
	fillings []filling
	perGPU   filling
	// worths holds that of each slot, as of its stamp.
	worths []scored
}

type weighed struct {
	*shape
	weight float64
}

// filling is what is expected once shares have filled a device: the GPU left, and what they take.
type filling struct{ waste, cpu, memory float64 }

// timeToLearn is often at first, and then every 200 requests or 2 %.
func timeToLearn(arrivals int) bool {
	every := 200
	for every*100 <= arrivals {
		every *= 2
	}
	return arrivals < every && arrivals&(arrivals-1) == 0 || arrivals%every == 0
}

func (l *leftover) arrive(k *packer, _ *shape) bool {
	if l.arrivals++; !timeToLearn(l.arrivals) {
		return false
	}
	fade := math.Exp2(-float64(l.arrivals-l.learnt) / halfLife)
	var mix []weighed
	var gpus, total float64
	l.learnt, l.perGPU, l.worths = l.arrivals, filling{}, make([]scored, len(k.stamps))
	for _, s := range k.shapes {
		if s.seen *= fade; s.count == 0 {
			continue
		}
		w := weighed{s, s.seen * s.gpus()}
		gpus, l.perGPU.cpu, l.perGPU.memory = gpus+w.weight, l.perGPU.cpu+float64(s.seen*float64(s.cpu)), l.perGPU.memory+float64(s.seen*float64(s.memory))
		if s.isShare() {
			w.weight *= shareWeight
		}
		mix, total = append(mix, w), total+w.weight
	}
	l.perGPU.cpu, l.perGPU.memory = l.perGPU.cpu/max(gpus, 1e-9), l.perGPU.memory/max(gpus, 1e-9)
	l.learnFillings(mix)
	l.learnScarcity(k, mix, total)
	return true
}

func (l *leftover) learnFillings(mix []weighed) {
	type share struct {
		size              int
		seen, cpu, memory float64
	}
	bySize, total := map[int]share{}, 0.0
	for _, s := range mix {
		if size := int((s.each*grains + cluster.Whole - 1) / cluster.Whole); s.isShare() {
			sum := bySize[size]
			bySize[size] = share{size, sum.seen + s.seen, sum.cpu + float64(s.seen*float64(s.cpu)), sum.memory + float64(s.seen*float64(s.memory))}
		}
	}
	shares := slices.SortedFunc(maps.Values(bySize), func(a, b share) int { return cmp.Or(cmp.Compare(b.seen, a.seen), a.size-b.size) })
	shares = shares[:min(len(shares), mostShares)]
	for _, s := range shares {
		total += s.seen
	}
	l.fillings = make([]filling, grains+1)
	for free := range l.fillings {
		l.fillings[free].waste = float64(free) / grains
	}
	// From the top down, so that each round reads the last one's.
	for range fillChances {
		for free := grains - 1; free > 0; free-- {
			now := l.fillings[free]
			next := now
			for _, s := range shares {
				if s.size <= free && l.fillings[free-s.size].waste < now.waste {
					rest, chance := &l.fillings[free-s.size], s.seen/total
					next.waste += float64(chance * (rest.waste - now.waste))
					next.cpu += float64(chance*(rest.cpu-now.cpu)) + s.cpu/total
					next.memory += float64(chance*(rest.memory-now.memory)) + s.memory/total
				}
			}
			l.fillings[free] = next
		}
	}
}

func (l *leftover) learnScarcity(k *packer, mix []weighed, total float64) {
	slices.SortStableFunc(mix, func(a, b weighed) int { return cmp.Compare(b.weight, a.weight) })
	mix = mix[:min(len(mix), 8*mostShapes)]
	idle, reach := 1e-9, make([]float64, len(mix))
	l.byModel = map[string][]weighed{}
	for h := range k.spaces {
		in := &k.spaces[h]
		l.byModel[in.model] = nil
		if left := in.idle(); left > 0 && k.problem.Hosts[h].Usable() {
			idle += left
			for i, s := range mix {
				if s.suits(in.model) {
					reach[i] += s.fills(in)
				}
			}
		}
	}
	for i := range mix {
		mix[i].weight *= math.Pow((reach[i]/idle+leastReach)/(1+leastReach), -scarcityPower) / total
	}
	slices.SortStableFunc(mix, func(a, b weighed) int { return cmp.Compare(b.weight, a.weight) })
	for model := range l.byModel {
		suited := slices.DeleteFunc(slices.Clone(mix), func(s weighed) bool { return !s.suits(model) })
		l.byModel[model] = suited[:min(len(suited), mostShapes)]
	}
}

// fills returns the GPU that whole copies of a shape could take.
func (s *shape) fills(in *space) float64 {
	if s.cpu > in.cpu || s.memory > in.memory {
		return 0
	}
	var parts uint32
	for _, free := range in.gpus {
		if free >= s.each {
			parts += uint32(free) / uint32(s.each)
		}
	}
	copies := int64(parts / uint32(s.count))
	if float64(copies)*float64(s.cpu) > float64(in.cpu) {
		copies = in.cpu / s.cpu
	}
	if float64(copies)*float64(s.memory) > float64(in.memory) {
		copies = in.memory / s.memory
	}
	return float64(float64(copies) * s.gpus())
}

func (l *leftover) worth(in *space) float64 {
	var usable, whole, partial float64
	var fillers filling
	for _, free := range in.gpus {
		if free == cluster.Whole {
			whole++
		} else if free > 0 {
			f := &l.fillings[free*grains/cluster.Whole]
			partial += float64(free)/float64(cluster.Whole) - f.waste
			fillers = filling{fillers.waste + f.waste, fillers.cpu + f.cpu, fillers.memory + f.memory}
		}
	}
	if whole+partial+fillers.waste == 0 {
		return 0
	}
	for _, s := range l.byModel[in.model] {
		usable += float64(s.weight * s.fills(in))
	}
	cpu, memory := float64(in.cpu), float64(in.memory)
	starved := (whole + partial) * (ofCPU.at(cpu, fillers.cpu+float64(whole*l.perGPU.cpu)) + ofMemory.at(memory, fillers.memory+float64(whole*l.perGPU.memory)))
	starved += float64(partial * max(ofFillers.at(cpu, fillers.cpu), ofFillers.at(memory, fillers.memory)))
	return float64(usableWeight*usable) - float64(sliverWeight*fillers.waste) - starved
}

func (l *leftover) score(k *packer, host int, _ *shape, before, after *space) float64 {
	slot := k.slot[host]
	if l.worths[slot].stamp != k.stamps[slot] {
		l.worths[slot] = scored{score: l.worth(before), stamp: k.stamps[slot]}
	}
	return l.worth(after) - l.worths[slot].score
}
