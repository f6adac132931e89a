package gym

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/place"
)

var placeColumns = []string{"cpu", "memory", "gpu", "duration", "on", "free_cpu", "free_memory", "free_gpu", "booked", "idle_watts", "full_watts"}

// placer shows every host for each request that fits on one.
type placer struct {
	view
	choose chooser
}

func (p *placer) Place(ctx context.Context, problem *place.Problem, options place.Options) (place.Answer, error) {
	return place.Asking(p.host).Place(ctx, problem, options)
}

func (p *placer) host(problem *place.Problem, fleet place.Fleet, request int) (int, error) {
	gauge, ok := fleet.(place.Gauge)
	if !ok {
		return cluster.NoHost, errors.New("an agent needs a Fleet that is also a Gauge")
	}
	hosts, r := problem.Hosts, &problem.Requests[request]
	p.clear(len(hosts), len(placeColumns))
	// Under overcommit a host may have more free than its size.
	var mostCPU, mostMemory, mostGPU, gpu int64
	var mostLoad float64
	for h := range hosts {
		cpu, memory, _ := gauge.Left(h)
		if p.mask[h] = fleet.Fits(request, h); !p.mask[h] {
			cpu, memory = 0, 0
		}
		mostCPU, mostMemory = max(mostCPU, cpu, hosts[h].Size[cluster.CPU]), max(mostMemory, memory, hosts[h].Size[cluster.Memory])
		mostGPU, mostLoad = max(mostGPU, int64(hosts[h].GPUs)*cluster.Whole), max(mostLoad, fleet.Load(h))
	}
	if !slices.Contains(p.mask, true) {
		return cluster.NoHost, nil
	}
	if r.Needs != nil {
		gpu = r.Needs.GPU
	}
	watts := mostWatts(hosts)
	for h := range hosts {
		cpu, memory, gpus := gauge.Left(h)
		var freeGPU int64
		for _, free := range gpus {
			freeGPU += free
		}
		p.set(h, 0, share(r.Size[cluster.CPU], mostCPU), share(r.Size[cluster.Memory], mostMemory), share(gpu, mostGPU), against(r.Duration(), time.Hour),
			flag(fleet.Running(h)), share(cpu, mostCPU), share(memory, mostMemory), share(freeGPU, mostGPU), share(fleet.Load(h), mostLoad),
			share(hosts[h].Power.Watts(0), watts), share(hosts[h].Power.Watts(1), watts))
	}
	return p.ask(p.choose)
}

func mostWatts(hosts []cluster.Host) (watts float64) {
	for h := range hosts {
		watts = max(watts, hosts[h].Power.Watts(1))
	}
	return watts
}
