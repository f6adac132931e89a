package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/tonnage/tonnage/internal/study"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

func (b *bench) simulated(path string, seed uint64, set map[string]string) sim.Result {
	s, err := scenario.Load(b.ctx, path, scenario.Options{Seed: seed, Set: set})
	b.must(err)
	config, err := s.Config("")
	b.must(err)
	result, err := sim.Run(b.ctx, config)
	b.must(err)
	return result
}

// study writes a study's files in the scratch folder, and returns the path of the first.
func (b *bench) study(name, trace string) string {
	s, err := study.Find(name)
	b.must(err)
	files, _, err := s.Files(trace, b.scratch)
	b.must(err)
	for _, f := range files {
		b.must(os.WriteFile(filepath.Join(b.scratch, f.Name), []byte(f.Text), 0o600))
	}
	return filepath.Join(b.scratch, files[0].Name)
}

// nightly is scenario I of "Let's Wait Awhile": a job of 30 minutes is due at 01:00 on 365 days, and may
// start some hours either side. As there, a first job that would begin before the year is left out.
func nightly(b *bench) {
	for _, region := range []struct {
		name, file string
		published  [4]float64
		optimum    float64
	}{{"Germany", "ger", [...]float64{1.40, 2.20, 5.46, 11.74}, 263.3092}, {"France", "fr", [...]float64{3.00, 4.08, 5.00, 5.58}, 48.0604}} {
		path := b.study("wait-awhile", b.sharedFile("data/carbon/lwa_"+region.file+"_ci.csv.gz"))
		grams := func(hours int, forecast string, seeds uint64) (mean float64) {
			set := map[string]string{"jobs.path": fmt.Sprintf("jobs-%dh.csv", hours), "carbon.forecast": forecast}
			for seed := range seeds {
				mean += b.simulated(path, seed+1, set).CarbonKg * 1000 / 365 / float64(seeds)
			}
			return mean
		}
		base := grams(0, "perfect", 1)
		saving := func(grams float64) float64 { return 100 * (1 - grams/base) }
		for i, published := range region.published {
			hours := 2*i + 2
			noisy, perfect, past := saving(grams(hours, "{noise: 5%}", 10)), grams(hours, "perfect", 1), saving(grams(hours, "past", 1))
			name := fmt.Sprintf("%s, %d h: ", region.name, hours)
			b.note(name+"% saved: published, 5 % noise, perfect, past", "%.2f, %.2f, %.2f, %.2f", published, noisy, saving(perfect), past)
			if b.atMost(name+"points from the paper", math.Abs(noisy-published), 0.3); hours == 8 {
				b.atMost(name+"g/kWh from the optimum", math.Abs(perfect-region.optimum), 1e-4)
				b.atLeast(name+"share of that saving from the past alone", past/saving(perfect), 0.7)
			}
		}
	}
}

// shifting runs two weeks of generated jobs on 128 cores, under Spain's carbon of June 2023.
func shifting(b *bench) {
	for _, load := range []float64{0.3, 0.6, 0.8} {
		text := fmt.Sprintf(`hosts: [{name: h, count: 8, cpu: 16, memory: 64, power: [100, 300]}]
start: 2023-06-01
carbon: %q
jobs: {goal: carbon, slack: 8, generate: {count: %.0f, duration: 14d, length: 2h, cores: [2, 4, 8]}}`,
			b.sharedFile("data/carbon/electricitymaps_ES_2023_hourly.csv.gz"), load*128*14*24/2/(14.0/3))
		for _, run := range [][2]string{{"edf", "past"}, {"threshold", "past"}, {"lowest-window", "past"}, {"suspend-resume", "past"}, {"best", "past"}, {"best", "perfect"}} {
			r := b.simulated(b.scenarioOf(text), 1, map[string]string{"jobs.policy": run[0], "carbon.forecast": run[1]})
			b.note(fmt.Sprintf("Load %g, %s, %s: kg of all, of the jobs, their bound; late", load, run[0], run[1]),
				"%.1f, %.1f, %.1f; %d of %d", r.CarbonKg, r.Shifting.Jobs, r.Shifting.Bound, r.DeadlinesMissed, r.JobsFinished)
		}
	}
}
