package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
)

// Drain puts a host, by its index, in maintenance: it takes nothing, and the controller
// moves its VMs away. If Lasts is zero, that is for good.
type Drain struct {
	Host      int
	At, Lasts time.Duration
}

func (s *Simulation) scheduleDrains() {
	for _, d := range s.config.Drains {
		count := func(at time.Duration, change int) {
			h := &s.hosts[d.Host]
			s.kernel.Set(&kernel.Timer{Priority: atSample, Fire: func() {
				if h.drains += change; h.drains == 0 {
					s.undrained = append(s.undrained, s.stillHolds(h)...)
				}
				s.updateService(h)
				s.roomFreed(h)
			}}, at)
		}
		if count(d.At, +1); d.Lasts > 0 {
			count(d.At+d.Lasts, -1)
		}
	}
}

// unfinishedDrains tells of the hosts that a drain did not empty, or has yet to.
func (s *Simulation) unfinishedDrains() []string {
	warnings := slices.Clone(s.undrained)
	for i := range s.hosts {
		if h := &s.hosts[i]; h.drains > 0 {
			warnings = append(warnings, s.stillHolds(h)...)
		}
	}
	return warnings
}

func (s *Simulation) stillHolds(h *host) []string {
	if held := s.ledger.Held(h.index); held > 0 {
		return []string{fmt.Sprintf("the drain of %s left %d of its VMs there, at %v", h.spec.ID, held, s.Now())}
	}
	return nil
}

// updateService tells the ledger whether a host may take work, after a failure or a drain began or ended.
func (s *Simulation) updateService(h *host) {
	s.ledger.SetInService(h.index, h.inService())
	s.jobs.roomChanged(h.index)
}

func (h *host) inService() bool {
	return h.spec.Usable() && h.drains == 0 && h.state != cluster.Unknown
}
