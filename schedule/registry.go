package schedule

import (
	"github.com/tonnage/tonnage/internal/plugin/registry"
)

var policies = builtIn()

func builtIn() *registry.Registry[Policy] {
	r := &registry.Registry[Policy]{Script: newScripted}
	addBest(r)
	addDRLTC(r)
	addBaselines(r)
	addShifting(r)
	return r
}

// New returns a new policy, chosen by a spec such as "sjf" or "best:model=mine.json".
// The seed feeds any random choice that it makes.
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
// is its Source, and its Settings.
type Description = registry.Description

// Policies describes every policy that [New] knows.
func Policies() []Description { return policies.List() }
