package admit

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
	timeLimit time.Duration = 1 << 62
	sizeLimit               = 1 << 53
)

// Validate returns the first thing that makes the problem meaningless, such as a
// repeated id, a finish before its start or a promise on an unknown host.
func (p *Problem) Validate() error {
	if len(p.Hosts) == 0 {
		return fault.Inputf("there are no hosts")
	}
	if err := (&cluster.Snapshot{Hosts: p.Hosts}).Validate(); err != nil {
		return fault.Input(err)
	}
	hosts, seen, total := p.hostsByID(), make(map[string]bool, len(p.Requests)), 0.0
	for i := range p.Requests {
		r := &p.Requests[i]
		if r.ID == "" {
			return fault.Inputf("request number %d has no id", i+1)
		}
		if seen[r.ID] {
			return fault.Inputf("request %q: the id is used twice", r.ID)
		}
		seen[r.ID] = true
		if err := validateRequest(r); err != nil {
			return fault.Inputf("request %q: %w", r.ID, err)
		}
		if _, known := hosts[r.Host]; r.Host != "" && !known {
			return fault.Inputf("request %q: there is no host %q", r.ID, r.Host)
		}
		total += r.Weight
	}
	if math.IsInf(total, 1) {
		return fault.Inputf("the weights are too large to add up")
	}
	return nil
}

func validateRequest(r *workload.Request) error {
	switch {
	case r.Finish <= r.Start:
		return errors.New("the finish must be after the start")
	case r.MaxDelay < 0:
		return errors.New("the delay cannot be negative")
	case r.Start <= -timeLimit || r.Finish >= timeLimit || r.Duration() >= timeLimit ||
		r.MaxDelay >= timeLimit-r.Finish || r.Lead <= -timeLimit || r.Lead >= timeLimit:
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
	return nil
}

func (p *Problem) hostsByID() map[string]int {
	hosts := make(map[string]int, len(p.Hosts))
	for h := range p.Hosts {
		hosts[p.Hosts[h].ID] = h
	}
	return hosts
}
