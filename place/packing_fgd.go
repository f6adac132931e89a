package place

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// This file has fragmentation gradient descent and the baselines of its paper. Their scores are whole
// numbers, as Kubernetes' are, and their published figures depend on the ties that this makes.

const fgdPaper = `Weng et al., "Beware of Fragmentation: Scheduling GPU-Sharing Workloads with Fragmentation Gradient Descent", 2023`

// typicalShare is the part of all requests that fgd's mix covers.
const typicalShare = 0.95

// fgd takes the host and device where the GPU that typical requests cannot use grows least.
type fgd struct {
	// mix ignores memory, and its counts add up to 1.
	mix      []*shape
	arrivals int
}

// arrive takes the mix of a whole problem at once. That of a Fleet is of the arrivals so far.
func (f *fgd) arrive(k *packer, _ *shape) bool {
	f.arrivals++
	counts := map[*shape]float64{}
	switch {
	case k.problem.Fleet == nil && f.arrivals == 1:
		for i := range k.problem.Requests {
			counts[k.shapeOf(&k.problem.Requests[i])]++
		}
	case k.problem.Fleet != nil && timeToLearn(f.arrivals):
		for _, s := range k.shapes {
			counts[s] = s.seen
		}
	default:
		return false
	}
	f.mix = nil
	byKey, total, covered := map[string]*shape{}, 0.0, 0.0
	for _, s := range k.shapes {
		key := fmt.Sprint(s.cpu, s.count, s.each, s.models)
		if byKey[key] == nil {
			byKey[key] = &shape{cpu: s.cpu, count: s.count, each: s.each, models: s.models}
			f.mix = append(f.mix, byKey[key])
		}
		byKey[key].seen, total = byKey[key].seen+counts[s], total+counts[s]
	}
	slices.SortStableFunc(f.mix, func(a, b *shape) int { return cmp.Compare(b.seen, a.seen) })
	kept := 0
	for ; covered < typicalShare*total; kept++ {
		covered += f.mix[kept].seen
	}
	f.mix = f.mix[:kept]
	for _, s := range f.mix {
		s.seen /= covered
	}
	return true
}

func (f *fgd) fragment(in *space) (fragment float64) {
	idle := in.idle()
	for _, s := range f.mix {
		lost := idle
		if s.count > 0 && s.cpu <= in.cpu && s.roomFor(in) >= s.count && s.suits(in.model) {
			lost = 0
			for _, free := range in.gpus {
				if free < s.each {
					lost += float64(free) / float64(cluster.Whole)
				}
			}
		}
		fragment += float64(s.seen * lost)
	}
	return fragment
}

func (f *fgd) score(_ *packer, _ int, _ *shape, before, after *space) float64 {
	return math.Floor(100 / (1 + math.Exp(f.fragment(after)-f.fragment(before))))
}

// memoryless is a score that depends on nothing but the host and the request.
type memoryless func(k *packer, s *shape, before, after *space) float64

func (memoryless) arrive(*packer, *shape) bool { return false }

func (m memoryless) score(k *packer, _ int, s *shape, before, after *space) float64 {
	return math.Floor(m(k, s, before, after))
}

// leastLeft is best fit over CPU and GPUs, each as a share of the largest host's.
func leastLeft(k *packer, _ *shape, _, after *space) float64 {
	return 100 * (1 - float64(after.cpu)/k.mostCPU/2 - after.idle()/max(k.mostGPUs, 1)/2)
}

// leastAligned prefers the least product of what is asked and what is left.
func leastAligned(k *packer, s *shape, before, _ *space) float64 {
	return 100 * (1 - (float64(before.cpu)*float64(s.cpu)/square(k.mostCPU)+before.idle()*s.gpus()/square(max(k.mostGPUs, 1)))/2)
}

// devicesFirst prefers a device that is shared already, then a host that is in use, and then a large empty one.
func devicesFirst(_ *packer, s *shape, before, after *space) float64 {
	devices := float64(len(before.gpus))
	switch {
	case s.count == 0:
		return 0
	case before.idle() == devices:
		return max(33-devices, devices)
	}
	for i, free := range before.gpus {
		if free != after.gpus[i] && free < cluster.Whole {
			return 100 - float64(free*10/cluster.Whole)
		}
	}
	return max(50-float64(s.count), 33)
}

// clustering keeps requests for the same number of devices together, and shares with shares.
type clustering struct {
	// kinds has a bit for each kind that a host has taken since its GPUs were last idle.
	kinds []uint64
	idle  []float64
	last  *shape
}

func kindOf(s *shape) uint64 {
	if s.isShare() {
		return 1
	}
	return 1 << min(s.count, 63)
}

func (c *clustering) arrive(k *packer, s *shape) bool {
	if c.kinds == nil {
		c.kinds, c.idle = make([]uint64, len(k.spaces)), make([]float64, len(k.spaces))
	}
	for h := range k.spaces {
		idle := k.spaces[h].idle()
		if idle == float64(len(k.spaces[h].gpus)) {
			c.kinds[h] = 0
		} else if idle < c.idle[h] {
			c.kinds[h] |= kindOf(c.last)
		}
		c.idle[h] = idle
	}
	c.last = s
	return false
}

func (c *clustering) score(k *packer, host int, s *shape, before, _ *space) float64 {
	fullness := math.Floor(25 * (1 - before.idle()/max(k.mostGPUs, 1)))
	switch kinds := c.kinds[host]; {
	case s.count == 0:
		return 0
	case kinds == kindOf(s):
		return 75 + fullness
	case kinds&kindOf(s) != 0:
		return 50 + fullness
	case kinds == 0:
		return 25 + fullness
	}
	return fullness
}
