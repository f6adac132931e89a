package sim

import (
	"time"

	"github.com/tonnage/tonnage/schedule"
)

// chargeJob notes that some cores of a job, in millionths, have run on a host from a time until now.
func (s *Simulation) chargeJob(index, host int, cores int64, from time.Duration) {}

// ShiftFigures is what the jobs that finished are charged, in kg of CO2 or in money, by the goal.
type ShiftFigures struct {
	Goal schedule.Goal `json:"goal"`
	// Jobs is their charge, and OnArrival what it would have been had each started at once, on the host where it ended.
	Jobs      float64 `json:"jobs"`
	OnArrival float64 `json:"on_arrival"`
	// Bound is a charge that no schedule goes below, though it knew every job and the future, unless more is late.
	Bound float64 `json:"bound"`
}

func (s *Simulation) sumShifting() *ShiftFigures { return nil }
