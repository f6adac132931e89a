package cluster_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
)

// The ledger is asked about random moves, and makes those that it allows.
func TestTheLedgerAgreesWithTheOracle(t *testing.T) {
	causes := map[cluster.Cause]int{}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 3))
		s := oracle.Snapshot(random)
		l, w := cluster.NewLedger(s), oracle.Of(s)
		for range 20 * min(len(s.VMs), 1) {
			vm, to := random.IntN(len(s.VMs)), random.IntN(len(s.Hosts))
			if l.Host(vm) == to {
				continue
			}
			leeway := []cluster.Leeway{0, cluster.Reluctantly, cluster.Checked}[random.IntN(3)]
			reason, seats := l.Refusal(vm, to, leeway), w.SeatsOn(vm, to)
			if l.FitsWith(vm, to, leeway) == reason.Refused() || (l.Obstacle(vm, to, leeway) != "") != reason.Refused() {
				t.Fatalf("seed %d: the fast path, the words and the reason %+v disagree", seed, reason)
			}
			switch causes[reason.Cause]++; reason.Cause {
			case 0:
				l.Assign(vm, to)
				next := w.With(vm, l.Seat(vm))
				if !next.Holds(vm) || s.VMs[vm].Fixed != "" || next.Worsens(w, cluster.Together) || leeway != cluster.Checked && next.Worsens(w) {
					t.Fatalf("seed %d: v%d was let onto h%d", seed, vm, to)
				}
				w = next
			case cluster.BreaksRule:
				if rule := &s.Rules[reason.Rule]; w.With(vm, cluster.Seat{Host: to}).Breach(rule) == 0 || rule.Prefer && leeway != 0 {
					t.Fatalf("seed %d: v%d on h%d would not break %s", seed, vm, to, s.Describe(reason.Rule))
				}
			default:
				if len(seats) > 0 && s.VMs[vm].Fixed == "" {
					t.Fatalf("seed %d: v%d fits h%d, but %+v", seed, vm, to, reason)
				}
			}
			for i := range s.Rules {
				if l.Broken(i) != w.Breach(&s.Rules[i]) || (len(l.Strays(i)) > 0) != (l.Broken(i) > 0) {
					t.Fatalf("seed %d: %s is broken by %d, not %d", seed, s.Describe(i), w.Breach(&s.Rules[i]), l.Broken(i))
				}
			}
		}
	}
	for cause := range cluster.BreaksRule + 1 {
		if causes[cause] < 100 && cause != cluster.Unreachable {
			t.Errorf("the cause %d came up only %d times", cause, causes[cause])
		}
	}
}

// restarts tries every seat for every VM that has none.
func restarts(w, before oracle.World, lost []int) bool {
	vm := slices.IndexFunc(w.Seats, func(s cluster.Seat) bool { return s.Host == cluster.NoHost })
	if vm < 0 {
		return !w.Worsens(before)
	}
	for host := range w.Hosts {
		if !slices.Contains(lost, host) && slices.ContainsFunc(w.SeatsOn(vm, host), func(s cluster.Seat) bool { return restarts(w.With(vm, s), before, lost) }) {
			return true
		}
	}
	return false
}

func TestUnsurvivableAgreesWithBruteForce(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(6000) {
		random := rand.New(rand.NewPCG(seed, 4))
		s := oracle.Snapshot(random)
		if slices.ContainsFunc(cluster.Findings(s), func(f cluster.Finding) bool { return f.Kind != cluster.Note }) {
			continue
		}
		spare := []cluster.Spare{{Count: 1}, {Count: 2}, {Count: 1, Across: "rack"}}[random.IntN(3)]
		s.Spares = []cluster.Spare{spare}
		findings, before, domain := cluster.Findings(s), oracle.Of(s), &cluster.Rule{Across: spare.Across}
		loss := func(a, b int) (lost []int, survived bool) {
			w := before
			for host := range s.Hosts {
				if host == b || before.Place(domain, host) == before.Place(domain, a) {
					lost = append(lost, host)
				}
			}
			for vm := range s.VMs {
				if slices.Contains(lost, s.VMs[vm].Host) {
					w = w.With(vm, cluster.Seat{Host: cluster.NoHost})
				}
			}
			return lost, restarts(w, before, lost)
		}
		for a := range s.Hosts {
			for b := a; b < len(s.Hosts) && (b == a || spare.Count == 2); b++ {
				lost, both := loss(a, b)
				_, first := loss(a, a)
				_, second := loss(b, b)
				got := !slices.ContainsFunc(findings, func(f cluster.Finding) bool {
					return f.Kind == cluster.UnsurvivableFailure && f.VMs != nil && !slices.ContainsFunc(f.Hosts, func(h int) bool { return !slices.Contains(lost, h) })
				})
				if verdicts[got]++; got != (both && first && second) {
					t.Fatalf("seed %d: losing %v is survived: %v; findings %v", seed, lost, got, findings)
				}
			}
		}
	}
	if min(verdicts[true], verdicts[false]) < 1000 {
		t.Errorf("the cases are lopsided: %v", verdicts)
	}
}

func TestAnyExecutionThatHonoursAfterIsSafe(t *testing.T) {
	overlaps := 0
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 2))
		s := oracle.Snapshot(random)
		var p cluster.Plan
		for l, tries := cluster.NewLedger(s), 0; tries < 40 && len(s.VMs) > 0; tries++ {
			if vm, to := random.IntN(len(s.VMs)), random.IntN(len(s.Hosts)); l.Host(vm) != to && l.FitsWith(vm, to, cluster.Reluctantly) {
				p.Moves = append(p.Moves, cluster.Move{VM: vm, From: l.Host(vm), To: to})
				l.Assign(vm, to)
			}
		}
		p = cluster.Order(s, p)
		if err, order, step := cluster.Check(s, p), cluster.CheckOrder(s, p), oracle.Of(s).Unsafe(p.Moves); err != nil || order != nil || step > 0 {
			t.Fatalf("seed %d: %v, %v, step %d", seed, err, order, step)
		}
		l, stage, running := cluster.NewLedger(s), make([]int, len(p.Moves)), 0
		for left := len(p.Moves); left > 0; {
			i := random.IntN(len(p.Moves))
			switch m := p.Moves[i]; {
			case stage[i] == 0 && !slices.ContainsFunc(m.After, func(j int) bool { return stage[j] < 2 }):
				if l.Host(m.VM) != m.From || !l.Movable(m.VM) || !l.Allows(m) {
					t.Fatalf("seed %d, move %d: %s", seed, i, l.Obstacle(m.VM, m.To, cluster.Checked))
				}
				l.Begin(m)
				stage[i], overlaps, running = 1, overlaps+min(running, 1), running+1
			case stage[i] == 1 && random.IntN(3) == 0:
				l.Assign(m.VM, m.To)
				stage[i], left, running = 2, left-1, running-1
			}
		}
	}
	if overlaps < 5000 {
		t.Errorf("only %d moves ran beside another", overlaps)
	}
}

func TestSharesThatNameNoDeviceArePackedExactly(t *testing.T) {
	s := &cluster.Snapshot{Hosts: []cluster.Host{{ID: "h", Size: cluster.Resources{8 * cluster.Core}, GPUs: 2}}}
	for i, tenths := range []int64{5, 4, 3, 3, 3, 2} { // Best fit leaves the last one out.
		s.VMs = append(s.VMs, cluster.VM{ID: string(rune('a' + i)), Needs: &cluster.Needs{GPU: tenths * cluster.Whole / 10}})
	}
	if findings := cluster.Findings(s); len(findings) > 0 {
		t.Error(findings)
	}
	s.VMs[5].Needs.GPU++
	if findings := cluster.Findings(s); len(findings) != 1 || findings[0].Kind != cluster.OverfullHost {
		t.Error(findings)
	}
}
