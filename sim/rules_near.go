package sim

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// placeNear places at once the VMs that arrive with v and should share its rack or site, in the first that
// has room to spare for them all. One at a time, the first of many groups would fill that rack.
func (s *Simulation) placeNear(v *vm) bool {
	at := slices.IndexFunc(s.ledger.RulesOf(v.index), func(i int) bool { return s.config.Rules[i].Kind == cluster.Together && s.config.Rules[i].Across != "" })
	if at < 0 {
		return false
	}
	rule := s.ledger.RulesOf(v.index)[at]
	var group []*vm
	for _, i := range s.config.Rules[rule].VMs {
		switch other := &s.vms[i]; {
		case other.life == present || s.groupOf[i] != nil || other.batch != nil:
			return false
		case other == v, other.life == down, other.life == unborn && !other.spec.OnDemand && other.spec.arrival() == s.kernel.Now():
			group = append(group, other)
		}
	}
	for _, hosts := range s.domainsOf(rule) {
		if chosen := s.spreadOver(hosts, group); chosen != nil {
			for i, member := range group {
				s.place(member, chosen[i])
			}
			return true
		}
	}
	return false
}

// domainsOf groups the hosts by the label that a rule is across.
func (s *Simulation) domainsOf(rule int) [][]*host {
	label := s.config.Rules[rule].Across
	if s.domains[label] == nil {
		index := map[string]int{}
		for i := range s.hosts {
			value := s.hosts[i].spec.Labels[label]
			if _, seen := index[value]; !seen {
				index[value], s.domains[label] = len(index), append(s.domains[label], nil)
			}
			s.domains[label][index[value]] = append(s.domains[label][index[value]], &s.hosts[i])
		}
	}
	return s.domains[label]
}

// spreadOver returns the first of some hosts that spares room for each VM in turn, or nil if one finds none.
func (s *Simulation) spreadOver(hosts []*host, group []*vm) (chosen []*host) {
	size := func(v *vm) int64 { return cluster.Instructions(v.cores, v.speed) }
	for _, v := range group {
		i := slices.IndexFunc(hosts, func(h *host) bool { return h.spares(v) && s.ledger.Fits(v.index, h.index) })
		if i < 0 {
			break
		}
		s.ledger.Assign(v.index, hosts[i].index)
		chosen, hosts[i].expected = append(chosen, hosts[i]), hosts[i].expected+size(v)
	}
	for i, h := range chosen {
		s.ledger.Assign(group[i].index, cluster.NoHost)
		h.expected -= size(group[i])
	}
	if len(chosen) < len(group) {
		return nil
	}
	return chosen
}
