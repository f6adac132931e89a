package consolidate

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

// restrict adds rules, which the snapshot may well break, and every other limit on a plan.
func restrict(random *rand.Rand, s *cluster.Snapshot) {
	for i := range s.Hosts {
		h := &s.Hosts[i]
		h.Maintenance, h.KeepOn, h.Reserved = random.IntN(8) == 0, random.IntN(6) == 0, oneOf(random, 0, 0, cluster.GiB)
		if random.IntN(10) == 0 {
			h.State = cluster.Unknown
		}
	}
	for i := range s.VMs {
		s.VMs[i].Fixed = oneOf(random, "a device", "", "", "", "", "", "", "", "", "")
	}
	for range min(random.IntN(6), len(s.VMs)) {
		rule := cluster.Rule{Kind: []cluster.RuleKind{cluster.Apart, cluster.Together, cluster.Pin}[random.IntN(3)], VMs: random.Perm(len(s.VMs))[:min(len(s.VMs), oneOf(random, 2, 2, 3, 12))]}
		if host := s.VMs[rule.VMs[0]].Host; rule.Kind == cluster.Together && len(s.Moving) == 0 && random.IntN(3) > 0 {
			for _, vm := range rule.VMs {
				s.VMs[vm].Host = host
			}
		}
		if rule.Kind == cluster.Pin {
			rule.Hosts = random.Perm(len(s.Hosts))[random.IntN(len(s.Hosts)):]
		}
		s.Rules = append(s.Rules, rule)
	}
}

func TestEveryPolicyObeysRules(t *testing.T) {
	testenv.Long(t)
	for _, name := range []string{"thr-mmt", "lr-mu", "mad-rs", "iqr-mc", "best", "bnb", "bnb-cf"} {
		moves := 0
		for seed := range uint64(1500) {
			random := rand.New(rand.NewPCG(seed, 3))
			s := randomSnapshot(random, 1+random.IntN(10), random.IntN(25))
			restrict(random, s)
			plan, err := mustNew(t, name).Plan(s)
			if err == nil {
				err = cluster.Check(s, plan)
			}
			if s.Spares = cluster.SpareHosts(random.IntN(3)); err == nil {
				err = cluster.Check(s, cluster.KeepSpares(s, plan))
			}
			if moves += len(plan.Moves); err != nil {
				t.Fatalf("%s, seed %d: %v", name, seed, err)
			}
		}
		if moves < 200 {
			t.Errorf("%s made only %d moves", name, moves)
		}
	}
}

// quietPairs has two quiet VMs on each of two hosts, which one host could hold.
func quietPairs() *cluster.Snapshot {
	s := &cluster.Snapshot{Time: 10 * time.Hour, Step: 5 * time.Minute}
	for _, id := range []string{"A", "B"} {
		s.Hosts = append(s.Hosts, cluster.Host{ID: id, Size: cluster.Resources{8 * cluster.Core, 8 * cluster.GiB}, Power: usualPower})
	}
	for i, id := range []string{"a", "b", "c", "d"} {
		history := cluster.History{CPU: slices.Repeat([]float32{0.1}, 30)}
		s.VMs = append(s.VMs, cluster.VM{ID: id, Host: i / 2, Size: cluster.Resources{cluster.Core, cluster.GiB}, History: history})
	}
	return s
}

func TestBestChoosesWhichHostToEmpty(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*cluster.Snapshot)
		off    []int
	}{
		"without rules": {func(*cluster.Snapshot) {}, []int{1}},
		"a group moves as one": {func(s *cluster.Snapshot) {
			s.Rules = []cluster.Rule{{Kind: cluster.Together, VMs: []int{0, 1}}, {Kind: cluster.Together, VMs: []int{2, 3}}}
		}, []int{1}},
		"a host that stays on": {func(s *cluster.Snapshot) { s.Hosts[1].KeepOn = true }, []int{0}},
		"a fixed VM":           {func(s *cluster.Snapshot) { s.VMs[3].Fixed = "a device" }, []int{0}},
		"a recent move":        {func(s *cluster.Snapshot) { s.VMs[3].MovedAt = s.Time - time.Minute }, []int{0}},
		"an old move":          {func(s *cluster.Snapshot) { s.VMs[3].MovedAt = s.Time - time.Hour }, []int{1}},
		"VMs kept apart":       {func(s *cluster.Snapshot) { s.Rules = []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 2}}} }, nil},
	} {
		s := quietPairs()
		c.change(s)
		if plan := checkedPlan(t, mustNew(t, "best"), s); !slices.Equal(plan.PowerOff, c.off) {
			t.Errorf("%s: %+v", name, plan)
		}
	}
}

func TestBaselinesLookPastAnEmptyHostThatIsBarred(t *testing.T) {
	for name, bar := range map[string]func(*cluster.Snapshot){
		"maintenance": func(s *cluster.Snapshot) { s.Hosts[1].Maintenance = true },
		"reserved":    func(s *cluster.Snapshot) { s.Hosts[1].Reserved = 8 * cluster.GiB },
		"pin": func(s *cluster.Snapshot) {
			s.Rules = []cluster.Rule{{Kind: cluster.Pin, VMs: []int{0, 1, 2, 3}, Hosts: []int{0, 2}}}
		},
	} {
		s := quietPairs()
		s.Hosts = append(s.Hosts, s.Hosts[1])
		s.Hosts[2].ID = "C"
		for i := range s.VMs {
			s.VMs[i].Host, s.VMs[i].Size[cluster.CPU], s.VMs[i].History = 0, 2*cluster.Core, cluster.History{}
		}
		bar(s)
		if plan := checkedPlan(t, mustNew(t, "thr-mmt"), s); len(plan.Moves) != 1 || plan.Moves[0].To != 2 {
			t.Errorf("%s: %+v", name, plan)
		}
	}
}
