package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/sim"
)

func firstHosts(result sim.Result) string {
	var placed []string
	for _, m := range result.Records.Moves {
		if m.From == "" {
			placed = append(placed, m.VM+":"+m.To)
		}
	}
	return strings.Join(slices.Sorted(slices.Values(placed)), " ")
}

func TestFirstPlacementFollowsRulesAndPolicies(t *testing.T) {
	policy := func(name string) func(*sim.Config) {
		return func(c *sim.Config) { c.Placement, _ = place.New(name, 1) }
	}
	group := func(c *sim.Config) {
		c.Hosts[0].Reserved, c.Rules = 5*gib, []cluster.Rule{{Kind: cluster.Together, VMs: []int{0, 2}}}
	}
	for name, c := range map[string]struct {
		change  func(*sim.Config)
		want    string
		hostsOn float64
	}{
		"first fit":     {func(*sim.Config) {}, "a:h0 b:h0 c:h0", 1},
		"isaps":         {policy("isaps"), "a:h0 b:h1 c:h2", 3},
		"apart":         {func(c *sim.Config) { c.Rules = []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 1}}} }, "a:h0 b:h1 c:h0", 2},
		"pin":           {func(c *sim.Config) { c.Rules = []cluster.Rule{{Kind: cluster.Pin, VMs: []int{0}, Hosts: []int{2}}} }, "a:h2 b:h0 c:h0", 2},
		"together":      {group, "a:h1 b:h0 c:h1", 2},
		"a late member": {func(c *sim.Config) { group(c); c.VMs[2].Arrive = time.Minute }, "a:h1 b:h0 c:h1", 2},
		"maintenance":   {func(c *sim.Config) { c.Hosts[0].Maintenance = true }, "a:h1 b:h1 c:h1", 1},
		"kept on":       {func(c *sim.Config) { c.Hosts[2].KeepOn = true }, "a:h0 b:h0 c:h0", 2},
		"a spare":       {func(c *sim.Config) { c.Spares = cluster.SpareHosts(1) }, "a:h0 b:h0 c:h0", 2},
		"two spares":    {func(c *sim.Config) { c.Spares = cluster.SpareHosts(2) }, "a:h0 b:h0 c:h0", 3},
	} {
		config := sim.Config{Hosts: hosts(4, 8, 8*gib), VMs: []sim.VM{vm("a", 1, 2*gib), vm("b", 1, 2*gib), vm("c", 1, 2*gib)}, Duration: time.Hour}
		c.change(&config)
		result := run(t, config)
		if got := firstHosts(result); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		near(t, name+": hosts on", result.MeanHostsOn, c.hostsOn)
	}
}

func ruledConfig(random *rand.Rand) sim.Config {
	config := sim.Config{
		Hosts: hosts(4+random.IntN(4), 4, 8*gib), Overcommit: cluster.Overcommit{CPU: 3},
		Interval: time.Duration(1+random.IntN(10)) * 30 * time.Second, Spares: cluster.SpareHosts(random.IntN(2)),
	}
	config.Hosts[0].KeepOn, config.Hosts[1].Maintenance = random.IntN(2) == 0, random.IntN(3) == 0
	for i := range 14 {
		shares := make([]float64, 4+random.IntN(10))
		for j := range shares {
			shares[j] = random.Float64() * random.Float64()
		}
		v := traced(vm(fmt.Sprint("v", i), 1+random.Int64N(2), (1+random.Int64N(2))*gib), 10*time.Minute, shares...)
		v.Usage.Times[0] = time.Duration(random.IntN(2)) * 7 * time.Minute
		config.VMs = append(config.VMs, v)
	}
	vms := random.Perm(len(config.VMs))
	config.VMs[vms[8]].Fixed = "a device"
	config.Rules = []cluster.Rule{
		{Kind: cluster.Apart, VMs: vms[:3]}, {Kind: cluster.Together, VMs: vms[2:5]}, {Kind: cluster.Together, VMs: vms[5:7]},
		{Kind: cluster.Pin, VMs: vms[6:8], Hosts: []int{2, 3}},
	}
	return config
}

// The rules are judged by the VMs' ids in the config, so a wrong index in a snapshot shows.
func TestRulesHoldInEveryRound(t *testing.T) {
	moves := 0
	for seed := range uint64(240) {
		config := ruledConfig(rand.New(rand.NewPCG(seed, 4)))
		inner, err := consolidate.New([]string{"best", "thr-mmt", "bnb"}[seed%3], seed)
		if err != nil {
			t.Fatal(err)
		}
		if seed%2 == 1 {
			config.Placement, _ = place.New("isaps", seed)
		}
		config.Policy = policyFunc(func(s *cluster.Snapshot) cluster.Plan {
			hostOf := map[string]int{}
			for _, v := range s.VMs {
				hostOf[v.ID] = v.Host
			}
			for _, m := range s.Moving {
				hostOf[s.VMs[m.VM].ID] = m.To
			}
			for _, rule := range config.Rules {
				var used []int
				for _, i := range rule.VMs {
					h, present := hostOf[config.VMs[i].ID]
					if !present {
						continue
					}
					if rule.Kind == cluster.Apart && slices.Contains(used, h) || rule.Kind == cluster.Pin && !slices.Contains(rule.Hosts, h) ||
						rule.Kind == cluster.Together && len(used) > 0 && used[0] != h {
						t.Fatalf("seed %d: %v is broken at %v: %v", seed, rule, s.Time, hostOf)
					}
					used = append(used, h)
				}
			}
			plan, _ := inner.Plan(s)
			return plan
		})
		result := run(t, config)
		for _, m := range migrations(result) {
			fixed := slices.ContainsFunc(config.VMs, func(v sim.VM) bool { return v.ID == m.VM && v.Fixed != "" })
			if moves++; fixed || m.To == "h1" && config.Hosts[1].Maintenance {
				t.Fatalf("seed %d: %+v", seed, m)
			}
		}
	}
	if moves < 500 {
		t.Errorf("only %d moves were tried", moves)
	}
}

func TestAPolicySeesWhenAVMWasMoved(t *testing.T) {
	var movedAt time.Duration
	run(t, sim.Config{
		Hosts: hosts(2, 8, 8*gib), VMs: []sim.VM{vm("a", 1, gib)}, Duration: time.Hour,
		Policy: policyFunc(func(s *cluster.Snapshot) cluster.Plan {
			movedAt = s.VMs[0].MovedAt
			return script{600: {PowerOn: []int{1}, Moves: []cluster.Move{{To: 1}}}}[s.Time.Seconds()]
		}),
	})
	if movedAt != 10*time.Minute {
		t.Errorf("it moved at %v", movedAt)
	}
}
