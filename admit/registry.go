package admit

import "github.com/tonnage/tonnage/internal/plugin/registry"

var policies = builtIn()

func builtIn() *registry.Registry[Policy] {
	r := &registry.Registry[Policy]{Script: newScripted}
	addBest(r)
	add := func(policy Policy, d Description) {
		r.Register(d, func(uint64) Policy { return onServing{policy} })
	}
	add(sawis{}, Description{Name: "sawis", Source: `Tian, Cao, Wang, Xu and Chen, "An Efficient Method for Maximizing Total Weights in Virtual Machines Allocation"`,
		Summary: "first fit, heaviest request first, keeping the heaviest machines"})
	add(fcfs{}, Description{Name: "fcfs", Source: registry.Textbook, Summary: "first fit, in the order of booking"})
	add(wis{}, Description{Name: "wis", Source: `Kleinberg and Tardos, "Algorithm Design", section 6.1`,
		Summary: "weighted interval scheduling: exact, for one machine that requests take whole"})
	add(online{}, Description{Name: "online", Source: registry.Original,
		Summary: "one request at a time, turning away cheap ones when room is scarce"})
	return r
}

// New returns a new policy, chosen by a spec such as "sawis". The seed feeds any
// random choice that it makes. A spec may also name a file: "mine.star", or a program,
// "mine.py" or "exec:./mine", which runs once for each problem.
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
