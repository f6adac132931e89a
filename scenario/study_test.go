package scenario

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/sim"
)

const oneHost = "hosts: [{name: h, cpu: 4, memory: 16, may_sleep: false, power: [1000, 1000]}]\n"

var studyFiles = map[string]string{
	"bookings.csv": "id,start,finish,cpu,memory,weight\na,2024-03-04 00:00,2024-03-04 02:00,4,1,3\nb,2024-03-04 01:00,2024-03-04 03:00,4,1,5\n",
	"shares.csv":   "id,start,duration,capacity,weight\na,0,60,1/3,1\nb,0,60,2/3,2\nc,0,60,1/3,0.5\n",
	"jobs.csv":     "id,submit,runtime,cpu\nfits,2024-03-04 00:00,30m,4\nlate,2024-03-04 01:30,30m,4\n",
	"carbon.csv":   "time,value\n2024-03-04 01:00,200\n2024-03-03 22:00,900\n2024-03-03 23:00,100\n",
	"down.csv":     "host,time,duration\nh-0,5,20\n",
	"chain.csv":    "id,submit,length,after\n1,0,10000,\n2,0,10000,\n3,0,10000,1 2\n",
	"orphan.csv":   "id,submit,length,after\n1,0,10000,7\n",
}

func loadStudy(t *testing.T, text string) (*Scenario, error) {
	t.Helper()
	folder := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range studyFiles {
		write(name, text)
	}
	write("s.yaml", text)
	return Load(t.Context(), filepath.Join(folder, "s.yaml"), Options{Seed: 1})
}

func runStudy(t *testing.T, s *Scenario, err error) sim.Result {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	config, err := s.Config("")
	if err != nil {
		t.Fatal(err)
	}
	result, err := sim.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestStudiesWorkedByHand(t *testing.T) {
	const all = "start: 2024-03-04\nduration: 4h\njobs: {path: jobs.csv, slack: 2, policy: edf}\n" +
		"price: {values: [1, 3], period: 2h}\ncarbon: carbon.csv\npue: 1.5\n"
	const chain = "vms: [{name: w, cpu: 4, memory: 1}]\ntasks: chain.csv\n"
	money := func(r sim.Result) []float64 {
		return []float64{r.Revenue, float64(r.ReservationsRefused), float64(r.DeadlinesMissed), r.Cost, r.CarbonKg}
	}
	timing := func(r sim.Result) []float64 { return []float64{r.Makespan, r.LostWork} }
	for _, c := range []struct {
		text string
		got  func(sim.Result) []float64
		want []float64
	}{
		{all + "reservations: bookings.csv", money, []float64{5, 1, 1, 12, 1.05}},
		{all + "reservations: {path: bookings.csv, policy: fcfs}", money, []float64{3, 1, 1, 12, 1.05}},
		{"reservations: {path: shares.csv, use: 50%}", func(r sim.Result) []float64 { return []float64{r.Revenue, math.Round(r.CPU.Asked)} }, []float64{3, 120_000}},
		{"jobs: jobs.csv", func(r sim.Result) []float64 { return []float64{r.Duration, r.MeanSlowdown} }, []float64{7200, 1}},
		{"duration: 1h\nprice: 2\nsolar: 0.25kW", money, []float64{0, 0, 0, 1.5, 0}},
		{chain, timing, []float64{20, 0}},
		{chain + "failures: {trace: down.csv, restart: 20s}", timing, []float64{45, 10_000}},
	} {
		s, err := loadStudy(t, oneHost+c.text)
		for i, got := range c.got(runStudy(t, s, err)) {
			if math.Abs(got-c.want[i]) > 1e-6 {
				t.Errorf("%s\nfigure %d is %g, want %g", c.text, i, got, c.want[i])
			}
		}
	}
}

func TestStudyFaultsNameTheirPlace(t *testing.T) {
	const hour, worker = "duration: 1h\n", "tasks: chain.csv\nvms: [{name: w, cpu: 2, memory: 1, "
	for text, want := range map[string]string{
		"reservations: {path: bookings.csv, policy: sawiss}":     "s.yaml:2:44: reservations.policy",
		"reservations: {generate: {count: 0, length: 1h}}":       "reservations.generate",
		"jobs: {path: jobs.csv, goal: deadlines}":                "jobs.goal",
		"jobs: {path: jobs.csv, slack: 2, goal: carbon}":         "needs the key carbon",
		"jobs: {path: jobs.csv, slack: 2, goal: cost}":           "needs the key price",
		"jobs: {path: jobs.csv, slack: 0.5}":                     "jobs.slack",
		"jobs: jobs.csv\nstart: 2025-01-01":                      "before the start",
		hour + "pue: 0.9":                                        "s.yaml:3:6: pue",
		hour + "price: missing.csv":                              "does not exist",
		hour + "price: {values: [1], period: 0}":                 "price.period",
		hour + "carbon: {path: carbon.csv, start: 2020-01-01}":   "start is outside",
		hour + "failures: {repair: 0}":                           "failures.repair",
		worker + "max_count: 0}]":                                "max_count",
		worker + "max_cpu: 1}]":                                  "max_cpu",
		"tasks: orphan.csv\nvms: [{name: w, cpu: 2, memory: 1}]": `comes after "7"`,
	} {
		if _, err := loadStudy(t, oneHost+text); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestPathsInSpecsStartFromTheScenario(t *testing.T) {
	l := loader{folder: "studies"}
	known := []registry.Description{{Name: "best", Settings: []registry.Setting{{Name: "model", Kind: registry.Path}, {Name: "n"}}}}
	for spec, want := range map[string]string{
		"mine.star":             filepath.Join("studies", "mine.star"),
		"Best:n=2:model=m.json": "Best:n=2:model=" + filepath.Join("studies", "m.json"),
		"best":                  "best",
	} {
		if got := l.anchor(spec, known); got != want {
			t.Errorf("%s became %s, want %s", spec, got, want)
		}
	}
}

func TestRunsOfOneScenarioAgree(t *testing.T) {
	s, err := loadStudy(t, `hosts: [{name: h, count: 3, cpu: 8, memory: 32, power: [100, 200], mtbf: 6h}]
reservations: {generate: {count: 40, length: 4h, cores: [2, 4]}, use: {mean: 40%, swing: 50%}}
jobs: {generate: {count: 100, length: 20m, cores: [1, 4]}, slack: 3, policy: random}`)
	first, second := runStudy(t, s, err), runStudy(t, s, err)
	if !reflect.DeepEqual(first, second) || first.HostFailures == 0 || first.JobsFinished == 0 {
		t.Errorf("got %+v, then %+v", first, second)
	}
	if n := first.ReservationsServed + first.ReservationsBroken + first.ReservationsRefused; n != 40 {
		t.Errorf("%d of 40 reservations are accounted for", n)
	}
}

func TestAutoscalingShortensTheExample(t *testing.T) {
	flow := func(set map[string]string) float64 {
		s, err := Load(t.Context(), "../examples/autoscale.yaml", Options{Seed: 1, Set: set})
		return runStudy(t, s, err).MeanFlow
	}
	fixed := flow(map[string]string{"vms.worker.max_count": ""})
	if out, up := flow(nil), flow(map[string]string{"vms.worker.max_count": "", "vms.worker.max_cpu": "8"}); max(out, up) > fixed/10 {
		t.Errorf("the mean flow is %g scaling out, %g scaling up and %g with neither", out, up, fixed)
	}
}

func TestUsabilityAvoidsFailures(t *testing.T) {
	for seed := uint64(1); seed <= 10; seed++ {
		restarts := func(placement string) int {
			s, err := Load(t.Context(), "../examples/failures.yaml", Options{Seed: seed, Set: map[string]string{"placement": placement}})
			return runStudy(t, s, err).VMRestarts
		}
		if isaps, list := restarts("isaps"), restarts("list"); isaps >= list {
			t.Errorf("seed %d: isaps restarts %d VMs and list %d", seed, isaps, list)
		}
	}
}

func TestTopologyAndCarbonOfOpenDC(t *testing.T) {
	folder := testenv.Shared(t, "data/opendc")
	s, err := loadStudy(t, oneHost+"duration: 1d\ntopology: "+filepath.Join(folder, "topology_solvinity.json")+
		"\ncarbon: {start: 2022-03-01, path: "+filepath.Join(folder, "carbon_FR_2022.parquet")+"}")
	if r := runStudy(t, s, err); len(s.config.Hosts) < 2 || r.CarbonKg <= 0 || r.CarbonKg > r.EnergyKWh {
		t.Errorf("%d hosts gave %g kg for %g kWh", len(s.config.Hosts), r.CarbonKg, r.EnergyKWh)
	}
}

func TestAdmissionStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	endless := map[string]string{"reservations.effort": "1e6", "reservations.generate.count": "3000"}
	if _, err := Load(ctx, "../examples/week.yaml", Options{Set: endless}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestShiftingUnderACapIsWarnedOf(t *testing.T) {
	s, err := loadStudy(t, oneHost+"jobs: {path: jobs.csv, slack: 2, goal: cost}\nprice: 1\npower_cap: 2kW")
	if err != nil || !strings.Contains(strings.Join(s.Warnings, " "), "may end late") {
		t.Errorf("got %+v, %v", s, err)
	}
}
