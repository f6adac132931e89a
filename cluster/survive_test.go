package cluster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// fleetOf has hosts A, B, ... of some GiB, each with VMs of the sizes that follow.
func fleetOf(hosts ...[]int64) *Snapshot {
	s := &Snapshot{Migration: LiveMigration(), Spares: SpareHosts(1)}
	for i, sizes := range hosts {
		s.Hosts = append(s.Hosts, Host{ID: string(rune('A' + i)), Size: Resources{64 * Core, sizes[0] * GiB}})
		for _, size := range sizes[1:] {
			s.VMs = append(s.VMs, VM{ID: fmt.Sprint("v", len(s.VMs)), Host: i, Size: Resources{Core, size * GiB}})
		}
	}
	return s
}

func randomFleet(random *rand.Rand) *Snapshot {
	hosts := make([][]int64, 2+random.IntN(4))
	for i := range hosts {
		hosts[i] = []int64{8 + random.Int64N(3)*2}
		for range random.IntN(4) {
			hosts[i] = append(hosts[i], 1+random.Int64N(4))
		}
	}
	s := fleetOf(hosts...)
	s.Spares = SpareHosts(1 + random.IntN(2))
	for i := range s.Hosts {
		h := &s.Hosts[i]
		h.Size[CPU], h.Maintenance = (3+random.Int64N(4))*Core, random.IntN(10) == 0
		if len(hosts[i]) == 1 {
			h.State = State(random.IntN(2))
		}
	}
	for i := range s.VMs {
		if s.VMs[i].Size[CPU] += random.Int64N(2) * Core; random.IntN(12) == 0 {
			s.VMs[i].Fixed = "a device"
		}
	}
	for range min(random.IntN(4), len(s.VMs)) {
		rule := Rule{Kind: []RuleKind{Apart, Together, Pin}[random.IntN(3)], VMs: random.Perm(len(s.VMs))[:1+random.IntN(len(s.VMs))]}
		if rule.Kind != Apart {
			rule.VMs = rule.VMs[:min(len(rule.VMs), 2)]
		}
		if rule.Kind == Pin {
			rule.Hosts = random.Perm(len(s.Hosts))[1:]
		}
		s.Rules = append(s.Rules, rule)
	}
	return s
}

// randomPlan is safe but for spare hosts.
func randomPlan(random *rand.Rand, s *Snapshot) (p Plan) {
	l, awake := NewLedger(s), s.awake()
	for range min(len(s.VMs), 1) * random.IntN(40) {
		vm, to := random.IntN(len(s.VMs)), random.IntN(len(s.Hosts))
		if from := l.Host(vm); from != to && l.Fits(vm, to) {
			if !awake[to] {
				awake[to], p.PowerOn = true, append(p.PowerOn, to)
			}
			p.Moves = append(p.Moves, Move{VM: vm, From: from, To: to})
			l.Assign(vm, to)
		}
	}
	for host := range awake {
		if awake[host] && l.Held(host) == 0 {
			p.PowerOff = append(p.PowerOff, host)
		}
	}
	return p
}

func TestSurvivalCountsConfiguredMemory(t *testing.T) {
	s := fleetOf([]int64{8, 0}, []int64{4, 0})
	s.VMs[0].Size[Memory], s.VMs[1].Size[Memory], s.VMs[1].History.Memory = 1256*MiB, 2849*MiB, []float32{600.0 / 2849}
	want := "v0 needs 1256 MiB of memory and B has 1247 MiB left, 9 MiB short"
	if got := NewLedger(s).Unsurvivable(s.Spares, nil); len(got) != 1 || got[0].Reason != want {
		t.Errorf("got %+v", got)
	}
}

func TestSurvivalSearchesWhereFirstFitFails(t *testing.T) {
	s := fleetOf([]int64{14, 3, 3, 2, 2, 2, 2}, []int64{7}, []int64{7})
	if failures := NewLedger(s).Unsurvivable(s.Spares, nil); len(failures) > 0 {
		t.Error(failures)
	}
}

func TestManyHostsTryTheHeaviestSets(t *testing.T) {
	s := fleetOf(slices.Repeat([][]int64{{8, 1}}, 200)...)
	for _, host := range []int{150, 190} {
		s.Hosts[host].Size[Memory], s.VMs[host].Size[Memory] = 64*GiB, 20*GiB
	}
	s.Spares = SpareHosts(2)
	if failures := NewLedger(s).Unsurvivable(s.Spares, nil); len(failures) != 1 || !slices.Equal(failures[0].Hosts, []int{150, 190}) {
		t.Error(failures)
	}
}

func TestCheckGuardsSpares(t *testing.T) {
	s := fleetOf([]int64{8, 6}, []int64{8, 6}, []int64{8})
	if err := Check(s, Plan{PowerOff: []int{2}}); err == nil || !strings.Contains(err.Error(), "losing A would not be survived") {
		t.Errorf("powering off the spare: %v", err)
	}
	s.Hosts[0].Maintenance = true
	if err := Check(s, Plan{Moves: []Move{{VM: 0, From: 0, To: 2}}}); err != nil {
		t.Errorf("draining onto the spare: %v", err)
	}
}

func TestKeepSparesWakesOnlyWhatHelps(t *testing.T) {
	s := fleetOf([]int64{8, 6}, []int64{32}, []int64{16}, []int64{8})
	s.Hosts[1].State, s.Hosts[2].State, s.Hosts[3].State = Off, Off, Off
	s.Rules = []Rule{{Kind: Pin, VMs: []int{0}, Hosts: []int{0, 3}}}
	if p := KeepSpares(s, Plan{}); !slices.Equal(p.PowerOn, []int{3}) {
		t.Errorf("woke %v", p.PowerOn)
	}
}

func TestKeepSparesAlwaysPasses(t *testing.T) {
	var refused, shortened int
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 1))
		s := randomFleet(random)
		plan := randomPlan(random, s)
		before, kept := fmt.Sprint(plan), KeepSpares(s, plan)
		next, err := Apply(s, kept)
		if err != nil || fmt.Sprint(plan) != before {
			t.Fatalf("seed %d: %v; the plan was %s and is %v", seed, err, before, plan)
		}
		if again := KeepSpares(next, Plan{}); len(again.PowerOn) > 0 {
			t.Fatalf("seed %d: %v should have been woken too", seed, again.PowerOn)
		}
		if Check(s, plan) != nil {
			refused++
		} else if len(kept.Moves) < len(plan.Moves) && len(kept.PowerOff) == len(plan.PowerOff) {
			t.Fatalf("seed %d: a safe plan lost moves", seed)
		}
		shortened += min(len(plan.Moves)-len(kept.Moves), 1)
	}
	if shortened < 20 || refused < shortened+20 {
		t.Errorf("only %d plans were refused, and %d shortened", refused, shortened)
	}
}

func TestApplyLeavesTheOriginal(t *testing.T) {
	s := threeHosts()
	s.Time = 7
	next, err := Apply(s, Plan{PowerOn: []int{2}, Moves: []Move{{VM: 0, From: 0, To: 2}}, PowerOff: []int{0}})
	if err != nil || next.VMs[0].Host != 2 || next.VMs[0].MovedAt != 7 || next.Hosts[0].State != Off || next.Hosts[2].State != On ||
		s.VMs[0].Host != 0 || s.Hosts[0].State != On {
		t.Errorf("%v: %+v from %+v", err, next, s)
	}
}

func TestFindings(t *testing.T) {
	for want, change := range map[string]func(*Snapshot){
		"": func(*Snapshot) {},
		"broken-rule: the rule apart (v0, v1) is broken: v0 is on A, v1 is on A":    func(s *Snapshot) { s.Rules = []Rule{{Kind: Apart, VMs: []int{0, 1}}} },
		"broken-rule: the rule together (v0, v2) is broken: v0 is on A, v2 is on B": func(s *Snapshot) { s.Rules = []Rule{{Kind: Together, VMs: []int{0, 2}}} },
		"broken-rule: the rule pin (v0, v2) to B is broken: v0 is on A":             func(s *Snapshot) { s.Rules = []Rule{{Kind: Pin, VMs: []int{0, 2}, Hosts: []int{1}}} },
		"note: the preference apart (v0, v1, v2) is not met: v0 is on A, v1 is on A": func(s *Snapshot) {
			s.Rules = []Rule{{Kind: Apart, VMs: []int{0, 1, 2}, Prefer: true}}
		},
		"overfull: A has allocated 6 GiB of memory and may allocate 5 GiB": func(s *Snapshot) { s.Hosts[0].Reserved = 3 * GiB },
		"overfull: B has 64 cores of cpu and its VMs were measured to want 96 cores": func(s *Snapshot) {
			s.Overcommit.CPU, s.VMs[2].Size[CPU], s.VMs[2].History.CPU = 4, 128*Core, []float32{0.75}
		},
		"stranded: B is in maintenance and still holds v2": func(s *Snapshot) { s.Hosts[1].Maintenance = true },
		"stranded: B is off and still holds v2":            func(s *Snapshot) { s.Hosts[1].State = Off },
		"unreachable: B cannot be reached":                 func(s *Snapshot) { s.Hosts[1].State = Unknown },
		"unsurvivable: losing B would not be survived: v2 needs 4 GiB of memory and A has 2 GiB left, 2 GiB short": func(s *Snapshot) { s.Spares = SpareHosts(1) },
	} {
		s := fleetOf([]int64{8, 3, 3}, []int64{16, 4})
		s.Spares = SpareHosts(0)
		change(s)
		var got []string
		for _, f := range Findings(s) {
			got = append(got, string(f.Kind)+": "+f.Text)
		}
		if strings.Join(got, "\n") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkUnsurvivable(b *testing.B) {
	s := fleetOf(slices.Repeat([][]int64{{128, 16, 16, 16, 16, 8, 8, 8, 8, 4, 2}}, 1000)...)
	l := NewLedger(s)
	for b.Loop() {
		if len(l.Unsurvivable(s.Spares, nil)) > 0 {
			b.Fatal("there is room")
		}
	}
}

func TestTryLeavesTheLedgerAsItWas(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 2))
		s := randomFleet(random)
		plan := randomPlan(random, s)
		if len(plan.Moves) > 0 {
			s.Moving = plan.Moves[:1]
		}
		l, want := NewLedger(s), NewLedger(s)
		l.Try(func() {
			l.Land()
			for _, move := range plan.Moves {
				l.Assign(move.VM, move.To)
			}
		})
		if !reflect.DeepEqual([]any{l.hosts, l.vms}, []any{want.hosts, want.vms}) {
			t.Fatalf("seed %d: got %v, want %v", seed, l.vms, want.vms)
		}
		for i, got := range l.tallies {
			if !reflect.DeepEqual(got, want.tallies[i]) {
				t.Fatalf("seed %d: rule %d counts %v, want %v", seed, i, got, want.tallies[i])
			}
		}
	}
}

func TestCountingAgreesWithTryingEachRestart(t *testing.T) {
	verdicts := map[verdict]int{}
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 3))
		s := randomFleet(random)
		if seed%2 == 0 {
			s.Rules = nil
		}
		for i := 0; i < len(s.VMs) && seed%3 == 0; i++ {
			s.VMs[i].History = History{CPU: []float32{2 * random.Float32()}, Memory: []float32{1.5 * random.Float32()}}
		}
		l := NewLedger(s)
		count := newHeadcount(l)
		room := count.room(s.awake())
		verdicts[count.judge(&room, l.failureDomains("", slices.Repeat([]bool{true}, len(s.Hosts)))[0])]++
		got, fewer := l.Unsurvivable(s.Spares, nil), func(than int) bool { return l.FewerUnsurvivable(s.Spares, nil, than) }
		for i := range got {
			got[i].Hopeless = false
		}
		count.unsure = true
		want := count.unsurvivable(l, s.Spares, nil, question{explains: true, most: math.MaxInt})
		if !reflect.DeepEqual(got, want) || fewer(len(want)) || !fewer(len(want)+1) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
	if len(verdicts) != int(hopeless)+1 {
		t.Errorf("some verdict never came up: %v", verdicts)
	}
}

func TestFollowingAgreesWithStartingAfresh(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 4))
		s := randomFleet(random)
		if s.Overcommit.CPUUsed, s.Migration.HoldSource = Unlimited(), seed%3 > 0; seed%4 > 0 {
			s.Rules = nil
		}
		l := NewLedger(s)
		for range min(len(s.VMs), 8) {
			vm, next, moved := random.IntN(len(s.VMs)), *s, []int{}
			next.Hosts, next.VMs, next.Moving = slices.Clone(s.Hosts), slices.Clone(s.VMs), slices.Clone(s.Moving)
			if i := slices.IndexFunc(s.Moving, func(m Move) bool { return m.VM == vm }); i >= 0 {
				next.VMs[vm].Host = []int{s.Moving[i].From, s.Moving[i].To}[random.IntN(2)]
				next.Moving, moved = slices.Delete(next.Moving, i, i+1), append(moved, vm)
			} else {
				from := s.VMs[vm].Host
				next.Moving = append(next.Moving, Move{VM: vm, From: from, To: (from + 1) % len(s.Hosts)})
			}
			next.Hosts[0].Maintenance, s = random.IntN(8) == 0, &next
			l.Follow(s, moved)
			if want := NewLedger(s); !reflect.DeepEqual([]any{l.hosts, l.vms}, []any{want.hosts, want.vms}) {
				t.Fatalf("seed %d: got %v, want %v", seed, l.vms, want.vms)
			}
		}
	}
}
