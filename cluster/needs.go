package cluster

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

// Whole is one GPU, or one unit of a named resource. Both are counted in millionths.
const Whole int64 = 1_000_000

// MaxGPUs is the most devices of one host, which [Devices] gives a bit each.
const MaxGPUs = 64

// Needs is what a VM, request or job asks of its host beyond the four [Resources].
// Work that asks nothing more has a nil *Needs, and pays nothing for any of this.
type Needs struct {
	Named Amounts
	// GPU is a share of one device, below [Whole], or a whole number of devices.
	GPU int64
	// GPUModels lists the models that will do; none means any.
	GPUModels []string
	// Where holds labels that the host must have.
	Where Labels
}

// Amounts lists resources by name, such as licences. No name comes twice.
type Amounts []Amount

// Amount is a quantity of a named resource, in millionths.
type Amount struct {
	Name   string
	Amount int64
}

func (a Amounts) index(name string) int {
	return slices.IndexFunc(a, func(other Amount) bool { return other.Name == name })
}

// Of returns the amount of a resource, which is 0 if it is not listed.
func (a Amounts) Of(name string) int64 {
	if i := a.index(name); i >= 0 {
		return a[i].Amount
	}
	return 0
}

// Plus returns a copy with a multiple of other amounts added. No amount falls below 0.
func (a Amounts) Plus(others Amounts, times int64) Amounts {
	sum := slices.Clone(a)
	for _, other := range others {
		i := sum.index(other.Name)
		if i < 0 {
			i, sum = len(sum), append(sum, Amount{Name: other.Name})
		}
		sum[i].Amount = max(sum[i].Amount+times*other.Amount, 0)
	}
	return sum
}

// Labels describe a host or a VM. Those of hosts give the topology, such as rack and zone.
type Labels map[string]string

// Match reports whether every label of a selector is among l, with the same value.
func (l Labels) Match(selector Labels) bool { return l.lacks(selector) == "" }

// lacks returns the first label of a selector, by name, that l does not have.
func (l Labels) lacks(selector Labels) (first string) {
	for key, wanted := range selector {
		if value, has := l[key]; (!has || value != wanted) && (first == "" || key+"="+wanted < first) {
			first = key + "=" + wanted
		}
	}
	return first
}

// Pairs returns the labels as "name=value", in order of name.
func (l Labels) Pairs() (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, key+"="+l[key])
	}
	return pairs
}

// Devices is a set of one host's GPUs: bit i stands for the device with index i.
type Devices uint64

// Indices lists the devices in rising order.
func (d Devices) Indices() (indices []int) {
	for ; d != 0; d &= d - 1 {
		indices = append(indices, bits.TrailingZeros64(uint64(d)))
	}
	return indices
}

func (d Devices) count() int { return bits.OnesCount64(uint64(d)) }

// Devices returns how many GPUs the work sits on, and what it takes of each.
func (n *Needs) Devices() (count int, each int64) {
	if n == nil {
		return 0, 0
	}
	return int((n.GPU + Whole - 1) / Whole), min(n.GPU, Whole)
}

// Validate returns the first thing that makes the needs meaningless. Nil is valid.
func (n *Needs) Validate() error {
	switch {
	case n == nil:
		return nil
	case n.GPU < 0 || n.GPU > maxBytes || n.GPU > Whole && n.GPU%Whole != 0:
		return errors.New("gpu must be a share of one device, or a whole number of them")
	case n.GPU == 0 && len(n.GPUModels) > 0:
		return errors.New("it names GPU models, but asks for no gpu")
	}
	return n.Named.validate()
}

func (a Amounts) validate() error {
	for i, named := range a {
		switch name := strings.ToLower(named.Name); {
		case name == "" || a.index(named.Name) != i:
			return fmt.Errorf("the name of the resource %q is empty or repeated", named.Name)
		case slices.Contains(resourceNames[:], name) || name == gpuName || name == gpuName+"s":
			return fmt.Errorf("%s has a key of its own, and cannot be among the named resources", named.Name)
		case named.Amount < 0 || named.Amount > maxBytes:
			return fmt.Errorf("%s must be from 0 to %s", named.Name, inUnits(maxBytes, Whole))
		}
	}
	return nil
}
