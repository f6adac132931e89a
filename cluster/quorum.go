package cluster

import (
	"fmt"
	"maps"
	"slices"
)

// quorumLack returns how many more hosts must be awake for MinHostsOn of them to be left
// after the worst failure that some rules say must be survived, and that rule.
func (s *Snapshot) quorumLack(awake []bool, spares []Spare) (lack int, worst Spare) {
	if s.MinHostsOn == 0 {
		return 0, worst
	}
	lost := 0
	for _, spare := range spares {
		domains := map[string]int{}
		for i := range s.Hosts {
			if h := &s.Hosts[i]; awake[i] && spare.Across == "" {
				domains[h.ID]++
			} else if awake[i] {
				domains[h.Labels[spare.Across]]++
			}
		}
		sizes, sum := slices.Sorted(maps.Values(domains)), 0
		for _, size := range sizes[max(len(sizes)-spare.Count, 0):] {
			sum += size
		}
		if sum > lost {
			lost, worst = sum, spare
		}
	}
	lack = s.MinHostsOn + lost
	for _, on := range awake {
		if on {
			lack--
		}
	}
	return max(lack, 0), worst
}

// voters returns the hosts that a plan leaves awake, but for those in maintenance, which
// someone is about to take down.
func (s *Snapshot) voters(p Plan) []bool {
	awake := s.awake()
	for i, host := range slices.Concat(p.PowerOn, p.PowerOff) {
		if s.hasHost(host) {
			awake[host] = i < len(p.PowerOn)
		}
	}
	for i := range awake {
		awake[i] = awake[i] && !s.Hosts[i].Maintenance
	}
	return awake
}

// lacksQuorum reports whether a plan leaves too few hosts on.
func (s *Snapshot) lacksQuorum(p Plan, spares []Spare) bool {
	if s.MinHostsOn == 0 {
		return false
	}
	lack, _ := s.quorumLack(s.voters(p), spares)
	return lack > 0
}

// keepQuorum drops power-offs until enough hosts stay on: first those of usable hosts, and of
// these the ones that take the most moves. For the sake of spare hosts it also wakes some.
func keepQuorum(s *Snapshot, p Plan) Plan {
	if !s.lacksQuorum(p, s.Spares) {
		return p
	}
	cost := make(map[int]int)
	for _, move := range p.Moves {
		cost[move.From]++
	}
	for host := range s.Hosts {
		if !s.Hosts[host].Usable() {
			cost[host] = -1
		}
	}
	p.PowerOn, p.PowerOff = slices.Clone(p.PowerOn), slices.Clone(p.PowerOff)
	for _, stays := range slices.SortedStableFunc(slices.Values(p.PowerOff), func(a, b int) int { return cost[b] - cost[a] }) {
		if s.lacksQuorum(p, s.Spares) {
			p.PowerOff = slices.DeleteFunc(p.PowerOff, func(host int) bool { return host == stays })
		}
	}
	awake := s.voters(p)
	for host := 0; host < len(awake) && len(s.Spares) > 0; host++ {
		if before, _ := s.quorumLack(awake, s.Spares); before > 0 && !awake[host] && s.Hosts[host].Usable() {
			awake[host] = true
			// One more host in the rack that is lost is no help.
			if after, _ := s.quorumLack(awake, s.Spares); after < before || !slices.ContainsFunc(s.Spares, func(spare Spare) bool { return spare.Across != "" }) {
				p.PowerOn = append(p.PowerOn, host)
			} else {
				awake[host] = false
			}
		}
	}
	return p
}

func (s *Snapshot) quorumFindings() []Finding {
	for _, spares := range [][]Spare{s.HardSpares(), s.Spares} {
		if lack, spare := s.quorumLack(s.voters(Plan{}), spares); lack > 0 && spare.Count > 0 {
			text := fmt.Sprintf("the quorum would not survive the failure that %s allows for: %d hosts must stay on, which takes %d more", spare, s.MinHostsOn, lack)
			return []Finding{{Kind: fault(UnsurvivableFailure, spare.Prefer), Text: text}}
		}
	}
	return nil
}
