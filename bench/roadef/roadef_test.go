package roadef

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/reassign"
)

// randomModel has three machines in two locations and neighbourhoods, and six processes, two to a service.
func randomModel(random *rand.Rand) (model, assignment string) {
	var text strings.Builder
	text.WriteString("2  1 10  0 3\n3\n")
	for m := range 3 {
		fmt.Fprintln(&text, m/2, min(m, 1), 18+random.IntN(8), 18+random.IntN(8), random.IntN(16), random.IntN(16), min(m, 1), m%2^1, 2-m)
	}
	fmt.Fprintf(&text, "3  %d 0  1 1 2  1 0\n6\n", 1+random.IntN(2))
	for p := range 6 {
		fmt.Fprintln(&text, p/2, 1+random.IntN(9), 1+random.IntN(9), 1)
	}
	return text.String() + "1  0 1 2 1\n1 2 1\n", "0 1 0 2 1 2"
}

// valid reads the rules as the challenge words them.
func valid(in *Instance, at []int) bool {
	for m, machine := range in.machines {
		for r, capacity := range machine.capacity {
			for p := range at {
				if at[p] == m || in.resources[r].transient && in.initial[p] == m {
					capacity -= in.processes[p].need[r]
				}
			}
			if capacity < 0 {
				return false
			}
		}
	}
	for p := range at {
		mine, service := in.machines[at[p]], in.services[p/2]
		if at[p] == at[p^1] || service.spread == 2 && mine.location == in.machines[at[p^1]].location {
			return false
		}
		for _, s := range service.needs {
			if mine.neighbourhood != in.machines[at[2*s]].neighbourhood && mine.neighbourhood != in.machines[at[2*s+1]].neighbourhood {
				return false
			}
		}
	}
	return true
}

func TestSolveAgreesWithBruteForce(t *testing.T) {
	improved := 0
	for seed := range uint64(30) {
		in, err := Parse(randomModel(rand.New(rand.NewPCG(seed, 1))))
		if err != nil || !valid(in, in.initial) {
			t.Fatalf("seed %d: %v", seed, err)
		}
		least := math.Inf(1)
		for n := range 729 {
			if at := []int{n % 3, n / 3 % 3, n / 9 % 3, n / 27 % 3, n / 81 % 3, n / 243}; valid(in, at) {
				least = min(least, in.Cost(at))
			}
		}
		if at := in.Solve(t.Context(), reassign.Budget{Work: 400_000}, seed); !valid(in, at) || in.Cost(at) != least {
			t.Errorf("seed %d: %v costs %v, and the least is %v", seed, at, in.Cost(at), least)
		}
		if least < in.Cost(in.initial) {
			improved++
		}
	}
	if improved < 10 {
		t.Errorf("only %d could be improved", improved)
	}
}

func FuzzParse(f *testing.F) {
	model, assignment := randomModel(rand.New(rand.NewPCG(1, 1)))
	f.Add(model, assignment)
	f.Fuzz(func(t *testing.T, model, assignment string) {
		if in, err := Parse(model, assignment); err == nil && in.Cost(in.initial) < 0 {
			t.Error("the cost is negative")
		}
	})
}
