package schedule

import (
	"bytes"
	"context"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/workload"
)

func generatedProblem(t testing.TB, seed uint64, jobs int, logs float64, goal Goal) *Problem {
	t.Helper()
	list, err := workload.JobMix{Jobs: jobs, Logs: logs}.Generate(seed)
	if err != nil {
		t.Fatal(err)
	}
	pool := cluster.Resources{20 * cluster.Core, 20 * cluster.GiB, 20 * cluster.GiB}
	return &Problem{Hosts: []cluster.Host{{ID: "pool", Size: pool}}, Jobs: list, Goal: goal}
}

func lossUnder(t testing.TB, p *Problem, policy Policy) float64 {
	t.Helper()
	result, err := Run(t.Context(), p, policy)
	if err != nil {
		t.Fatal(err)
	}
	return p.Loss(&result)
}

func leastOfSJFAndEDF(t testing.TB, p *Problem) float64 {
	least := math.Inf(1)
	for _, name := range []string{"sjf", "edf"} {
		policy, err := New(name, 1)
		if err != nil {
			t.Fatal(err)
		}
		least = min(least, lossUnder(t, p, policy))
	}
	return least
}

func TestBuiltInModelsBeatSJFAndEDFOnUnseenJobs(t *testing.T) {
	testenv.Long(t)
	for _, c := range []struct {
		goal       Goal
		logs, want float64
	}{{Slowdown, 0, 2.034369}, {Slowdown, 1, 8.267179}, {Deadlines, 0, 0.066}, {Deadlines, 1, 0.024167}} {
		p := generatedProblem(t, 77, 12_000, c.logs, c.goal)
		if got, baseline := lossUnder(t, p, new(best)), leastOfSJFAndEDF(t, p); math.Abs(got-c.want) > 1e-6 || got > 0.92*baseline {
			t.Errorf("%s, logs %v: %v against %v, want %v", c.goal, c.logs, got, baseline, c.want)
		}
	}
}

func TestBestDoesNotDependOnUnits(t *testing.T) {
	p := generatedProblem(t, 5, 3000, 0, Slowdown)
	want := lossUnder(t, p, new(best))
	for r := range p.Hosts[0].Size {
		p.Hosts[0].Size[r] *= 64
		for i := range p.Jobs {
			p.Jobs[i].Size[r] *= 64
		}
	}
	for i := range p.Jobs {
		j := &p.Jobs[i]
		j.Submit, j.Runtime, j.Expected, j.Deadline = 1024*j.Submit, 1024*j.Runtime, 1024*j.Expected, 1024*j.Deadline
	}
	if got := lossUnder(t, p, new(best)); math.Abs(got/want-1) > 1e-9 {
		t.Errorf("a larger cluster with longer jobs gives %v, want %v", got, want)
	}
}

func TestTrainingLearnsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	p := generatedProblem(t, 1, 10_000, 0, Deadlines)
	var models [2]*Model
	for i, cores := range []int{1, 3} {
		runtime.GOMAXPROCS(cores)
		training, err := Train(t.Context(), p, TrainOptions{Effort: float64(testenv.Scaled(25)) / 1000, Seed: 1})
		if err != nil {
			t.Fatal(err)
		}
		models[i] = training.Model
	}
	policy, err := models[0].New()
	if err != nil || !reflect.DeepEqual(models[0], models[1]) {
		t.Fatalf("the models differ, or do not load: %v", err)
	}
	if testing.Short() { // It has not trained for long enough to be good.
		return
	}
	unseen := generatedProblem(t, 2, 10_000, 0, Deadlines)
	if got, baseline := lossUnder(t, unseen, policy), leastOfSJFAndEDF(t, unseen); got > 0.57*baseline {
		t.Errorf("it misses %v against %v", got, baseline)
	}
}

func interruptedModel(t testing.TB) []byte {
	ctx, interrupt := context.WithCancel(t.Context())
	options := TrainOptions{Time: time.Hour, Progress: func(float64, CurvePoint) { interrupt() }}
	training, err := Train(ctx, generatedProblem(t, 1, 2000, 0, Slowdown), options)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if err := training.Model.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestAModelOpensWholeOrSaysWhyNot(t *testing.T) {
	file := string(interruptedModel(t))
	if m, err := parseModel("m", []byte(file)); err != nil || m.Goal != Slowdown || m.TrainedOn.Jobs+m.TrainedOn.HeldBack != 2000 {
		t.Fatalf("got %+v, %v", m, err)
	}
	for want, text := range map[string]string{
		"m is not a model":   `{"version": 1}`,
		"m is damaged (":     file[:len(file)/2],
		"checksum":           strings.Replace(file, `"weights":[`, `"weights":[1,`, 1),
		"upgrade it":         strings.Replace(file, `"version":1`, `"version":2`, 1),
		"not have the shape": strings.Replace(file, `"hidden":8`, `"hidden":9`, 1),
		"has no model":       strings.Replace(file, `"best"`, `"sjf"`, 1),
	} {
		if _, err := parseModel("m", []byte(text)); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTrainingHoldsBackTheLastFifth(t *testing.T) {
	p := generatedProblem(t, 1, 1000, 1, Slowdown)
	if train, heldBack := p.split(); !slices.Equal(train.Jobs, p.Jobs[:800]) || !slices.Equal(heldBack.Jobs, p.Jobs[800:]) {
		t.Errorf("%d and %d jobs", len(train.Jobs), len(heldBack.Jobs))
	}
}

func FuzzModel(f *testing.F) {
	f.Add(interruptedModel(f))
	p := generatedProblem(f, 1, 50, 0, Slowdown)
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := parseModel("m", text)
		if err != nil {
			if !fault.IsInput(err) {
				t.Fatalf("not an input error: %v", err)
			}
			return
		}
		policy, _ := m.New()
		if loss := lossUnder(t, p, policy); !(loss >= 1) {
			t.Fatalf("a slowdown of %v", loss)
		}
	})
}
