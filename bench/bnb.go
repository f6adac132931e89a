package main

import (
	"fmt"
	"path/filepath"
	"slices"
)

// bnbLoad gives the flags that choose the days to rate on, and other days to score.
type bnbLoad struct {
	name   string
	rated  []string
	scored [][]string
}

// bnbMeans holds a policy's means over the scored days.
type bnbMeans struct {
	kWh, objective, moves, nodes, overload, cpu float64
}

// bnbSuite rebuilds the experiment of Ha, Kobayashi and Samejima. Their figures
// are shown beside ours and are not targets.
func bnbSuite(b *bench) {
	worldCup := func(day, days int) []string {
		return []string{
			"--usage", b.sharedFile("data/web/worldcup98-per-minute.csv.gz"),
			"--set", fmt.Sprintf("usage={requests: {vms: 400, day: %d, days: %d}}", day, days),
		}
	}
	loads := []bnbLoad{{name: "generated", rated: []string{"--seed", "9", "--set", "usage.generate.duration=3d"}}, {name: "World Cup", rated: worldCup(45, 3)}}
	for i := range 3 {
		loads[0].scored = append(loads[0].scored, []string{"--seed", fmt.Sprint(1 + i)})
		loads[1].scored = append(loads[1].scored, worldCup(48+i, 1))
	}
	for _, load := range loads {
		b.bnbExperiment(load, "web.yaml", 30)
		b.bnbExperiment(load, "web-swapped.yaml", 5)
	}
}

func (b *bench) bnbExperiment(load bnbLoad, example string, move float64) {
	scenario, ratings := filepath.Join("examples", example), filepath.Join(b.scratch, "ratings.json")
	title := fmt.Sprintf("%s, move %g W: ", load.name, move)
	rating := b.execute(nil, slices.Concat([]string{b.tonnage, "rate", scenario, "--out", ratings, "--move", fmt.Sprint(move)}, load.rated)...)
	b.note(title+"rating 3 days", "%.2f CPU s", rating.cpu)
	setting := fmt.Sprint(":move=", move)
	names := []string{"none", "bnb", "bnb-cf", "bnb-cf, no file"}
	means := make([]bnbMeans, len(names))
	for i, policy := range []string{"none", "bnb" + setting, "bnb-cf" + setting + ":ratings=" + ratings, "bnb-cf" + setting} {
		means[i] = b.bnbScore(load, scenario, policy, move)
		m := means[i]
		b.note(title+names[i], "%.2f kWh, %.2f with moves, %.0f moves, %.0f nodes, %.2f %% overload, %.2f CPU s",
			m.kWh, m.objective, m.moves, m.nodes, 100*m.overload, m.cpu)
	}
	none, fixed, filtered := means[0], means[1], means[2]
	change := func(to, from float64) float64 { return 100 * (to/from - 1) }
	b.note(title+"bnb-cf against bnb", "energy %+.1f %%, with moves %+.1f %% (paper -2.5); nodes %+.0f %% (paper -88, in time)",
		change(filtered.kWh, fixed.kWh), change(filtered.objective, fixed.objective), change(filtered.nodes, fixed.nodes))
	b.note(title+"bnb-cf against none", "energy %+.1f %%, with moves %+.1f %% (paper -16)",
		change(filtered.kWh, none.kWh), change(filtered.objective, none.objective))
}

// bnbScore returns a policy's means over the scored days.
func (b *bench) bnbScore(load bnbLoad, scenario, policy string, move float64) (mean bnbMeans) {
	const joulesPerKWh = 3.6e6
	const moveSeconds = 5 * 60 // The setting move is in watts drawn for this long.
	days := float64(len(load.scored))
	for _, flags := range load.scored {
		var run struct {
			KWh      float64            `json:"energy_kwh"`
			Moves    float64            `json:"migrations"`
			Overload float64            `json:"overload_share"`
			Counters map[string]float64 `json:"counters"`
		}
		used := b.run(1, &run, append([]string{"simulate", scenario, "--policy", policy}, flags...)...)
		if policy != "none" && run.Counters["searches"] == 0 {
			b.must(fmt.Errorf("%s reported no searches", policy))
		}
		mean.kWh += run.KWh / days
		mean.objective += (run.KWh + run.Moves*move*moveSeconds/joulesPerKWh) / days
		mean.moves += run.Moves / days
		mean.nodes += run.Counters["search_nodes"] / days
		mean.overload += run.Overload / days
		mean.cpu += used.cpu / days
	}
	return mean
}
