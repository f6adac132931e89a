package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// gymSuite needs a python3 on PATH that has Gymnasium, pandas and Stable-Baselines3.
func gymSuite(b *bench) {
	source, err := filepath.Abs(filepath.Join("python", "src"))
	b.must(err)
	b.must(os.Setenv("PYTHONPATH", source))
	b.must(os.Setenv("PATH", b.scratch+string(os.PathListSeparator)+os.Getenv("PATH")))
	example := func(name string) string { return filepath.Join("python", "examples", name) }
	for _, run := range []struct {
		name   string
		envs   int
		target float64
	}{{"Schedule", 1, 10_000}, {"Schedule", 64, 100_000}, {"Place", 1, 0}, {"Place", 64, 0}, {"Consolidate", 1, 0}, {"Consolidate", 64, 0}} {
		var speed struct {
			Wall float64 `json:"per_second"`
			CPU  float64 `json:"per_cpu_second"`
		}
		b.measure(1, &speed, "python3", example("speed.py"), "tonnage/"+run.name+"-v0", strconv.Itoa(run.envs))
		what := fmt.Sprintf("%s, %d at a time: steps", run.name, run.envs)
		if b.note(what, "%.0f a second, %.0f a CPU second", speed.Wall, speed.CPU); run.target > 0 {
			b.atLeast(what+" a second", speed.Wall, run.target)
		}
	}

	used := b.measure(1, nil, "python3", example("train.py"), b.scratch)
	b.atMost("training and comparing: CPU s", used.cpu, 300)
	text, err := os.ReadFile(filepath.Join(b.scratch, "results.json"))
	b.must(err)
	var seeds []map[string]float64
	b.must(json.Unmarshal(text, &seeds))
	for _, policy := range []string{"agent", "random", "first-fit", "sjf", "best"} {
		var sum float64
		for _, slowdown := range seeds {
			sum += slowdown[policy]
		}
		b.note("held out: "+policy, "mean slowdown %.2f", sum/float64(len(seeds)))
	}
	var wins float64
	for _, slowdown := range seeds {
		if slowdown["agent"] < slowdown["random"] {
			wins++
		}
	}
	b.atLeast("seeds on which the agent beats random", wins, float64(len(seeds)))
}
