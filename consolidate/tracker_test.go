package consolidate

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// However VMs come, go and change places, each state is fed its VM's whole history once.
func TestTrackerAgreesWithReadingEachHistoryAfresh(t *testing.T) {
	for _, vms := range []int{7, 20_000} {
		random := rand.New(rand.NewPCG(1, uint64(vms)))
		tracked := tracker[*[]float32]{
			create:  func(*cluster.Snapshot) *[]float32 { return new([]float32) },
			observe: func(seen *[]float32, cpu, _ float64) { *seen = append(*seen, float32(cpu)) },
		}
		s, born := &cluster.Snapshot{Step: time.Minute}, 0
		for round := range 12 {
			if round%3 == 2 {
				s.VMs = slices.Delete(s.VMs, len(s.VMs)/2, len(s.VMs)/2+2)
			}
			for ; round%2 == 0 && len(s.VMs) < vms; born++ {
				s.VMs = append(s.VMs, cluster.VM{ID: strconv.Itoa(born), History: cluster.History{CPU: make([]float32, born%3)}})
			}
			if last := len(s.VMs) - 1; round%4 == 3 {
				s.VMs[0], s.VMs[last] = s.VMs[last], s.VMs[0]
			}
			for range 1 + round%2 {
				s.Time += s.Step
				for i := range s.VMs {
					s.VMs[i].History.CPU = append(s.VMs[i].History.CPU, random.Float32())
				}
			}
			visits := make([]int, len(s.VMs))
			tracked.update(s, func(vm int, _ *[]float32) { visits[vm]++ })
			for i := range s.VMs {
				if want := s.VMs[i].History.CPU; visits[i] != 1 || !slices.Equal(*tracked.states[i], want) {
					t.Fatalf("round %d, VM %d of %d: %d visits and the samples %v, want 1 and %v", round, i, vms, visits[i], *tracked.states[i], want)
				}
			}
		}
	}
}
