package admit_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/workload"
)

// lpCase has unequal hosts, delays that are no whole number of steps, and a promise.
func lpCase(seed uint64) *admit.Problem {
	random := rand.New(rand.NewPCG(seed, 0))
	size := func(cores, gib int64) cluster.Resources {
		return cluster.Resources{cores * cluster.Core, gib * cluster.GiB}
	}
	p := &admit.Problem{Hosts: []cluster.Host{{ID: "a b", Size: size(4, 6)}, {ID: "End", Size: size(3, 8)}}}
	for i := range 8 {
		start := time.Duration(2*random.IntN(3)+1) * time.Second
		p.Requests = append(p.Requests, workload.Request{
			ID: fmt.Sprint("<= ", i), Start: start, Finish: start + time.Duration(2+2*random.IntN(3))*time.Second,
			Size: size(1+random.Int64N(4), 1+random.Int64N(7)), Weight: float64(random.IntN(40)) / 4,
			MaxDelay: time.Duration(random.IntN(2)*3) * time.Second,
		})
	}
	first := &p.Requests[0]
	first.Size, first.Promised, first.Host = size(3, 5), true, []string{"", "a b"}[seed%2]
	return p
}

// lpByTrial tries every host and every whole second for each request that is left.
func lpByTrial(p *admit.Problem, next int, held []cluster.Booking) float64 {
	if next == len(p.Requests) {
		return 0
	}
	q, most := p.Requests[next], math.Inf(-1)
	if !q.Promised {
		most = lpByTrial(p, next+1, held)
	}
	for h, host := range p.Hosts {
		for late := time.Duration(0); late <= q.MaxDelay && (q.Host == "" || q.Host == host.ID); late += time.Second {
			with := append(held[:len(held):len(held)], cluster.Booking{Size: q.Size, Slot: cluster.Slot{Host: h, Start: q.Start + late}, Finish: q.Finish + late})
			if cluster.CheckBookings(p.Hosts, cluster.Overcommit{}, with) == nil {
				most = max(most, q.Weight+lpByTrial(p, next+1, with))
			}
		}
	}
	return most
}

// lpOptimum returns what HiGHS finds for the problem's model.
func lpOptimum(t *testing.T, p *admit.Problem) float64 {
	t.Helper()
	highs, path := testenv.Program(t, "highs"), filepath.Join(t.TempDir(), "model.lp")
	var model bytes.Buffer
	if err := cmp.Or(admit.WriteLP(&model, p), os.WriteFile(path, model.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), highs, path)
	cmd.Dir = filepath.Dir(path)
	log, err := cmd.CombinedOutput()
	match := regexp.MustCompile(`Primal bound\s+(\S+)`).FindSubmatch(log)
	if err != nil || match == nil {
		t.Fatalf("%v\n%s", err, log)
	}
	optimum, _ := strconv.ParseFloat(string(match[1]), 64)
	return optimum
}

func TestLPHasTheTrueOptimum(t *testing.T) {
	testenv.Long(t)
	for seed := range uint64(20) {
		p := lpCase(seed)
		if got, want := lpOptimum(t, p), lpByTrial(p, 0, nil); math.Abs(got-want) > 1e-6 {
			t.Errorf("seed %d: HiGHS finds %g, and trial %g", seed, got, want)
		}
	}
}

func TestLPWithNeedsIsRightOrRefused(t *testing.T) {
	testenv.Long(t)
	random, solved, refused := rand.New(rand.NewPCG(13, 0)), 0, 0
	for round := range 60 {
		c := oracle.NewCalendar(random, 1+round%2, 6)
		p := &admit.Problem{Hosts: c.Hosts, Requests: c.Requests, Overcommit: c.Overcommit}
		want := 0.0
		c.EachAnswer(func(slots []cluster.Slot) { want = max(want, c.Weight(slots)) })
		switch err := admit.WriteLP(io.Discard, p); {
		case fault.IsInput(err) && strings.Contains(err.Error(), "a share of a GPU"):
			refused++
		case fault.IsInput(err) && want == 0:
		default:
			if solved++; math.Abs(lpOptimum(t, p)-want) > 1e-6 {
				t.Errorf("round %d: HiGHS finds %g, and trial %g", round, lpOptimum(t, p), want)
			}
		}
	}
	if solved < 20 || refused == 0 {
		t.Errorf("%d models were solved and %d refused", solved, refused)
	}
}

func TestLPRefusesAHugeModel(t *testing.T) {
	p := lpCase(1)
	p.Requests[1].Start++
	p.Requests[0].MaxDelay = time.Hour
	if err := admit.WriteLP(io.Discard, p); !fault.IsInput(err) {
		t.Errorf("got %v", err)
	}
}
