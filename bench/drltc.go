package main

// drltcSuite trains drltc on jobs of one seed, and plays it on those of others.
func drltcSuite(b *bench) {
	jobs := b.generate("gen_jobs.py", "100 0.9 1000 50")
	model := jobs + ".json"
	used := b.execute(nil, b.tonnage, "train", jobs, "--policy", "drltc", "--out", model)
	b.atMost("training: CPU s, of two cores' ten minutes", used.cpu, 1200)
	for _, unseen := range []struct{ name, sets string }{
		{"load 0.7", "2 0.7 200 50"},
		{"load 1.1", "2 1.1 200 50"},
		{"long sets", "3 0.7 10 1000"},
	} {
		b.compareDRLTC(unseen.name, b.generate("gen_jobs.py", unseen.sets), model)
	}
}

func (b *bench) compareDRLTC(name, jobs, model string) {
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
		result := b.schedule(append(flags, jobs)...)
		slowdown[policy] = result.Slowdown
		b.note(name+": "+policy, "slowdown %.3f, %.1f %% late, %d postponed", result.Slowdown, 100*result.Missed, result.Postponed)
	}
	peer := min(slowdown["random"], slowdown["ljf"], slowdown["packer"])
	b.judge(name+": drltc over the best of random, ljf and packer", slowdown["drltc"]/peer, "under 1", slowdown["drltc"] < peer)
}
