package cluster

import (
	"cmp"
	"slices"
)

// maxCombinations is how many sets of hosts of one size are all tried.
const maxCombinations = 2000

// Failure is a loss of hosts after which some VM could not restart.
type Failure struct {
	Hosts []int
	// VM is one that would be left without a host.
	VM     int
	Reason string
}

// Unsurvivable returns the failures of up to SpareHosts hosts, and at least one,
// after which some VM could not restart on the other hosts that are awake and
// usable. A nil awake means the hosts that are awake in the snapshot. Failures of
// fewer hosts come first, and one that contains another is left out.
//
// VMs count by configured size, where they are once the moves under way have
// landed. Overcommit ratios, cores, pins and together groups hold; apart yields
// in an emergency, and VMs that are fixed or pinned to one host are left out.
//
// Every set of hosts of a size is tried if there are at most 2,000 of them.
// Beyond that it tries as many among the heaviest hosts, and each other host
// together with the very heaviest.
func (l *Ledger) Unsurvivable(awake []bool) []Failure {
	if awake == nil {
		awake = l.snapshot.awake()
	}
	r := newRestart(l, awake)
	var hosts []int
	for i := range awake {
		if awake[i] && l.snapshot.Hosts[i].State != Unknown {
			hosts = append(hosts, i)
		}
	}
	var failures []Failure
	for size := 1; size <= min(max(l.snapshot.SpareHosts, 1), len(hosts)); size++ {
		smaller := failures
		eachSet(hosts, size, func(lost []int) {
			if slices.ContainsFunc(smaller, func(f Failure) bool { return subset(f.Hosts, lost) }) {
				return
			}
			if vm, reason := r.after(lost); reason != "" {
				failures = append(failures, Failure{slices.Sorted(slices.Values(lost)), vm, reason})
			}
		})
		if size == 1 {
			hosts = without(hosts, failures, len(awake))
			slices.SortStableFunc(hosts, func(a, b int) int { return cmp.Compare(r.weight(b), r.weight(a)) })
		}
	}
	return failures
}

func (s *Snapshot) awake() []bool {
	awake := make([]bool, len(s.Hosts))
	for i := range s.Hosts {
		awake[i] = s.Hosts[i].State.Awake()
	}
	return awake
}

func subset(part, whole []int) bool {
	return !slices.ContainsFunc(part, func(i int) bool { return !slices.Contains(whole, i) })
}

// without drops the hosts that cannot be lost even alone.
func without(hosts []int, failures []Failure, fleet int) []int {
	vital := make([]bool, fleet)
	for _, f := range failures {
		vital[f.Hosts[0]] = true
	}
	return slices.DeleteFunc(hosts, func(host int) bool { return vital[host] })
}

// eachSet visits the sets of a size among the first hosts, as far as
// maxCombinations allows, and each later host with the very first.
func eachSet(hosts []int, size int, visit func([]int)) {
	first := size
	for sets := 1; first < len(hosts); first++ {
		if sets = sets * (first + 1) / (first + 1 - size); sets > maxCombinations {
			break
		}
	}
	var extend func(set []int, from int)
	extend = func(set []int, from int) {
		if len(set) == size {
			visit(set)
			return
		}
		for i := from; i+size-len(set) <= first; i++ {
			extend(append(set, hosts[i]), i+1)
		}
	}
	extend(make([]int, 0, size), 0)
	for _, host := range hosts[first:] {
		visit(append(hosts[:size-1:size-1], host))
	}
}

// worse compares by the number of failures of one host, then of two, and so on.
// A plain count would not do: waking a host can turn one failure of a single host
// into many of a pair.
func worse(a, b []Failure) bool {
	return slices.CompareFunc(a, b, func(x, y Failure) int { return len(y.Hosts) - len(x.Hosts) }) > 0
}

// Groups returns the sets of VMs that together rules join, each in rising order.
func (s *Snapshot) Groups() [][]int {
	parent := make(map[int]int)
	root := func(vm int) int {
		for parent[vm] != vm {
			parent[vm] = parent[parent[vm]]
			vm = parent[vm]
		}
		return vm
	}
	var members []int
	for _, rule := range s.Rules {
		if rule.Kind != Together || len(rule.VMs) < 2 {
			continue
		}
		for _, vm := range rule.VMs {
			if _, seen := parent[vm]; !seen {
				parent[vm], members = vm, append(members, vm)
			}
			a, b := root(vm), root(rule.VMs[0])
			parent[a] = b
		}
	}
	slices.Sort(members)
	var groups [][]int
	slot := make(map[int]int)
	for _, vm := range members {
		i, seen := slot[root(vm)]
		if !seen {
			i, slot[root(vm)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], vm)
	}
	return groups
}
