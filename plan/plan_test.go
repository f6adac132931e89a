package plan_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

// layout makes hosts A, B, ... of 64 cores. Each row is a host's GiB and then those
// of its one-core VMs, which are named a1, a2, b1, ...
func layout(rows ...[]int64) *cluster.Snapshot {
	s := &cluster.Snapshot{Migration: cluster.LiveMigration()}
	for h, row := range rows {
		s.Hosts = append(s.Hosts, cluster.Host{ID: string(rune('A' + h)), Size: cluster.Resources{64 * cluster.Core, row[0] * cluster.GiB}})
		for i, gib := range row[1:] {
			s.VMs = append(s.VMs, cluster.VM{ID: fmt.Sprintf("%c%d", 'a'+h, i+1), Host: h, Size: cluster.Resources{cluster.Core, gib * cluster.GiB}})
		}
	}
	return s
}

func options(goal plan.Goal, drain ...string) plan.Options {
	o := plan.DefaultOptions()
	o.Goal, o.Drain, o.Effort = goal, drain, 0.02
	return o
}

func mustPlan(t testing.TB, s *cluster.Snapshot, o plan.Options) plan.Result {
	t.Helper()
	result, err := plan.Make(t.Context(), s, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func brief(s *cluster.Snapshot, r plan.Result) string {
	var words []string
	for _, m := range r.Moves {
		words = append(words, s.VMs[m.VM].ID+">"+s.Hosts[m.To].ID)
	}
	for _, b := range r.Blocked {
		words = append(words, s.VMs[b.VM].ID+"!")
	}
	for _, h := range r.PowerOff {
		words = append(words, s.Hosts[h].ID+"-")
	}
	return strings.Join(words, " ")
}

func TestSmallCases(t *testing.T) {
	type row = []int64
	rules := func(s *cluster.Snapshot, rules ...cluster.Rule) *cluster.Snapshot { s.Rules = rules; return s }
	change := func(s *cluster.Snapshot, f func(*cluster.Snapshot)) *cluster.Snapshot { f(s); return s }
	pin := func(vm, host int) cluster.Rule {
		return cluster.Rule{Kind: cluster.Pin, VMs: []int{vm}, Hosts: []int{host}}
	}
	budget := func(o plan.Options, moves int) plan.Options { o.MaxMoves = moves; return o }
	balance, repair, energy := options(plan.Balance), options(plan.Repair), options(plan.Energy)
	for _, c := range []struct {
		name, want string
		s          *cluster.Snapshot
		options    plan.Options
	}{
		{"74 and 70 cannot be beaten", "", layout(row{100, 62, 12}, row{100, 58, 12}), balance},
		{"a drain never overfills", "a1>B a2>B a3>C", layout(row{100, 24, 24, 22}, row{58}, row{23}), options(plan.Repair, "A")},
		{"and says what does not fit", "a1>B a2>B a3!", layout(row{100, 24, 24, 22}, row{58}), options(plan.Repair, "A")},
		{"a drain moves others aside", "b1>C a1>B", layout(row{100, 60}, row{70, 20}, row{50}), options(plan.Repair, "A")},
		{"repair leaves imbalance alone", "", layout(row{100, 40, 40}, row{100}), repair},
		{"an overfull host sheds the least", "a2>B", layout(row{100, 70, 15, 4, 20}, row{100}), repair},
		{"a swap goes through a parking move", "b1>C a1>B b1>A", rules(layout(row{10, 8}, row{10, 7}, row{10}), pin(0, 1), pin(1, 0)), repair},
		{"apart with too few hosts", "a1>B a2>B", rules(layout(row{99, 1, 1, 1, 1}, row{99}), cluster.Rule{Kind: cluster.Apart, VMs: []int{0, 1, 2, 3}, Prefer: true}), repair},
		{"is not mended if it is hard", "a1>B a2>B a3! a4!", rules(layout(row{99, 1, 1, 1, 1}, row{99}), cluster.Rule{Kind: cluster.Apart, VMs: []int{0, 1, 2, 3}}), repair},
		{"apart blocks a drain", "a1!", rules(layout(row{99, 1}, row{99, 1}), cluster.Rule{Kind: cluster.Apart, VMs: []int{0, 1}}), options(plan.Repair, "A")},
		{"unless it is a preference", "a1>B", rules(layout(row{99, 1}, row{99, 1}), cluster.Rule{Kind: cluster.Apart, VMs: []int{0, 1}, Prefer: true}), options(plan.Repair, "A")},
		{"together where most are", "a1>B", rules(layout(row{99, 1}, row{99, 1, 1}), cluster.Rule{Kind: cluster.Together, VMs: []int{0, 1, 2}}), repair},
		{"a fixed VM blocks its drain", "a2>B a1!", change(layout(row{99, 1, 1}, row{99}), func(s *cluster.Snapshot) { s.VMs[0].Fixed = "GPU" }), options(plan.Repair, "A")},
		{"too few cores", "a1!", change(layout(row{99, 1}, row{99}), func(s *cluster.Snapshot) {
			s.Overcommit.CPU, s.VMs[0].Size[cluster.CPU], s.Hosts[1].Size[cluster.CPU] = 9, 8*cluster.Core, 4*cluster.Core
		}), options(plan.Repair, "A")},
		{"cooldown", "a2>B", change(layout(row{100, 40, 39}, row{100}), func(s *cluster.Snapshot) { s.Time, s.VMs[0].MovedAt = time.Hour, 50*time.Minute }), balance},
		{"measured load outweighs sizes", "a1>B", change(layout(row{100, 1, 1}, row{100, 1, 1}), func(s *cluster.Snapshot) {
			for i, share := range []float32{0.9, 0.95, 0.01, 0.01} {
				s.VMs[i].Size[cluster.CPU], s.VMs[i].History.CPU = 16*cluster.Core, []float32{share}
			}
			s.VMs[1].Fixed, s.VMs[2].Fixed, s.VMs[3].Fixed = "test", "test", "test"
		}), balance},
		{"energy", "c1>A b1>A B- C-", layout(row{100, 30, 30}, row{100, 20}, row{100, 10}), energy},
		{"a host that stays on as the spare keeps its VMs", "", change(layout(row{100, 30, 30}, row{100, 20}), func(s *cluster.Snapshot) { s.Spares = cluster.SpareHosts(1) }), energy},
		{"a drain that costs the spare blocks no VM that it moves", "a1>B", change(layout(row{100, 30}, row{100}), func(s *cluster.Snapshot) { s.Spares = cluster.SpareHosts(1) }), options(plan.Repair, "A")},
		{"a pin to one host is mended despite the spare", "a1>B", change(rules(layout(row{100, 30}, row{100}), pin(0, 1)), func(s *cluster.Snapshot) { s.Spares = cluster.SpareHosts(1) }), repair},
		{"no host sleeps while a spare is lacking", "b1!", change(layout(row{50, 10}, row{100, 60}), func(s *cluster.Snapshot) { s.Spares = cluster.SpareHosts(1) }), energy},
		{"hosts beyond the spare sleep", "c1>A C-", change(layout(row{100, 30, 30}, row{100, 20}, row{100, 10}), func(s *cluster.Snapshot) { s.Spares = cluster.SpareHosts(1) }), energy},
		{"energy within a budget", "c1>A C-", layout(row{100, 30, 30}, row{100, 10, 10}, row{100, 10}), budget(energy, 2)},
	} {
		if got := brief(c.s, mustPlan(t, c.s, c.options)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestRepairRestoresSpareHosts(t *testing.T) {
	s := layout([]int64{100, 60}, []int64{100, 25, 25}, []int64{100, 25, 25})
	s.Spares = cluster.SpareHosts(1)
	r := mustPlan(t, s, options(plan.Repair))
	after, err := cluster.Apply(s, r.Plan)
	if err != nil || len(cluster.Findings(s)) == 0 || len(cluster.Findings(after)) > 0 || len(r.Moves) != 1 {
		t.Errorf("%s leaves %v, %v", brief(s, r), cluster.Findings(after), err)
	}
}

// randomCluster may be overfull and break its rules.
func randomCluster(rng *rand.Rand, withRules bool) *cluster.Snapshot {
	s := &cluster.Snapshot{Overcommit: cluster.Overcommit{CPU: 3}, Migration: cluster.LiveMigration(), Step: time.Minute}
	for i := range 2 + rng.IntN(5) {
		s.Hosts = append(s.Hosts, cluster.Host{ID: fmt.Sprint("h", i), Size: cluster.Resources{(8 << rng.IntN(2)) * cluster.Core, 64 * cluster.GiB}})
	}
	for i := range 3 + rng.IntN(4*len(s.Hosts)) {
		vm := cluster.VM{ID: fmt.Sprint("v", i), Host: rng.IntN(1 + rng.IntN(len(s.Hosts))), Size: cluster.Resources{(1 + rng.Int64N(6)) * cluster.Core, (1 + rng.Int64N(24)) * cluster.GiB}}
		if withRules && rng.IntN(2) == 0 {
			vm.History.CPU = []float32{rng.Float32(), rng.Float32()}
		}
		if withRules && rng.IntN(12) == 0 {
			vm.Fixed = "it has a device"
		}
		s.VMs = append(s.VMs, vm)
	}
	if !withRules {
		return s
	}
	s.Spares, s.Hosts[0].Maintenance, s.Hosts[1].KeepOn = cluster.SpareHosts(rng.IntN(4)/3), rng.IntN(4) == 0, rng.IntN(3) == 0
	for range rng.IntN(4) {
		rule := cluster.Rule{Kind: []cluster.RuleKind{cluster.Apart, cluster.Together, cluster.Pin}[rng.IntN(3)], VMs: rng.Perm(len(s.VMs))[:2+rng.IntN(2)]}
		if rule.Kind == cluster.Pin {
			rule.Hosts = rng.Perm(len(s.Hosts))[:1+rng.IntN(2)]
		}
		s.Rules = append(s.Rules, rule)
	}
	return s
}

func TestLawsOnRandomClusters(t *testing.T) {
	moves, unsettled := 0, 0
	for seed := range testenv.Scaled[uint64](600) {
		rng := rand.New(rand.NewPCG(seed, 0))
		s, o := randomCluster(rng, true), options([]plan.Goal{plan.Balance, plan.Energy, plan.Repair, plan.Pack}[seed%4])
		if o.MinGain *= float64(rng.IntN(2)); rng.IntN(3) == 0 {
			o.MaxMoves = rng.IntN(5)
		}
		r := mustPlan(t, s, o)
		moves += len(r.Moves)
		fail := func(format string, args ...any) {
			t.Errorf("seed %d, %s, %q: %s", seed, o.Goal, brief(s, r), fmt.Sprintf(format, args...))
		}
		if o.MaxMoves >= 0 && len(r.Moves) > o.MaxMoves || !reflect.DeepEqual(r, mustPlan(t, s, o)) {
			fail("over its budget, or not repeatable")
		}
		memory, hosts := make([]int64, len(s.Hosts)), make([]int, len(s.VMs))
		for i, vm := range s.VMs {
			memory[vm.Host], hosts[i] = memory[vm.Host]+vm.Size[cluster.Memory], vm.Host
		}
		for _, m := range r.Moves {
			vm := &s.VMs[m.VM]
			if memory[m.To] += vm.Size[cluster.Memory]; memory[m.To] > 64*cluster.GiB || hosts[m.VM] != m.From || vm.Fixed != "" || s.Hosts[m.To].Maintenance || m.Reason == "" {
				fail("%+v is not safe, or has no reason", m)
			}
			memory[m.From], hosts[m.VM] = memory[m.From]-vm.Size[cluster.Memory], m.To
		}
		after, err := cluster.Apply(s, r.Plan)
		if err != nil {
			t.Fatal(err)
		}
		if err := cluster.CheckOrder(s, r.Plan); err != nil {
			fail("%v", err)
		}
		lacksSpares := slices.ContainsFunc(cluster.Findings(after), func(f cluster.Finding) bool { return f.Kind == cluster.UnsurvivableFailure })
		if lacksSpares != strings.Contains(strings.Join(r.Notes, " "), "lacks its spare hosts") {
			fail("the notes %q are wrong about the spare hosts", r.Notes)
		}
		ledger := cluster.NewLedger(after)
		for rule := range s.Rules {
			if ledger.Broken(rule) > 0 && len(r.Unfinished) == 0 && !slices.ContainsFunc(r.Blocked, func(b cluster.Blocked) bool {
				return len(s.Spares) > 0 || strings.HasPrefix(b.Reason, "it should move")
			}) {
				fail("%s is broken and nothing is blocked", s.Describe(rule))
			}
		}
		if slices.ContainsFunc(r.Blocked, func(b cluster.Blocked) bool { return hosts[b.VM] != s.VMs[b.VM].Host }) {
			fail("a VM is both moved and blocked")
		}
		for vm, host := range hosts {
			if s.Hosts[host].Maintenance && !slices.ContainsFunc(r.Blocked, func(b cluster.Blocked) bool { return b.VM == vm }) {
				fail("v%d stays in maintenance without a word", vm)
			}
		}
		if o.Cooldown = 0; !r.OutOfMoves {
			if again := mustPlan(t, after, o); len(again.Moves) > 0 && lacksSpares {
				unsettled++
			} else if len(again.Moves) > 0 {
				fail("planning again gives %q", brief(s, again))
			}
		}
	}
	if unsettled > 1 {
		t.Errorf("a second plan finds more in %d clusters that lack their spare hosts; it should be rare", unsettled)
	}
	if moves < testenv.Scaled(600) {
		t.Errorf("only %d moves were made", moves)
	}
}

func imbalanceOf(s *cluster.Snapshot, l *cluster.Ledger) (imbalance float64) {
	for _, r := range []cluster.Resource{cluster.CPU, cluster.Memory} {
		var sum, squares float64
		for h := range s.Hosts {
			sum, squares = sum+l.Allocated(h, r), squares+math.Pow(l.Allocated(h, r), 2)
		}
		imbalance += squares/float64(len(s.Hosts)) - math.Pow(sum/float64(len(s.Hosts)), 2)
	}
	return imbalance
}

func leastImbalance(s *cluster.Snapshot, l *cluster.Ledger, moves int) float64 {
	least := imbalanceOf(s, l)
	for vm := 0; vm < len(s.VMs) && moves > 0; vm++ {
		for to := range s.Hosts {
			if from := l.Host(vm); from != to && l.Fits(vm, to) {
				l.Assign(vm, to)
				least = min(least, leastImbalance(s, l, moves-1))
				l.Assign(vm, from)
			}
		}
	}
	return least
}

func TestBalanceAgreesWithBruteForce(t *testing.T) {
	testenv.Long(t)
	tried, missed := 0, 0
	for seed := range uint64(120) {
		s, o := randomCluster(rand.New(rand.NewPCG(seed, 1)), false), options(plan.Balance)
		if len(cluster.Findings(s)) > 0 || len(s.VMs) > 12 {
			continue
		}
		o.MaxMoves, o.MinGain, o.Effort = 3, 0, 0.2
		got, want := mustPlan(t, s, o).ImbalanceAfter, leastImbalance(s, cluster.NewLedger(s), 3)
		if tried++; got < want-1e-9 {
			t.Fatalf("seed %d: %v is below the least possible, %v", seed, got, want)
		} else if got > want+1e-6 {
			missed++
		}
	}
	if tried < 50 || missed > 1 {
		t.Errorf("missed the optimum in %d of %d", missed, tried)
	}
}

func TestBalanceOnTheLopsidedCluster(t *testing.T) {
	s, _, err := snapshot.Read(testenv.Shared(t, "instances/cluster-20x200.json"))
	if err != nil {
		t.Fatal(err)
	}
	for moves, want := range map[int]float64{10: 0.023206, 20: 0.003748, 30: 0.000788} {
		o := plan.DefaultOptions()
		o.MaxMoves, o.MinGain = moves, 0
		r := mustPlan(t, s, o)
		if math.Abs(r.ImbalanceBefore-0.21115) > 1e-5 || math.Abs(r.ImbalanceAfter-want) > 1e-6 {
			t.Errorf("%d moves take %.5f to %.6f, want %v", moves, r.ImbalanceBefore, r.ImbalanceAfter, want)
		}
	}
}

func TestADrainWakesTheHostThatItMovesFrom(t *testing.T) {
	s := layout([]int64{16, 2}, []int64{16})
	s.Hosts[0].State = cluster.Off
	if r := mustPlan(t, s, options(plan.Repair, s.Hosts[0].ID)); len(r.Moves) != 1 || !slices.Equal(r.PowerOn, []int{0}) {
		t.Error(brief(s, r))
	}
}
