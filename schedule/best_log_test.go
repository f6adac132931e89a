package schedule

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

// logOfUsers is an overloaded stream in which each user has a habit.
func logOfUsers(seed uint64, jobs int) *Problem {
	rng, rows, now := rand.New(rand.NewPCG(seed, 3)), []row{}, time.Duration(0)
	for range jobs {
		user := rng.IntN(12)
		now += time.Duration(rng.IntN(600))
		rows = append(rows, row{strconv.Itoa(user), now, time.Duration(5 + rng.IntN(8<<user)), 3600 * time.Duration(5+rng.IntN(20)), 1 << rng.IntN(6)})
	}
	p := poolOf(32, rows...)
	p.Bounded = true
	return p
}

func TestNoPolicySeesARunTimeBeforeItEnds(t *testing.T) {
	p := logOfUsers(1, 1200)
	cut := p.Jobs[800].Submit
	for _, spec := range []string{"best", "easy++", "conservative:depth=40"} {
		before, changed := runSpec(t, p, spec).Ends, *p
		changed.Jobs = slices.Clone(p.Jobs)
		for i, end := range before {
			if end.Finish > cut {
				changed.Jobs[i].Runtime += time.Duration(1+i%7) * time.Hour
			}
		}
		for i, end := range runSpec(t, &changed, spec).Ends {
			if min(end.Start, before[i].Start) <= cut && end.Start != before[i].Start {
				t.Fatalf("%s: job %d starts at %v or %v, by what happens after %v", spec, i, end.Start, before[i].Start, cut)
			}
		}
	}
}

func TestBestLearnsWhoseJobsAreShort(t *testing.T) {
	p := logOfUsers(2, 2000)
	named := runSpec(t, p, "best").MeanBoundedSlowdown
	for i := range p.Jobs {
		p.Jobs[i].User = ""
	}
	if unnamed := runSpec(t, p, "best").MeanBoundedSlowdown; named > unnamed/2 {
		t.Errorf("a slowdown of %v with users, and %v without", named, unnamed)
	}
}

func TestBestStarvesNoWideJobInAnEndlessStream(t *testing.T) {
	// For 40 days, jobs of minutes keep some of the pool busy.
	rows := []row{{"many", 0, 900, 900, 1}, {"one", 1, 86400, 86400, 4}}
	for at := time.Duration(0); at < 40*86400; at += 600 {
		rows = append(rows, row{"many", at, 900, 900, 1})
	}
	p := poolOf(4, rows...)
	if wait := runSpec(t, p, "sjf").Ends[1].Start; wait < 40*day {
		t.Fatalf("even sjf starts it after %v", wait)
	}
	if wait := runSpec(t, p, "best").Ends[1].Start; wait > 5*day {
		t.Errorf("it waits for %v", wait)
	}
}

func TestTheRuleForLogsIsTheSameOnAnIndexedQueue(t *testing.T) {
	problems := []*Problem{logOfUsers(3, 1500)}
	for seed := range uint64(30) {
		withNeeds, _ := oracleProblem(seed, 40)
		problems = append(problems, withNeeds, untidyProblem(seed))
	}
	rule := &logRule{terms: (*terms)(sure(logTerms()).Weights)}
	for i, p := range problems {
		if want, got := endsIndexedFrom(t, p, rule, len(p.Jobs)+1), endsIndexedFrom(t, p, rule, i%8); !reflect.DeepEqual(got, want) {
			t.Fatalf("problem %d: got %v, want %v", i, got, want)
		}
	}
}

func TestDemandSumsTheJobsThatWouldBeShutOut(t *testing.T) {
	var d demand
	for i, share := range []float32{1, 0.5, 0.25, 0.125} {
		d.note(time.Duration(i)*3*time.Second, false, share, float32(int(1)<<i), 0)
	}
	for _, c := range []struct{ free, left, want float32 }{{1, 0, 15}, {1, 0.5, 1}, {0.5, 0.125, 6}, {0.25, 0.25, 0}, {0.75, 0.5, 0.5}} {
		if got := 10 * d.shutOut(c.free, c.left); math.Abs(float64(got-c.want)) > 1e-4 {
			t.Errorf("from %v to %v: got %v, want %v", c.free, c.left, got, c.want)
		}
	}
}

func TestATrainedModelIsNoWorseThanTheBuiltInOne(t *testing.T) {
	for name, p := range map[string]*Problem{
		"log": logOfUsers(4, 600), "sets": generatedProblem(t, 1, 600, 0, Slowdown), "deadlines": generatedProblem(t, 1, 600, 0, Deadlines),
	} {
		training := sure(Train(t.Context(), p, TrainOptions{Effort: 0.003, Seed: 1}))
		trained, builtIn := lossUnder(t, training.HeldBack, sure(training.Model.New())), lossUnder(t, training.HeldBack, new(best))
		if trained > builtIn || training.Model.TrainedOn.BuiltIn != (trained == builtIn) {
			t.Errorf("%s: %v against %v, and %+v", name, trained, builtIn, training.Model.TrainedOn)
		}
	}
}

func TestAModelOfANetworkAlonePlaysALog(t *testing.T) {
	p, model := logOfUsers(5, 200), sure(slowdownNetwork())
	if got, want := lossUnder(t, p, sure(model.New())), lossUnder(t, p, &scorer{network: (*network)(model.Weights)}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBestBeatsTheBaselinesOnALogThatItWasNotFittedOn(t *testing.T) {
	testenv.Long(t)
	p, _ := readJobFile(t, testenv.Shared(t, "data/swf/CTC-SP2-1996-3.1-cln.swf.gz"))
	got := runSpec(t, p, "best")
	if sjf, easy := runSpec(t, p, "sjf"), runSpec(t, p, "easy"); got.MeanBoundedSlowdown > sjf.MeanBoundedSlowdown || got.LongestWait > 1.5*easy.LongestWait {
		t.Errorf("a slowdown of %v, and a longest wait of %v s", got.MeanBoundedSlowdown, got.LongestWait)
	}
}
