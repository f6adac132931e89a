package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/fault"
)

// checkBudget judges --time and --effort.
func checkBudget(cmd *cobra.Command, limit time.Duration, effort float64) error {
	if effort <= 0 || effort > 1e6 {
		return fault.Inputf("--effort must be above 0, and at most a million")
	}
	if limit == 0 && cmd.Flags().Changed("time") {
		return fault.Inputf("--time must be above 0")
	}
	return nil
}

// allowForReading shortens --time, since checking and printing take about as long as reading did.
func allowForReading(limit *time.Duration, began time.Time) {
	if *limit > 0 {
		*limit = max(*limit-2*time.Since(began), time.Millisecond)
	}
}
