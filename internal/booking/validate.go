package booking

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/workload"
)

// These limits keep a time plus a duration, and the sizes on a host, within an int64.
const (
	TimeLimit time.Duration = 1 << 62
	sizeLimit               = 1 << 53
)

// Validate returns the first thing that makes a problem meaningless, such as a
// repeated id, a finish before its start or a promise on an unknown host.
func Validate(hosts []cluster.Host, o cluster.Overcommit, requests []workload.Request) error {
	if len(hosts) == 0 {
		return fault.Inputf("there are no hosts")
	}
	if err := (&cluster.Snapshot{Hosts: hosts, Overcommit: o}).Validate(); err != nil {
		return fault.Input(err)
	}
	byID, seen, total := HostsByID(hosts), make(map[string]bool, len(requests)), 0.0
	for i := range requests {
		r := &requests[i]
		if r.ID == "" {
			return fault.Inputf("request number %d has no id", i+1)
		}
		if seen[r.ID] {
			return fault.Inputf("request %q: the id is used twice", r.ID)
		}
		seen[r.ID] = true
		if err := ValidateRequest(r); err != nil {
			return fault.Inputf("request %q: %w", r.ID, err)
		}
		if _, known := byID[r.Host]; r.Host != "" && !known {
			return fault.Inputf("request %q: there is no host %q", r.ID, r.Host)
		}
		total += r.Weight
	}
	if math.IsInf(total, 1) {
		return fault.Inputf("the weights are too large to add up")
	}
	return nil
}

// ValidateRequest is the part of [Validate] that looks at one request alone.
func ValidateRequest(r *workload.Request) error {
	switch {
	case r.Finish <= r.Start:
		return errors.New("the finish must be after the start")
	case r.MaxDelay < 0:
		return errors.New("the delay cannot be negative")
	case r.Start <= -TimeLimit || r.Finish >= TimeLimit || r.Duration() >= TimeLimit ||
		r.MaxDelay >= TimeLimit-r.Finish || r.Lead <= -TimeLimit || r.Lead >= TimeLimit:
		return errors.New("its times and its length must be within 146 years of zero (as a date, before 2116)")
	case !(r.Weight >= 0) || math.IsInf(r.Weight, 1):
		return errors.New("the weight must be finite and not negative")
	case r.Host != "" && !r.Promised:
		return errors.New("it names a host but is not promised")
	}
	for i, amount := range r.Size {
		if resource := cluster.Resource(i); amount < 0 || amount > sizeLimit {
			return fmt.Errorf("%s must be from 0 to %s", resource, resource.Format(sizeLimit))
		}
	}
	return r.Needs.Validate()
}

// HostsByID returns the index of each host.
func HostsByID(hosts []cluster.Host) map[string]int {
	byID := make(map[string]int, len(hosts))
	for h := range hosts {
		byID[hosts[h].ID] = h
	}
	return byID
}
