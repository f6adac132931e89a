package main

// placed is what tonnage place reports.
type placed struct {
	CapacityMakespan float64 `json:"capacity_makespan"`
	Imbalance, Bound float64
	Gap              float64
	Unplaced         []struct{}
}

func placement(b *bench) {
	results := map[string]placed{}
	for _, policy := range []string{"list", "isaps", "lpt", "best"} {
		var result placed
		used := b.run(1, &result, "place", b.sharedFile("instances/thunder-1000.csv"),
			"--hosts", b.sharedFile("instances/hosts-isaps-40.csv"), "--policy", policy)
		results[policy] = result
		b.note(policy, "capacity makespan %.1f, imbalance %.3g, %.2f CPU s", result.CapacityMakespan, result.Imbalance, used.cpu)
	}
	best := results["best"]
	b.note("lower bound", "%.1f", best.Bound)
	b.atMost("best: unplaced", float64(len(best.Unplaced)), 0)
	b.atMost("best: % above the bound", 100*best.Gap, 0.1)
	b.atMost("best: imbalance over lpt's", best.Imbalance/results["lpt"].Imbalance, 0.5)
}
