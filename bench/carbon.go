package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
)

func (b *bench) simulated(text string, seed uint64, set map[string]string) sim.Result {
	s, err := scenario.Load(b.ctx, b.scenarioOf(text), scenario.Options{Seed: seed, Set: set})
	b.must(err)
	config, err := s.Config("")
	b.must(err)
	result, err := sim.Run(b.ctx, config)
	b.must(err)
	return result
}

func (b *bench) saved(name, text string) (quoted string) {
	path := filepath.Join(b.scratch, name)
	b.must(os.WriteFile(path, []byte(text), 0o600))
	return strconv.Quote(path)
}

var nightlyStart = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// halfHourly keeps a region's samples on the hour and the half hour, as the paper does.
func (b *bench) halfHourly(region string) (quoted string) {
	file, _, err := trace.Signal(b.sharedFile("data/carbon/lwa_" + region + "_ci.csv.gz"))
	b.must(err)
	signal, err := file.From(time.Time{}, trace.Afterwards{})
	b.must(err)
	var text strings.Builder
	text.WriteString("time,value\n")
	for at := time.Duration(0); at < signal.End; at += 30 * time.Minute {
		value, _ := signal.At(at)
		fmt.Fprintf(&text, "%s,%v\n", file.Origin.Add(at).Format(time.RFC3339), value)
	}
	return b.saved("carbon.csv", text.String())
}

// nightly is scenario I of "Let's Wait Awhile": a job of 30 minutes is due at 01:00 on 365 days, and may
// start some hours either side. As there, a first job that would begin before the year is left out.
func nightly(b *bench) {
	for _, region := range []struct {
		name, file string
		published  [4]float64
		optimum    float64
	}{{"Germany", "ger", [...]float64{1.40, 2.20, 5.46, 11.74}, 263.3092}, {"France", "fr", [...]float64{3.00, 4.08, 5.00, 5.58}, 48.0604}} {
		carbon := b.halfHourly(region.file)
		grams := func(hours int, forecast string, seeds uint64) (mean float64) {
			var jobs strings.Builder
			jobs.WriteString("id,submit,runtime,cpu,deadline\n")
			for day := min(hours/2, 1); day < 365; day++ {
				fmt.Fprintf(&jobs, "%d,%d,1800,1,%d\n", day, 3600*(24*day+1-hours), 3600*(24*day+1+hours)+1800)
			}
			// At 2 kW, a job takes one kWh.
			text := fmt.Sprintf("hosts: [{name: h, cpu: 1, memory: 1, power: [0, 2000]}]\npolicy: none\nstart: %s\njobs: {path: %s, goal: carbon}\ncarbon: {path: %s, forecast: %s}",
				nightlyStart.Format(time.DateOnly), b.saved("jobs.csv", jobs.String()), carbon, forecast)
			for seed := range seeds {
				mean += b.simulated(text, seed+1, nil).CarbonKg * 1000 / 365 / float64(seeds)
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
			r := b.simulated(text, 1, map[string]string{"jobs.policy": run[0], "carbon.forecast": run[1]})
			b.note(fmt.Sprintf("Load %g, %s, %s: kg of all, of the jobs, their bound; late", load, run[0], run[1]),
				"%.1f, %.1f, %.1f; %d of %d", r.CarbonKg, r.Shifting.Jobs, r.Shifting.Bound, r.DeadlinesMissed, r.JobsFinished)
		}
	}
}
