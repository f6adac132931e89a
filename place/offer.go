package place

import "github.com/tonnage/tonnage/internal/plugin/registry"

// Offer is [Register] for a policy of tonnage's own that has settings, and lives in a package which imports this one.
func Offer(d Description, build registry.Builder[Policy]) { policies.Add(d, build) }
