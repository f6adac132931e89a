// Package vmotion knows between which of a vSphere cluster's hosts a VM can migrate.
package vmotion

import (
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// Host is what vMotion asks of a host: its CPU's model, and its EVC mode.
type Host struct {
	Model, EVC string
	Disabled   bool
}

// evcModes has each maker's EVC modes, of which each includes those before it.
var evcModes = map[string][]string{
	"intel": {"merom", "penryn", "nehalem", "westmere", "sandybridge", "ivybridge", "haswell", "broadwell", "skylake", "cascadelake", "icelake", "sapphirerapids"},
	"amd":   {"rev-e", "rev-f", "greyhound-no3dnow", "greyhound", "bulldozer", "piledriver", "steamroller", "zen", "zen2", "zen3", "zen4"},
}

// evcAllows is true where either mode is not known.
func evcAllows(host, vm string) bool {
	hostMaker, hostMode, _ := strings.Cut(strings.ToLower(host), "-")
	maker, mode, _ := strings.Cut(strings.ToLower(vm), "-")
	has, needs := slices.Index(evcModes[hostMaker], hostMode), slices.Index(evcModes[maker], mode)
	return has < 0 || needs < 0 || hostMaker == maker && has >= needs
}

func sameMaker(a, b string) bool {
	is := func(model, maker string) bool { return strings.Contains(strings.ToLower(model), maker) }
	differ := is(a, "intel") && is(b, "amd") || is(a, "amd") && is(b, "intel")
	return !differ
}

// Limit keeps a VM that needs an EVC mode off those of its cluster's hosts that vMotion would refuse.
func Limit(s *cluster.Snapshot, vm int, evc string, peers []int, describe func(host int) Host) {
	home := s.VMs[vm].Host
	var missing []string
	own, suits := describe(home), map[int]bool{}
	for _, host := range peers {
		switch other := describe(host); {
		case host == home:
		case own.Disabled || other.Disabled:
			missing = append(missing, "vMotion on both hosts")
		case !sameMaker(own.Model, other.Model):
			missing = append(missing, "a CPU of the same maker")
		case !evcAllows(other.EVC, evc):
			missing = append(missing, "EVC mode "+evc)
		default:
			suits[host] = true
		}
	}
	if slices.Sort(missing); missing != nil {
		limit.Migrate(s, vm, limit.Needs+strings.Join(slices.Compact(missing), ", "), func(host int) bool { return suits[host] })
	}
}
