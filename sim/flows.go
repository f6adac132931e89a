package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tonnage/tonnage/internal/kernel"
)

// FlowRecord is the fate of one flow. Finish is Never if a VM left or the run ended first.
type FlowRecord struct {
	ID            string
	Start, Finish time.Duration
}

// flowFeed hands out the flows in order of start.
type flowFeed struct {
	// ends follows Config.Flows, and waiting holds the indices of those that have not started.
	ends        [][2]end
	waiting     []int
	starts      kernel.Timer
	nanoseconds float64
}

// flowEnds finds each end as a VM's id, a host's id or a host's index. VMs are numbered after the hosts.
func (c *Config) flowEnds() (ends [][2]int, err error) {
	known := map[string]int{}
	for i := 0; i < len(c.Hosts) && len(c.Flows) > 0; i++ {
		known[strconv.Itoa(i)] = i
	}
	for i := 0; i < len(c.Hosts) && len(c.Flows) > 0; i++ {
		known[c.Hosts[i].ID] = i
	}
	for i := 0; i < len(c.VMs) && len(c.Flows) > 0; i++ {
		known[c.VMs[i].ID] = len(c.Hosts) + i
	}
	for _, f := range c.Flows {
		var pair [2]int
		for i, name := range [...]string{f.From, f.To} {
			var found bool
			if pair[i], found = known[name]; !found {
				return nil, fmt.Errorf("flow %q: %.60q is not the id of a VM or a host, nor a host's index from 0 to %d", f.ID, name, len(c.Hosts)-1)
			}
		}
		if ends = append(ends, pair); !onClock(f.Start) || !nonNegative(f.Bytes) {
			return nil, fmt.Errorf("flow %q must start within 100 years of time 0, and cannot have fewer than 0 bytes", f.ID)
		}
	}
	return ends, nil
}

// allowForFlows keeps on the hosts that are an end, and VMs close if that is asked for.
func (c *Config) allowForFlows(ends [][2]int) {
	if len(ends) == 0 {
		return
	}
	c.Hosts = slices.Clone(c.Hosts)
	for _, pair := range ends {
		for _, i := range pair {
			if i < len(c.Hosts) {
				c.Hosts[i].KeepOn = true
			}
		}
	}
	if c.Network.KeepClose {
		c.Rules = slices.Concat(c.Rules, c.closeRules())
	}
}

func (s *Simulation) feedFlows(ends [][2]int) {
	if len(ends) == 0 {
		return
	}
	feed, flows := &s.net.flows, s.config.Flows
	endOf := func(i int) end {
		if i < len(s.hosts) {
			return end{host: &s.hosts[i]}
		}
		return end{vm: &s.vms[i-len(s.hosts)]}
	}
	for i, pair := range ends {
		feed.ends, feed.waiting = append(feed.ends, [2]end{endOf(pair[0]), endOf(pair[1])}), append(feed.waiting, i)
		if s.records != nil {
			s.records.Flows = append(s.records.Flows, FlowRecord{flows[i].ID, flows[i].Start, Never})
		}
	}
	slices.SortStableFunc(feed.waiting, func(a, b int) int { return cmp.Compare(flows[a].Start, flows[b].Start) })
	feed.starts = kernel.Timer{Priority: atTaskArrival, Fire: s.startFlow}
	s.kernel.Set(&feed.starts, flows[feed.waiting[0]].Start)
}

func (s *Simulation) startFlow() {
	feed := &s.net.flows
	i := feed.waiting[0]
	if feed.waiting = feed.waiting[1:]; len(feed.waiting) > 0 {
		s.kernel.Set(&feed.starts, s.config.Flows[feed.waiting[0]].Start)
	}
	s.send(&transfer{from: feed.ends[i][0], to: feed.ends[i][1], bytes: s.config.Flows[i].Bytes, ended: func(arrived bool) {
		if !arrived {
			return
		}
		s.net.figures.FlowsFinished++
		if feed.nanoseconds += float64(s.kernel.Now() - s.config.Flows[i].Start); s.records != nil {
			s.records.Flows[i].Finish = s.kernel.Now()
		}
	}})
}

// traffic reports whether flows or task data have yet to end, and whether any of that is sure to go on.
// Moves, which a policy may make for ever, do not keep a run going.
func (s *Simulation) traffic() (left, moving bool) {
	if s.net == nil {
		return false, false
	}
	moving = len(s.net.flows.waiting) > 0 || s.net.routed > s.net.moves
	return moving || s.net.open > s.net.moves, moving
}

func (s *Simulation) sumNetwork() *NetworkFigures {
	if s.net == nil {
		return nil
	}
	figures := s.net.figures
	figures.FlowsUnfinished, figures.MeanFlowTime = len(s.config.Flows)-figures.FlowsFinished, share(s.net.flows.nanoseconds/1e9, float64(figures.FlowsFinished))
	return &figures
}
