package schedule

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/workload"
)

// drltcJobs returns sets of 30 jobs, a fifth of them long, that overload a pool.
func drltcJobs(seed uint64, sets int) *Problem {
	random := rand.New(rand.NewPCG(seed, 0))
	p := &Problem{Hosts: []cluster.Host{{ID: "pool", Size: cluster.Resources{20, 20, 20}}}}
	for i := range 30 * sets {
		j := workload.Job{ID: strconv.Itoa(i), Set: strconv.Itoa(i / 30), Submit: time.Duration(i%30/2) * time.Second, Size: cluster.Resources{1, 2, 1}}
		if j.Runtime = time.Duration(1+random.IntN(3)) * time.Second; random.IntN(5) == 0 {
			j.Runtime += 10 * time.Second
		}
		j.Size[random.IntN(3)], j.Deadline = 5+random.Int64N(6), j.Submit+time.Duration(2+random.IntN(3))*j.Runtime
		p.Jobs = append(p.Jobs, j)
	}
	return p
}

// sure unwraps a result that the test cannot go on without.
func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestDRLTCLearns(t *testing.T) {
	testenv.Long(t)
	training := sure(Train(t.Context(), drltcJobs(1, 50), TrainOptions{Policy: "drltc", Effort: 0.15, Seed: 1}))
	curve := training.Curve
	imitated := curve[slices.IndexFunc(curve, func(c CurvePoint) bool { return c.Phase == "policy gradient" })-1]
	if last := curve[len(curve)-1]; last.Reward <= imitated.Reward || last.Slowdown >= imitated.Slowdown {
		t.Errorf("the policy gradient went from %+v to %+v", imitated, last)
	}
	policy := sure(training.Model.New())
	kept := sure(Run(t.Context(), training.HeldBack, policy)).MeanSlowdown
	if slices.ContainsFunc(curve, func(c CurvePoint) bool { return c.Loss < kept }) {
		t.Errorf("the model kept scores %v, which is not the best of %+v", kept, curve)
	}
	unseen := drltcJobs(2, 30)
	got := sure(Run(t.Context(), unseen, policy)).MeanSlowdown
	for _, name := range []string{"random", "ljf", "packer"} {
		if peer := sure(Run(t.Context(), unseen, sure(New(name, 1)))).MeanSlowdown; got >= peer {
			t.Errorf("slowdown %v, and %s has %v", got, name, peer)
		}
	}
}

func TestDRLTCIsTheSameOnAnyCores(t *testing.T) {
	train := func(cores int, seed uint64) []float32 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		return sure(Train(t.Context(), drltcJobs(1, 5), TrainOptions{Policy: "drltc", Effort: 0.008, Seed: seed})).Model.Weights
	}
	if one := train(1, 1); !slices.Equal(one, train(5, 1)) || slices.Equal(one, train(1, 2)) {
		t.Error("the model must depend on the seed, and not on the cores")
	}
}

func TestDRLTCStopsWhenTold(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupt := func(done float64, _ CurvePoint) {
		if done > 0 {
			cancel()
		}
	}
	for _, options := range []TrainOptions{{Time: time.Millisecond}, {Progress: interrupt}, {}} {
		options.Policy, options.Effort = "drltc", 1e6
		sure(sure(Train(ctx, drltcJobs(1, 5), options)).Model.New())
	}
}

func TestDRLTCGradientMatchesFiniteDifferences(t *testing.T) {
	d, e := newDRLTC(nil, time.Second), sure(NewEnv(drltcJobs(1, 1)))
	random := rand.New(rand.NewPCG(1, 1))
	d.weights = d.net.Initial(random)
	for i := range d.weights { // Biases of 0 would put empty pixels on a rectifier's corner.
		d.weights[i] += float32(random.NormFloat64() / 20)
	}
	_, _, _ = e.Step(e.Reset(0).Startable[0])
	s, _, _ := e.Step(Wait())
	for _, choice := range []int{1, len(s.Waiting)} {
		gradient := make([]float32, len(d.weights))
		d.evaluate(s)
		d.addGradient(gradient, choice)
		for i, w := range d.weights {
			const h = 1e-3
			var logs [3]float64
			for k, shift := range []float32{-h, h, 0} {
				d.weights[i] = w + shift
				d.evaluate(s)
				logs[k] = math.Log(d.probabilities[choice])
			}
			left, right := (logs[2]-logs[0])/h, (logs[1]-logs[2])/h
			if g := float64(gradient[i]); !(g > min(left, right)-2e-3 && g < max(left, right)+2e-3) {
				t.Fatalf("choice %d, weight %d: gradient %v, logGradients %v and %v", choice, i, g, left, right)
			}
		}
	}
}

func TestDRLTCRewardIsSlowdownAndMisses(t *testing.T) {
	p := drltcJobs(3, 4)
	r := sure(Run(t.Context(), p, sure(New("ljf", 1))))
	want := -r.MeanSlowdown*float64(len(p.Jobs)) - float64(r.Late)
	if got := sojournsOf(p, r.Ends).rewardFrom(0); r.Late == 0 || math.Abs(got-want) > 1e-6 {
		t.Errorf("reward %v, want %v with %d late", got, want, r.Late)
	}
}

func TestDRLTCPicture(t *testing.T) {
	const s = time.Second
	p := &Problem{Hosts: []cluster.Host{{ID: "pool", Size: cluster.Resources{8, 8}}}, Jobs: []workload.Job{
		{Runtime: 2 * s, Size: cluster.Resources{5}},
		{Runtime: s, Size: cluster.Resources{4}},
		{Runtime: 3 * s / 2, Deadline: 9 * s, Size: cluster.Resources{3}},
		{Submit: 2 * s, Runtime: s, Deadline: 4 * s, Size: cluster.Resources{2}},
	}}
	e, v := sure(NewEnv(p)), observation{step: s}
	state, _, _ := e.Step(e.Reset(0).Startable[0])
	v.foresee(p, e.sets[0])
	v.fill(state)
	var jobs, starts []int
	for _, slot := range v.slots {
		jobs, starts = append(jobs, slot.job.Index), append(starts, slot.start.Job)
	}
	if !slices.Equal(jobs, []int{2, 3, 1}) || !slices.Equal(starts, []int{1, -1, -1}) {
		t.Fatalf("the slots hold jobs %v, and start %v", jobs, starts)
	}
	pixels := v.draw(state)
	for tile, want := range map[int][]float32{
		3*poolBlocks + 2: {1, 1, 0.5, 0, 1, 1, 0.5, 0, 0, 0, 0, 0},
		3*jobBlocks + 1:  {0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0},
		3 * jobBlocks:    {1, 0.5, 0, 0, 0.5, 0.25, 0, 0, 0, 0, 0, 0},
	} {
		if got := pixels[tile*tileSize:][:len(want)]; !slices.Equal(got, want) {
			t.Errorf("tile %d begins %v, want %v", tile, got, want)
		}
	}
}

func TestDRLTCBuiltIn(t *testing.T) {
	for _, unit := range []time.Duration{1, 3600} {
		p, policy := drltcJobs(4, 20), sure(New("drltc", 1))
		for i := range p.Jobs {
			j := &p.Jobs[i]
			j.Submit, j.Runtime, j.Deadline = unit*j.Submit, unit*j.Runtime, unit*j.Deadline
		}
		online, offline := sure(Run(t.Context(), p, policy)), sure(RunForeseeing(t.Context(), p, policy))
		if sjf := sure(RunForeseeing(t.Context(), p, sure(New("sjf", 1)))); max(online.MeanSlowdown, offline.MeanSlowdown) >= sjf.MeanSlowdown {
			t.Errorf("unit %d: slowdown %v, foreseeing %v, and sjf has %v", unit, online.MeanSlowdown, offline.MeanSlowdown, sjf.MeanSlowdown)
		}
		if reflect.DeepEqual(online.Ends, offline.Ends) || !reflect.DeepEqual(online.Ends, sure(Run(t.Context(), p, policy)).Ends) {
			t.Errorf("unit %d: foresight must change its own run, and no later one", unit)
		}
	}
}

func TestDRLTCEndsEveryJob(t *testing.T) {
	for seed := range uint64(12) {
		p, random := drltcJobs(seed, 2), rand.New(rand.NewPCG(seed, 1))
		p.Goal, p.MaxWait = []Goal{Slowdown, Deadlines}[seed%2], time.Duration(seed%3)*4*time.Second
		p.Hosts = []cluster.Host{{ID: "a", Size: cluster.Resources{9, 9, 9}}, {ID: "b", Size: cluster.Resources{6, 9}}}
		for i := range p.Jobs {
			p.Jobs[i].Expected = time.Duration(random.Int64N(1 << random.IntN(50)))
			p.Jobs[i].Deadline *= time.Duration(random.IntN(2))
		}
		d := newDRLTC(nil, time.Second)
		d.weights = d.net.Initial(random)
		for _, run := range []func(context.Context, *Problem, Policy) (Result, error){Run, RunForeseeing} {
			if r := sure(run(t.Context(), p, d)); r.Scheduled+r.Postponed+r.Missed+r.Rejected != len(p.Jobs) {
				t.Errorf("seed %d lost jobs: %+v", seed, r)
			}
		}
	}
}

func TestDRLTCModelFiles(t *testing.T) {
	for want, damage := range map[string]func(*Model){
		"":                 func(*Model) {},
		"10 slots":         func(m *Model) { m.Shape["slots"] = 5 },
		"its step":         func(m *Model) { delete(m.Shape, "step") },
		"has 3 weights":    func(m *Model) { m.Weights = m.Weights[:3] },
		"beyond a million": func(m *Model) { m.Weights[0] = 1e30 },
	} {
		m, path := sure(ReadModel("drltc_model.json")), filepath.Join(t.TempDir(), "model.json")
		damage(m)
		file := sure(os.Create(path))
		sure(0, m.Write(file))
		sure(0, file.Close())
		_, err := New("drltc:model="+path, 1)
		if (err == nil) != (want == "") || err != nil && (!fault.IsInput(err) || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkDRLTCUpdate(b *testing.B) {
	a := newTrainer(drltcJobs(1, 50), 1)
	a.imitating = false
	for b.Loop() {
		sure(0, a.update(b.Context(), 0))
	}
}
