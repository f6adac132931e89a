package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/sim/internal/network"
)

// RackLabel places a host in the network, within its [cluster.SiteLabel].
const RackLabel = "rack"

// Network joins hosts in a tree: each to its rack's switch by a link of its bandwidth, racks to their
// site's, and sites to each other. Links are full duplex, and switches never limit.
type Network struct {
	// Uplink is the bits a second of each rack's link, and SiteLink of each site's. Zero means no limit.
	Uplink, SiteLink int64
	// Latency is that of each host's and rack's link, and SiteLatency of each site's.
	Latency, SiteLatency time.Duration
	// KeepClose makes VMs that send each other much prefer one rack.
	KeepClose bool
}

// duplex is a link's two directions, which are nil if it has no limit.
type duplex struct{ up, down *network.Link }

func newDuplex(bits int64) *duplex {
	if bits == 0 {
		return new(duplex)
	}
	return &duplex{network.NewLink(float64(bits) / 8), network.NewLink(float64(bits) / 8)}
}

// fabric is the network of a run, and what it carries.
type fabric struct {
	*network.Network
	// branches holds, for each host, its own link, its rack's and its site's.
	branches [][3]*duplex
	// forMoves holds the part of each host's link that its moves divide.
	forMoves []*network.Link
	flows    flowFeed
	// at holds the transfers that each VM or host is an end of.
	at map[end][]*transfer
	// open counts the transfers that have not ended, and routed those of them that have a way.
	open, routed int
	// moves counts those of them that belong to moves.
	moves   int
	figures NetworkFigures
}

func (c *Config) validateNetwork() error {
	switch n := c.Network; {
	case n == nil && len(c.Flows) > 0:
		return errors.New("flows need a network")
	case n != nil && (n.Uplink < 0 || n.SiteLink < 0 || !onClock(n.Latency) || !onClock(n.SiteLatency) || max(n.Latency, n.SiteLatency) > time.Hour):
		return errors.New("a link's bandwidth cannot be negative, and its latency must be from 0 to an hour")
	}
	for _, label := range [...]string{RackLabel, cluster.SiteLabel} {
		lacks := func(h cluster.Host) bool { return h.Labels[label] == "" }
		if i := slices.IndexFunc(c.Hosts, lacks); c.Network != nil && i >= 0 && slices.ContainsFunc(c.Hosts, func(h cluster.Host) bool { return !lacks(h) }) {
			return fmt.Errorf("host %q has no label %s, and others have, so its place in the network is not known", c.Hosts[i].ID, label)
		}
	}
	return nil
}

func (s *Simulation) buildNetwork() {
	config := s.config.Network
	if config == nil {
		return
	}
	s.net = &fabric{Network: network.New(&s.kernel, atFinish, atScale, horizon), at: map[end][]*transfer{}}
	racks, sites := map[[2]string]*duplex{}, map[string]*duplex{}
	for i := range s.hosts {
		h := s.hosts[i].spec
		site := h.Labels[cluster.SiteLabel]
		rack := [2]string{site, h.Labels[RackLabel]}
		if sites[site] == nil {
			sites[site] = newDuplex(config.SiteLink)
		}
		if racks[rack] == nil {
			racks[rack] = newDuplex(config.Uplink)
		}
		s.net.branches = append(s.net.branches, [3]*duplex{newDuplex(s.hosts[i].capacity[cluster.Bandwidth]), racks[rack], sites[site]})
		s.net.forMoves = append(s.net.forMoves, network.NewLink(s.migration.BytesPerSecond(h)))
	}
}

// route returns the links from one host to another, their latency, and how many levels of the tree they span.
func (s *Simulation) route(from, to *host) (path []*network.Link, latency time.Duration, levels int) {
	path = make([]*network.Link, 0, 4)
	for a, b := &s.net.branches[from.index], &s.net.branches[to.index]; levels < len(a) && a[levels] != b[levels]; levels++ {
		if a[levels].up != nil {
			path = append(path, a[levels].up, b[levels].down)
		}
		latency += 2 * [...]time.Duration{s.config.Network.Latency, s.config.Network.Latency, s.config.Network.SiteLatency}[levels]
	}
	return path, latency, levels
}

// alone returns the latency between two hosts, and the seconds for each byte on an idle network.
func (s *Simulation) alone(from, to *host) (latency, perByte float64) {
	path, delay, _ := s.route(from, to)
	least := math.Inf(1)
	for _, l := range path {
		least = min(least, l.Capacity)
	}
	return delay.Seconds(), 1 / least
}

// closeRules groups the VMs that send each other most, the busiest pair first, for as long as a
// group takes at most half of the smallest rack. More than that would seldom find room together.
func (c *Config) closeRules() (rules []cluster.Rule) {
	index, traffic, rooms := map[string]int{}, map[[2]int]float64{}, map[string]cluster.Resources{}
	for i := range c.VMs {
		index[c.VMs[i].ID] = i
	}
	for _, f := range c.Flows {
		from, isVM := index[f.From]
		if to, isToo := index[f.To]; isVM && isToo && from != to {
			traffic[[2]int{min(from, to), max(from, to)}] += f.Bytes
		}
	}
	for i := range c.Hosts {
		rack := c.Hosts[i].Labels[RackLabel]
		rooms[rack] = rooms[rack].Add(c.Hosts[i].Size)
	}
	groups := map[int]*cluster.Rule{}
	groupOf := func(vm int) *cluster.Rule {
		if groups[vm] == nil {
			groups[vm] = &cluster.Rule{Kind: cluster.Together, VMs: []int{vm}, Across: RackLabel, Prefer: true, Name: "they talk to each other"}
		}
		return groups[vm]
	}
	sizes := map[*cluster.Rule]cluster.Resources{}
	for _, pair := range slices.SortedFunc(maps.Keys(traffic), func(a, b [2]int) int { return cmp.Or(cmp.Compare(traffic[b], traffic[a]), a[0]-b[0], a[1]-b[1]) }) {
		a, b := groupOf(pair[0]), groupOf(pair[1])
		size, fits := cmp.Or(sizes[a], c.VMs[pair[0]].Size).Add(cmp.Or(sizes[b], c.VMs[pair[1]].Size)), a != b
		for _, room := range rooms {
			fits = fits && 2*size[cluster.CPU] <= room[cluster.CPU] && 2*size[cluster.Memory] <= room[cluster.Memory]
		}
		if fits {
			a.VMs, sizes[a] = append(a.VMs, b.VMs...), size
			for _, vm := range b.VMs {
				groups[vm] = a
			}
		}
	}
	for vm := range c.VMs {
		if group := groups[vm]; group != nil && len(group.VMs) > 1 && group.VMs[0] == vm {
			rules = append(rules, *group)
		}
	}
	return rules
}
