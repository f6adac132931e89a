package lanes

import (
	"context"
	"math/rand/v2"

	"github.com/tonnage/tonnage/cluster"
)

const (
	// An effort of 1 recuts each host this often, up to a limit for the fleet.
	recutsPerHost = 2000
	maxRecuts     = 150_000
	// startTemperature is the loss tolerated at first, as a share of what a host earns.
	startTemperature = 0.002
)

// cut is how one host is divided.
type cut struct {
	capacity, left cluster.Resources
	lanes          [maxClasses]int32
}

// split shares the hosts among the classes. A class earns a concave function of its
// lanes, wherever they are, and the flows work that out only as far as it is asked for.
type split struct {
	ctx      context.Context
	classes  []*class
	hosts    []cut
	value    int64
	budget   float64 // steps that the flows may still take
	cutShort bool
	random   *rand.Rand
}

func newSplit(ctx context.Context, classes []*class, hosts []cluster.Host, budget float64) *split {
	s := &split{ctx: ctx, classes: classes, hosts: make([]cut, len(hosts)), budget: budget, random: rand.New(rand.NewPCG(1, 2))}
	for h := range hosts {
		s.hosts[h] = cut{capacity: hosts[h].Capacity(), left: hosts[h].Capacity()}
		s.fill(&s.hosts[h], 0)
	}
	return s
}

// nextGain returns what one more lane would earn for c.
func (s *split) nextGain(c *class) int64 {
	if c.lanes == len(c.gains) && !c.full && !s.cutShort {
		if s.cutShort = s.budget < 0 || s.ctx.Err() != nil; !s.cutShort {
			c.addLane()
			s.budget -= float64(len(c.intervals))
		}
	}
	if c.lanes == len(c.gains) {
		return 0
	}
	return c.gains[c.lanes]
}

// fill adds the lanes that earn most for their share of the host, until none fits.
// Noise varies what each resource and each class counts for.
func (s *split) fill(host *cut, noise float64) {
	var scarcity [len(cluster.Resources{})]float64
	for r, capacity := range host.capacity {
		scarcity[r] = (1 - float64(noise*s.random.Float64())) / float64(max(capacity, 1))
	}
	var density [maxClasses]float64
	for c, class := range s.classes {
		share := 1e-12
		for r, amount := range class.size {
			share += float64(float64(amount) * scarcity[r])
		}
		density[c] = (1 + float64(noise*noise*s.random.Float64())) / share
	}
	for {
		best, bestScore := -1, 0.0
		for c, class := range s.classes {
			if class.size.Within(host.left) {
				if score := float64(s.nextGain(class)) * density[c]; score > bestScore {
					best, bestScore = c, score
				}
			}
		}
		if best < 0 {
			return
		}
		class := s.classes[best]
		s.value += class.gains[class.lanes]
		class.lanes++
		host.lanes[best]++
		host.left = host.left.Sub(class.size)
	}
}

// thinOut takes all of a host's lanes away, or some of each class.
func (s *split) thinOut(host *cut) {
	all := s.random.IntN(4) == 0
	for c, class := range s.classes {
		n := host.lanes[c]
		if !all && n > 0 {
			n = s.random.Int32N(min(n, 8) + 1)
		}
		for range n {
			class.lanes--
			s.value -= class.gains[class.lanes]
			host.lanes[c]--
			host.left = host.left.Add(class.size)
		}
	}
}

// improve recuts two hosts at a time, and tolerates less and less of a loss.
func (s *split) improve(effort float64) {
	recuts := int(min(effort, 1e3) * float64(min(recutsPerHost*len(s.hosts), maxRecuts)))
	temperature := startTemperature * float64(s.value) / float64(len(s.hosts))
	for step := range recuts {
		if step%64 == 0 && s.ctx.Err() != nil {
			return
		}
		a, b := &s.hosts[s.random.IntN(len(s.hosts))], &s.hosts[s.random.IntN(len(s.hosts))]
		oldA, oldB, oldValue := *a, *b, s.value
		s.thinOut(a)
		s.thinOut(b)
		s.fill(a, s.random.Float64())
		s.fill(b, s.random.Float64())
		cooling := max(0, 1-1.1*float64(step)/float64(recuts))
		if float64(oldValue-s.value) > temperature*cooling*cooling*s.random.Float64() {
			s.restore(a, &oldA)
			s.restore(b, &oldB)
			s.value = oldValue
		}
	}
}

func (s *split) restore(host, old *cut) {
	for c, class := range s.classes {
		class.lanes += int(old.lanes[c] - host.lanes[c])
	}
	*host = *old
}
