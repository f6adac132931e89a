package main

import (
	"context"
)

// drltcSuite trains drltc on jobs of one seed, and plays it on those of others.
func drltcSuite(ctx context.Context, b *bench) error {
	jobs, err := b.generate(ctx, "gen_jobs.py", "100", "0.9", "1000", "50")
	if err != nil {
		return err
	}
	model := jobs + ".json"
	used, err := execute(ctx, nil, b.tonnage, "train", jobs, "--policy", "drltc", "--out", model)
	if err != nil {
		return err
	}
	b.atMost("training: CPU s, of two cores' ten minutes", used.cpu, 1200)
	for _, unseen := range []struct{ name, seed, load, sets, jobs string }{
		{"load 0.7", "2", "0.7", "200", "50"},
		{"load 1.1", "2", "1.1", "200", "50"},
		{"long sets", "3", "0.7", "10", "1000"},
	} {
		if jobs, err = b.generate(ctx, "gen_jobs.py", unseen.seed, unseen.load, unseen.sets, unseen.jobs); err != nil {
			return err
		}
		if err := compareDRLTC(ctx, b, unseen.name, jobs, model); err != nil {
			return err
		}
	}
	return nil
}

func compareDRLTC(ctx context.Context, b *bench, name, jobs, model string) error {
	slowdown := map[string]float64{}
	for _, run := range [][]string{
		{"drltc", "--model", model},
		{"drltc offline", "--model", model, "--offline"},
		{"drltc built in", "--policy", "drltc"},
		{"sjf"}, {"tetris"}, {"random"}, {"ljf"}, {"packer"},
	} {
		policy, flags := run[0], run[1:]
		if len(flags) == 0 {
			flags = []string{"--policy", policy}
		}
		var result struct {
			Slowdown  float64 `json:"mean_slowdown"`
			Missed    float64 `json:"missed_share"`
			Postponed int
		}
		if _, err := measure(ctx, 1, &result, append([]string{b.tonnage, "schedule", jobs, "--json"}, flags...)...); err != nil {
			return err
		}
		slowdown[policy] = result.Slowdown
		b.note(name+": "+policy, "slowdown %.3f, %.1f %% late, %d postponed", result.Slowdown, 100*result.Missed, result.Postponed)
	}
	peer := min(slowdown["random"], slowdown["ljf"], slowdown["packer"])
	b.judge(name+": drltc over the best of random, ljf and packer", slowdown["drltc"]/peer, "under 1", slowdown["drltc"] < peer)
	return nil
}
