package place

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// Gauge is a [Fleet] that can say what its hosts have left, as the policies that pack GPUs need.
type Gauge interface {
	// Left returns the millionths of a core and the bytes that a host can still allocate, and the
	// millionths of each GPU. The slice is only read, and only until the next call.
	Left(host int) (cpu, memory int64, gpus []int64)
}

// space is what a host has left.
type space struct {
	cpu, memory int64
	gpus        []int64
	model       string
}

// idle returns the GPU that is left, in devices.
func (s *space) idle() float64 {
	var sum int64
	for _, free := range s.gpus {
		sum += free
	}
	return float64(sum) / float64(cluster.Whole)
}

// shape is what some requests ask alike.
type shape struct {
	cpu, memory int64
	// It takes each of count devices.
	count  int
	each   int64
	models []string
	// seen counts its requests so far.
	seen float64
	// scores is by slot, where it is kept.
	scores []scored
}

func (s *shape) gpus() float64 { return float64(s.count) * float64(s.each) / float64(cluster.Whole) }

func (s *shape) isShare() bool { return s.count == 1 && s.each < cluster.Whole }

func (s *shape) suits(model string) bool {
	return len(s.models) == 0 || slices.Contains(s.models, model)
}

// roomFor counts the devices that could take its part.
func (s *shape) roomFor(in *space) (devices int) {
	for _, free := range in.gpus {
		if free >= s.each {
			devices++
		}
	}
	return devices
}

// A scorer is one policy's view of where a request should go. The higher score wins.
type scorer interface {
	// arrive is told of each request first, and reports whether earlier scores are now out of date.
	arrive(k *packer, s *shape) bool
	// score judges a host as it is, and as it would be with the request.
	score(k *packer, host int, s *shape, before, after *space) float64
}

type scored struct {
	score float64
	// stamp is that of its slot when it was scored, and device is -1 to leave the choice to the fleet.
	stamp  int32
	device int32
}

// packer places each request on the host and device with the best score. The scores are only a
// ranking: the fleet decides what fits. It keeps what it has learnt from one arrival in a Fleet to the next.
type packer struct {
	scorer
	newScorer func() scorer
	seed      uint64
	// anyDevice lets a share try each device, and not only the fullest that has room.
	anyDevice bool

	problem *Problem
	spaces  []space
	// ties is the order in which hosts of equal score win.
	ties   []int
	shapes []*shape
	byKey  map[string]*shape
	// A host's scores are kept in its slot, whose stamp changes with it. Equal hosts share a slot until then.
	slot   []int
	stamps []int32
	stamp  int32
	after  space
	// mostCPU and mostGPUs are those of any one host.
	mostCPU, mostGPUs float64
}

// mostKeptScores limits the memory of scores, at 16 bytes each.
const mostKeptScores = 4_000_000

func newPacker(seed uint64, anyDevice bool, build func() scorer) *packer {
	return &packer{newScorer: build, seed: seed, anyDevice: anyDevice}
}

func (k *packer) Place(ctx context.Context, p *Problem, options Options) (Answer, error) {
	if _, gauged := p.Fleet.(Gauge); p.Fleet != nil && !gauged {
		return Answer{}, errors.New("this policy needs a Fleet that is also a Gauge")
	}
	if k.problem = p; p.Fleet == nil || k.spaces == nil {
		k.start()
	}
	return greedy{choose: k.choose}.Place(ctx, p, options)
}

func (k *packer) start() {
	hosts := k.problem.Hosts
	*k = packer{scorer: k.newScorer(), newScorer: k.newScorer, seed: k.seed, anyDevice: k.anyDevice, problem: k.problem, byKey: map[string]*shape{}, stamp: 1}
	k.ties, k.spaces, k.slot = newRand(k.seed).Perm(len(hosts)), make([]space, len(hosts)), make([]int, len(hosts))
	k.stamps = slices.Repeat([]int32{k.stamp}, len(hosts))
	kinds := map[string]int{}
	for h := range hosts {
		host := &hosts[h]
		room := cluster.NewRoom(host, k.problem.Overcommit)
		k.spaces[h] = space{room.Free[cluster.CPU], room.Free[cluster.Memory], room.GPUs, host.GPUModel}
		key := fmt.Sprint(k.spaces[h])
		if kinds[key] == 0 {
			kinds[key], k.stamps = len(k.stamps), append(k.stamps, k.stamp)
		}
		k.slot[h], k.mostCPU, k.mostGPUs = kinds[key], max(k.mostCPU, float64(host.Size[cluster.CPU])), max(k.mostGPUs, float64(host.GPUs))
	}
}

func (k *packer) shapeOf(r *workload.Request) *shape {
	s := shape{cpu: r.Size[cluster.CPU], memory: r.Size[cluster.Memory]}
	if s.count, s.each = r.Needs.Devices(); s.count > 0 {
		s.models = slices.Compact(slices.Sorted(slices.Values(r.Needs.GPUModels)))
	}
	key := fmt.Sprint(s.cpu, s.memory, s.count, s.each, s.models)
	if k.byKey[key] == nil {
		if len(k.shapes)*len(k.stamps) < mostKeptScores {
			s.scores = make([]scored, len(k.stamps))
		}
		k.byKey[key], k.shapes = &s, append(k.shapes, &s)
	}
	return k.byKey[key]
}

// look brings the spaces up to date.
func (k *packer) look(g Gauge) {
	for h := range k.spaces {
		s := &k.spaces[h]
		if cpu, memory, gpus := g.Left(h); cpu != s.cpu || memory != s.memory || !slices.Equal(gpus, s.gpus) {
			k.stamp++
			s.cpu, s.memory, s.gpus, k.slot[h], k.stamps[h] = cpu, memory, append(s.gpus[:0], gpus...), h, k.stamp
		}
	}
}

func (k *packer) choose(p *Problem, f Fleet, request int, _ float64) int {
	c, whole := f.(*calendar)
	if whole {
		c.advance(p.Requests[request].Start)
	}
	k.look(f.(Gauge))
	s := k.shapeOf(&p.Requests[request])
	if s.seen++; k.arrive(k, s) {
		k.stamp++
		for slot := range k.stamps {
			k.stamps[slot] = k.stamp
		}
	}
	host, best := cluster.NoHost, scored{score: math.Inf(-1)}
	for _, h := range k.ties {
		if in := &k.spaces[h]; in.cpu < s.cpu || in.memory < s.memory {
			continue
		}
		if now := k.scoreOf(h, s); now.score > best.score && f.Fits(request, h) {
			host, best = h, now
		}
	}
	if host == cluster.NoHost && whole && p.Requests[request].Start < c.now {
		// The spaces are those of a later time than its own.
		return firstFrom(p, f, request, 0)
	}
	if whole && host != cluster.NoHost && best.device >= 0 {
		c.wished = 1 << best.device
	}
	return host
}

func (k *packer) scoreOf(host int, s *shape) scored {
	slot := k.slot[host]
	if s.scores != nil && s.scores[slot].stamp == k.stamps[slot] {
		return s.scores[slot]
	}
	in, best := &k.spaces[host], scored{math.Inf(-1), k.stamps[slot], -1}
	try := func(on cluster.Devices, device int) {
		k.after = space{in.cpu - s.cpu, in.memory - s.memory, append(k.after.gpus[:0], in.gpus...), in.model}
		for i := range in.gpus {
			k.after.gpus[i] -= int64(on>>i&1) * s.each
		}
		if score := k.score(k, host, s, in, &k.after); score > best.score {
			best.score, best.device = score, int32(device)
		}
	}
	switch {
	case s.roomFor(in) < s.count || !s.suits(in.model):
	case s.isShare() && k.anyDevice && k.problem.Fleet == nil:
		for i, free := range in.gpus {
			if free >= s.each && !slices.Contains(in.gpus[:i], free) {
				try(1<<i, i)
			}
		}
	default:
		d := cluster.NewDemand(cluster.Resources{}, &cluster.Needs{GPU: int64(s.count) * s.each})
		try((&cluster.Room{GPUs: in.gpus}).Pick(&d), -1)
	}
	if s.scores != nil {
		s.scores[slot] = best
	}
	return best
}

func hasGPUs(hosts []cluster.Host) bool {
	return slices.ContainsFunc(hosts, func(h cluster.Host) bool { return h.GPUs > 0 })
}

// byFleet is one policy on hosts with GPUs, and another on those without.
type byFleet struct{ withGPUs, without Policy }

func (b byFleet) Place(ctx context.Context, p *Problem, options Options) (Answer, error) {
	if _, gauged := p.Fleet.(Gauge); (gauged || p.Fleet == nil) && hasGPUs(p.Hosts) {
		return b.withGPUs.Place(ctx, p, options)
	}
	return b.without.Place(ctx, p, options)
}
