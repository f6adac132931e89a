package place

import (
	"github.com/tonnage/tonnage/internal/plugin/registry"
)

var policies = builtIn()

func builtIn() *registry.Registry[Policy] {
	r := &registry.Registry[Policy]{Script: newScripted}
	add := func(name, summary, source string, build func(seed uint64) Policy) {
		r.Register(Description{Name: name, Summary: summary, Source: source}, build)
	}
	always := func(policy Policy) func(uint64) Policy { return func(uint64) Policy { return policy } }
	add("best", "places all it can, then searches for the lowest peak load and imbalance", registry.Original,
		func(seed uint64) Policy {
			return best{seed, newPacker(seed, true, func() scorer { return new(leftover) })}
		})
	r.Add(Description{
		Name: "isaps", Source: `Liu, Jia and Pan, "A Memory Configuration Method for Virtual Machine Based on User Preference in Distributed Cloud", 2018`,
		Summary: "by users' preference and priority, on the host with the least load for its usability",
		Settings: []registry.Setting{
			{Name: "psi", Kind: registry.Share, Default: "0.5", Max: 1, Help: "the weight of preference against priority"},
			{Name: "mu", Kind: registry.Number, Default: "1", Max: 1e6, Help: "the factor from price to priority; 0 makes all priorities equal"},
			{Name: "hosts", Kind: registry.Choice, Default: "all", Choices: []string{"all", "one-by-one"},
				Help: "one-by-one turns a host on only when no running host fits"},
		},
	}, func(v registry.Values, _ uint64) (Policy, error) {
		s := isaps{psi: v.Float("psi"), mu: v.Float("mu"), oneByOne: v.Text("hosts") == "one-by-one"}
		return greedy{rank: s.rank, choose: s.choose}, nil
	})
	add("lpt", "largest load first, on the host with the least load", `Graham, "Bounds on Multiprocessing Timing Anomalies", 1969`, always(lpt))
	add("list", "by start, on the host with the least load", `Graham, "Bounds for Certain Multiprocessing Anomalies", 1966`, always(list))
	add("fcfs", "by start, on the first host that fits", registry.Textbook, always(fcfs))
	add("best-fit", "by start, on the host that it leaves fullest", registry.Textbook, func(seed uint64) Policy {
		return byFleet{newPacker(seed, false, func() scorer { return memoryless(leastLeft) }), bestFit}
	})
	forGPUs := func(name, summary string, anyDevice bool, build func() scorer) {
		add(name, summary, fgdPaper, func(seed uint64) Policy { return newPacker(seed, anyDevice, build) })
	}
	forGPUs("fgd", "by start, where the GPU that typical requests cannot use grows least", true, func() scorer { return new(fgd) })
	forGPUs("dot-product", "by start, where the product of what it asks and what is left is least", false, func() scorer { return memoryless(leastAligned) })
	forGPUs("gpu-packing", "by start, on a shared device, then a host in use, then an empty one", false, func() scorer { return memoryless(devicesFirst) })
	forGPUs("gpu-clustering", "by start, beside requests for as many devices", false, func() scorer { return new(clustering) })
	add("round-robin", "by start, on each host in turn", registry.Textbook, func(uint64) Policy { return new(roundRobin) })
	add("random", "by start, on any host that fits", registry.Textbook, func(seed uint64) Policy { return &random{seed: seed} })
	return r
}

// New returns a new policy, chosen by a spec such as "isaps:psi=0.8". The seed feeds
// any random choice that it makes.
// A spec may also name a file: "mine.star", or a program, "mine.py" or "exec:./mine". A program
// starts with a run or at the first decision, and ends with the run or at the policy's Close.
func New(spec string, seed uint64) (Policy, error) { return policies.New(spec, seed) }

// Register offers a policy of your own to [New]. Each call of build must return a
// new value. It panics if the name is taken, or holds anything but letters, digits,
// '+', '-', '_' and '.'.
func Register(name, summary string, build func(seed uint64) Policy) {
	policies.Register(Description{Name: name, Summary: summary}, build)
}

// Description tells of one policy: its Name, a one-line Summary, the paper that
// is its Source, and its Settings, each with a Name, Kind, Default, Min, Max, Choices and Help.
type Description = registry.Description

// Policies describes every policy that [New] knows.
func Policies() []Description { return policies.List() }
