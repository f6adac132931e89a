package consolidate

import (
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/registry"
)

// Offer is [Register] for a policy of tonnage's own that has settings, and lives in a package which imports this one.
func Offer(d Description, build registry.Builder[Policy]) { policies.Add(d, build) }

// PlanOf is how such a policy makes a plan of its moves: the hosts that they need wake, and empty ones sleep.
func PlanOf(s *cluster.Snapshot, moves []cluster.Move) cluster.Plan { return withPower(s, moves) }
