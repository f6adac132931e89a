package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tonnage/tonnage/cluster"
)

func TestEvenJudgesEachArrivalByItsSkew(t *testing.T) {
	const hosts, zones = 6, 3
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		s := &cluster.Snapshot{}
		rule := cluster.Rule{Kind: cluster.Even, Across: "zone", AtLeast: zones + random.IntN(2), MaxSkew: 1 + random.IntN(2)}
		for i := range hosts {
			s.Hosts = append(s.Hosts, cluster.Host{ID: fmt.Sprint(i), Size: cluster.Resources{cluster.Core}, Labels: cluster.Labels{"zone": fmt.Sprint(i % zones)}})
		}
		others := make([]int, rule.AtLeast)
		for i := range 1 + random.IntN(8) {
			host := random.IntN(hosts)
			if s.VMs, rule.VMs = append(s.VMs, cluster.VM{ID: fmt.Sprint(i), Host: host}), append(rule.VMs, i); i > 0 {
				others[host%zones]++
			}
		}
		s.Rules = []cluster.Rule{rule}
		ledger := cluster.NewLedger(s)
		for host := range hosts {
			if want := others[host%zones]+1-slices.Min(others) <= rule.MaxSkew; ledger.Fits(0, host) != want || ledger.Broken(0) > 0 {
				t.Fatalf("beside %v with a skew of %d, host %d: wanted %v", others, rule.MaxSkew, host, want)
			}
		}
	}
}
