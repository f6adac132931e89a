package consolidate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// smallCluster has hosts of one core and 8 GiB, on which only memory binds.
func smallCluster(hosts int) *cluster.Snapshot {
	s := &cluster.Snapshot{Step: 5 * time.Minute, Overcommit: cluster.Overcommit{CPU: cluster.Unlimited()}}
	for i := range hosts {
		s.Hosts = append(s.Hosts, cluster.Host{
			ID:    fmt.Sprint("h", i),
			Size:  cluster.Resources{cluster.Core, 8 * cluster.GiB},
			Power: cluster.Power{Curve: []float64{100, 200}},
		})
	}
	return s
}

func addVM(s *cluster.Snapshot, host int, gib int64, history ...float32) {
	s.VMs = append(s.VMs, cluster.VM{
		ID: fmt.Sprint("v", len(s.VMs)), Host: host,
		Size:    cluster.Resources{cluster.Core, gib * cluster.GiB},
		History: cluster.History{CPU: history},
	})
}

func wantPlan(t *testing.T, spec string, s *cluster.Snapshot, want cluster.Plan) {
	t.Helper()
	if got := checkedPlan(t, mustNew(t, spec), s); !reflect.DeepEqual(got, want) {
		t.Errorf("%s planned %+v, want %+v", spec, got, want)
	}
}

func TestOverloadWakesAHost(t *testing.T) {
	s := smallCluster(3)
	s.Hosts[1].State, s.Hosts[2].State = cluster.Off, cluster.Off
	addVM(s, 0, 2, 0.45)
	addVM(s, 0, 1, 0.40)
	wantPlan(t, "thr-mmt", s, cluster.Plan{PowerOn: []int{1}, Moves: []cluster.Move{{VM: 1, From: 0, To: 1, Reason: reasonRelieve}}})
	wantPlan(t, "THR-MMT:Threshold=85%", s, cluster.Plan{})
	wantPlan(t, "none", s, cluster.Plan{})
}

func TestTwoQuietHostsBecomeOne(t *testing.T) {
	s := smallCluster(2)
	addVM(s, 0, 1, 0.1)
	addVM(s, 1, 1, 0.1)
	wantPlan(t, "thr-mmt", s, cluster.Plan{Moves: []cluster.Move{{VM: 0, From: 0, To: 1, Reason: reasonEmpty}}, PowerOff: []int{0}})
	s.Moving = []cluster.Move{{VM: 0, From: 0, To: 1}}
	wantPlan(t, "thr-mmt", s, cluster.Plan{PowerOff: []int{0}})
}

func TestVMPlannedTwiceMovesOnce(t *testing.T) {
	s := smallCluster(3)
	s.Hosts[1].Power.Curve = []float64{100, 110}
	addVM(s, 0, 2, 0.7)
	addVM(s, 0, 1, 0.2)
	addVM(s, 1, 3, 0.1)
	addVM(s, 2, 4, 0.3)
	wantPlan(t, "thr-mmt", s, cluster.Plan{PowerOff: []int{1}, Moves: []cluster.Move{
		{VM: 1, From: 0, To: 2, Reason: reasonRelieve},
		{VM: 2, From: 1, To: 2, Reason: reasonEmpty},
	}})
	s.VMs[3].Size[cluster.Memory]++
	wantPlan(t, "thr-mmt", s, cluster.Plan{Moves: []cluster.Move{{VM: 1, From: 0, To: 1, Reason: reasonRelieve}}})
}

func TestOutlierFoolsLRButNotLRR(t *testing.T) {
	for _, c := range []struct {
		name    string
		history []float32
		lr, lrr bool
	}{
		{"a spike on a flat load", []float32{.7, .71, .69, .7, .71, .69, .7, .71, 1.2, .7}, true, false},
		{"a spike in the newest sample", []float32{.7, .7, .7, .7, .7, .7, .7, .7, .7, 1.1}, true, false},
		{"a dip that hides a rise", []float32{.5, .54, .59, .62, .66, .71, .74, .78, .1, .86}, false, true},
		{"a clean rise", []float32{.5, .54, .58, .62, .66, .7, .74, .78, .82, .86}, true, true},
	} {
		s := smallCluster(2)
		halves := slices.Clone(c.history)
		for i := range halves {
			halves[i] /= 2
		}
		addVM(s, 0, 1, halves...)
		addVM(s, 0, 1, halves...)
		for spec, want := range map[string]bool{"lr-mmt": c.lr, "lrr-mmt": c.lrr} {
			if got := len(checkedPlan(t, mustNew(t, spec), s).Moves) > 0; got != want {
				t.Errorf("%s: %s sees overload: %v, want %v", c.name, spec, got, want)
			}
		}
	}
}

func TestCorrelationFallsBackOnLeastMemory(t *testing.T) {
	for name, history := range map[string][]float32{"short": {.4, .5}, "flat": {.5, .5, .5, .5}, "copied": {.1, .3, .2, .5}} {
		s := smallCluster(2)
		addVM(s, 0, 2, history...)
		addVM(s, 0, 1, history...)
		t.Run(name, func(t *testing.T) {
			wantPlan(t, "thr-mc", s, cluster.Plan{Moves: []cluster.Move{{VM: 1, From: 0, To: 1, Reason: reasonRelieve}}})
		})
	}
}

func TestOddSnapshots(t *testing.T) {
	wild := smallCluster(3)
	wild.Step = 0
	for i, share := range []float32{float32(math.Inf(1)), -1, math.MaxFloat32, 0.5} {
		addVM(wild, i%2, 1, slices.Repeat([]float32{0.2, share}, 2000)...)
	}
	lost, noCPU, badMove := smallCluster(1), smallCluster(1), smallCluster(1)
	addVM(lost, 7, 1)
	noCPU.Hosts[0].Size = cluster.Resources{}
	badMove.Moving = []cluster.Move{{VM: 3}}
	for _, d := range Policies() {
		if d.Source != baselineSource {
			continue
		}
		for _, s := range []*cluster.Snapshot{{}, smallCluster(2), wild} {
			checkedPlan(t, mustNew(t, d.Name), s)
		}
		for _, s := range []*cluster.Snapshot{lost, noCPU, badMove} {
			if _, err := mustNew(t, d.Name).Plan(s); err == nil {
				t.Errorf("%s accepted %+v", d.Name, s)
			}
		}
	}
}

// BenchmarkDay plans 288 rounds on generated load, and carries each plan out at once.
func BenchmarkDay(b *testing.B) {
	for _, scale := range []int{1, 10} {
		for _, spec := range []string{"thr-mmt", "iqr-mmt", "mad-mmt", "lr-mmt", "lrr-mmt", "thr-mc"} {
			b.Run(fmt.Sprintf("%d-hosts/%s", 800*scale, spec), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					s := busyCluster(800*scale, 1052*scale)
					b.StartTimer()
					b.ReportMetric(float64(planDay(b, mustNew(b, spec), s)), "moves")
				}
			})
		}
	}
}

func busyCluster(hosts, vms int) *cluster.Snapshot {
	s, random := smallCluster(hosts), rand.New(rand.NewPCG(1, 0))
	s.Overcommit.Memory = cluster.Unlimited()
	for i := range s.Hosts {
		s.Hosts[i].Size[cluster.CPU], s.Hosts[i].Speed = 2*cluster.Core, float64(2660-i%2*800)
		s.Hosts[i].Power.Curve = []float64{90, 101, 110, 121, 129, 135}
	}
	for i := range vms {
		history, mean := make([]float32, 288), 0.12*random.ExpFloat64()
		for j := range history {
			history[j] = float32(min(1, mean*(0.3+0.7*random.ExpFloat64())))
		}
		addVM(s, i%hosts, 1+random.Int64N(3), history...)
		s.VMs[i].Speed = oneOf(random, 2500.0, 2000, 1000, 500)
	}
	return s
}

func planDay(b *testing.B, policy Policy, s *cluster.Snapshot) (moves int) {
	for round := range 288 {
		for i := range s.VMs {
			s.VMs[i].History.CPU = s.VMs[i].History.CPU[:round+1]
		}
		plan, err := policy.Plan(s)
		if err != nil {
			b.Fatal(err)
		}
		for _, move := range plan.Moves {
			s.VMs[move.VM].Host = move.To
		}
		moves += len(plan.Moves)
	}
	return moves
}
