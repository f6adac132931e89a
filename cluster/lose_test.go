package cluster

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLoseAgreesWithUnsurvivable(t *testing.T) {
	var survived, fatal int
	for seed := range uint64(2000) {
		s := randomFleet(rand.New(rand.NewPCG(seed, 7)))
		s.Spares = SpareHosts(1)
		findings := Findings(s)
		for host := range s.Hosts {
			l := NewLedger(s)
			stranded := l.Lose([]int{host})
			found := slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == UnsurvivableFailure && f.Hosts[0] == host })
			// A VM that breaks its pin to one other host is no finding of this kind.
			if found != (len(stranded) > 0) && (found || NewLedger(s).tied() == nil) {
				t.Fatalf("seed %d, host %d: stranded %v, findings %v", seed, host, stranded, findings)
			}
			for vm := range s.VMs {
				lost, to := slices.ContainsFunc(stranded, func(b Blocked) bool { return b.VM == vm }), l.Host(vm)
				if lost != (to == NoHost) || to == host || s.VMs[vm].Host != host && to != s.VMs[vm].Host {
					t.Fatalf("seed %d, host %d: VM %d is on %d", seed, host, vm, to)
				}
				if s.VMs[vm].Host == host && !lost && (len(l.Excesses(to)) > 0 || !s.Hosts[to].State.Awake() || s.Hosts[to].Maintenance) {
					t.Fatalf("seed %d, host %d: %d cannot take VM %d", seed, host, to, vm)
				}
			}
			if found {
				fatal++
			} else {
				survived++
			}
		}
	}
	if min(survived, fatal) < 500 {
		t.Error(survived, fatal)
	}
}

func TestLoseSearchesWhereFirstFitFails(t *testing.T) {
	if stranded := NewLedger(fleetOf([]int64{14, 3, 3, 2, 2, 2, 2}, []int64{7}, []int64{7})).Lose([]int{0}); len(stranded) > 0 {
		t.Error(stranded)
	}
}
