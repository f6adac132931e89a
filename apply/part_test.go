package apply_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fakecluster"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/snapshot"
)

// wander returns a safe plan of random moves, which powers off a host that they leave empty.
func wander(random *rand.Rand, s *cluster.Snapshot) *snapshot.Plan {
	var p cluster.Plan
	places := oracle.Of(s).Seats
	for try := 0; try < 40 && len(p.Moves) < 6 && len(s.VMs) > 0; try++ {
		vm, to := random.IntN(len(s.VMs)), random.IntN(len(s.Hosts))
		if longer := append(slices.Clip(p.Moves), cluster.Move{VM: vm, From: places[vm].Host, To: to}); cluster.Check(s, cluster.Plan{Moves: longer}) == nil {
			p.Moves, places[vm].Host = longer, to
		}
	}
	for host := range s.Hosts {
		if off := []int{host}; cluster.Check(s, cluster.Plan{Moves: p.Moves, PowerOff: off}) == nil {
			p.PowerOff = off
		}
	}
	return &snapshot.Plan{Plan: cluster.Order(s, p), Basis: s}
}

// somePart returns the part of a random choice, or nil if that is refused, and the chosen steps.
func somePart(random *rand.Rand, p *snapshot.Plan) (part *snapshot.Plan, steps []apply.Step) {
	var chosen []bool
	for i, step := range apply.Steps(p) {
		if chosen = append(chosen, random.IntN(4) > 0); chosen[i] {
			steps = append(steps, step)
		}
	}
	part, _ = apply.Part(p, chosen)
	return part, steps
}

func TestPartIsSafeOrRefused(t *testing.T) {
	random, granted, refused := rand.New(rand.NewPCG(20, 1)), 0, 0
	for n := range 3000 {
		s := oracle.Snapshot(random)
		p := wander(random, s)
		part, want := somePart(random, p)
		if part == nil {
			refused++
			continue
		} else if part != p && len(part.Moves) > 0 {
			granted++
		}
		w := oracle.Of(s)
		if at, disorder := w.Unsafe(part.Moves), cluster.CheckOrder(s, part.Plan); at != 0 || disorder != nil || !slices.Equal(apply.Steps(part), want) {
			t.Fatalf("case %d: move %d of %v is unsafe (%v), or those are not the steps %v", n, at, apply.Steps(part), disorder, want)
		}
		for _, m := range part.Moves {
			if w.Seats[m.VM].Host != m.From {
				t.Fatalf("case %d: %+v starts from the wrong host", n, m)
			}
			w = w.With(m.VM, m.Seat())
		}
		if slices.ContainsFunc(w.Seats, func(at cluster.Seat) bool { return slices.Contains(part.PowerOff, at.Host) }) {
			t.Fatalf("case %d: a host with VMs is powered off", n)
		}
	}
	if t.Log(granted, "parts granted, and", refused, "refused"); granted < 200 || refused < 200 {
		t.Error("too few of either")
	}
}

func TestPartMakesExactlyItsSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(20, 2))
	for n := range 12 {
		c := fakecluster.New(4, [2]int{0, 6}, [2]int{0, 3}, [2]int{1, 6}, [2]int{2, 5}, [2]int{3, 2})
		bubble(t, fmt.Sprint(n), c, func(r *rig) {
			p := wander(random, r.plan(cluster.Plan{}).Basis)
			if _, err := apply.Part(p, nil); err == nil {
				r.Error("no choice is taken for all")
			}
			part, steps := somePart(random, p)
			for part == nil {
				part, steps = somePart(random, p)
			}
			var want []string
			for _, step := range steps {
				want = append(want, map[apply.Action]string{apply.Move: "move " + step.VM, apply.PowerOff: "off"}[step.Action]+" "+step.Host)
			}
			r.run(part, "")
			slices.Sort(r.Changes)
			r.asked(slices.Sorted(slices.Values(want))...)
		})
	}
}
