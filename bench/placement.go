package main

import (
	"context"
	"path/filepath"
)

// placed is what tonnage place reports.
type placed struct {
	CapacityMakespan float64 `json:"capacity_makespan"`
	Imbalance, Bound float64
	Gap              float64
	Unplaced         []struct{}
}

func placement(ctx context.Context, b *bench) error {
	folder, results := filepath.Join(b.shared, "instances"), map[string]placed{}
	for _, policy := range []string{"list", "isaps", "lpt", "best"} {
		var result placed
		used, err := measure(ctx, 1, &result, b.tonnage, "place", filepath.Join(folder, "thunder-1000.csv"),
			"--hosts", filepath.Join(folder, "hosts-isaps-40.csv"), "--policy", policy, "--json")
		if err != nil {
			return err
		}
		results[policy] = result
		b.note(policy, "capacity makespan %.1f, imbalance %.3g, %.2f CPU s", result.CapacityMakespan, result.Imbalance, used.cpu)
	}
	best := results["best"]
	b.note("bound", "%.1f", best.Bound)
	b.atMost("best: unplaced", float64(len(best.Unplaced)), 0)
	b.atMost("best: % above the bound", 100*best.Gap, 0.1)
	b.atMost("best: imbalance over lpt's", best.Imbalance/results["lpt"].Imbalance, 0.5)
	return nil
}
