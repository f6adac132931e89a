package sim

import (
	"cmp"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

func (v *vm) isSpot() bool { return v.lease != nil && v.lease.Spot }

func (s *Simulation) reclaims() int {
	if s.market == nil {
		return 0
	}
	return s.market.reclaims
}

// reclaimFor places a VM on the host where the fewest spot VMs must give way, and reports whether there was one.
func (s *Simulation) reclaimFor(v *vm) bool {
	if s.market == nil || !s.market.hasSpot || v.isSpot() || v.batch != nil || s.groupOf[v.index] != nil {
		return false
	}
	var home *host
	var fewest []*vm
	for i := range s.hosts {
		if spots, enough := s.inTheWay(v, &s.hosts[i]); enough && (home == nil || len(spots) < len(fewest)) {
			home, fewest = &s.hosts[i], spots
		}
	}
	// A policy that passes over a host with room has its reasons.
	if home == nil || len(fewest) == 0 && s.config.Placement != nil {
		return false
	}
	// The plan's moves must not take the room first.
	s.dropWaiting()
	home.sleepWhenEmpty = false
	for _, spot := range fewest {
		spot.lease.displaced, spot.lease.reclaims, s.market.reclaims = true, spot.lease.reclaims+1, s.market.reclaims+1
		// It may have restarted in this very event, and still be listed.
		s.outages.homeless = slices.DeleteFunc(s.outages.homeless, func(other *vm) bool { return other == spot })
		s.crash(spot)
	}
	s.place(v, home)
	return true
}

// inTheWay returns the spot VMs that must leave a host for v, the largest first and then the latest placed.
func (s *Simulation) inTheWay(v *vm, h *host) (spots []*vm, enough bool) {
	for _, other := range slices.Concat(h.vms, s.arrivals.awaitingBoot[h]) {
		if other.isSpot() && other.move == nil && s.ledger.Host(other.index) == h.index && !slices.Contains(spots, other) {
			spots = append(spots, other)
		}
	}
	slices.SortFunc(spots, func(a, b *vm) int {
		return cmp.Or(cmp.Compare(b.cores, a.cores), cmp.Compare(b.placedAt, a.placedAt), b.index-a.index)
	})
	var seats []cluster.Seat
	for len(seats) < len(spots) && !s.ledger.Fits(v.index, h.index) {
		next := spots[len(seats)].index
		seats = append(seats, s.ledger.Seat(next))
		s.ledger.Assign(next, cluster.NoHost)
	}
	enough, spots = s.ledger.Fits(v.index, h.index), spots[:len(seats)]
	// One that went early may have held nothing that was short.
	var needed []*vm
	for i, spot := range spots {
		if s.ledger.Put(spot.index, seats[i]); enough && !s.ledger.Fits(v.index, h.index) {
			needed = append(needed, spot)
			s.ledger.Assign(spot.index, cluster.NoHost)
		}
	}
	for _, spot := range needed {
		s.ledger.Put(spot.index, seats[slices.Index(spots, spot)])
	}
	return needed, enough
}
