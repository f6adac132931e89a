package sim

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/sim/internal/network"
)

// NetworkFigures is what the network carried.
type NetworkFigures struct {
	FlowsFinished   int `json:"flows_finished"`
	FlowsUnfinished int `json:"flows_unfinished"`
	// MeanFlowTime is in seconds, over the flows that finished.
	MeanFlowTime float64 `json:"mean_flow_time"`
	// Bytes counts those of flows, task data and moves that arrived from another host. BetweenRacks
	// and BetweenSites are parts of it.
	Bytes        float64 `json:"bytes"`
	BetweenRacks float64 `json:"bytes_between_racks"`
	BetweenSites float64 `json:"bytes_between_sites"`
}

// An end is a host, or a VM wherever it runs.
type end struct {
	vm   *vm
	host *host
}

// at returns nil while it cannot send or receive.
func (e end) at() *host {
	switch {
	case e.vm == nil && e.host.state == cluster.On:
		return e.host
	case e.vm != nil && (e.vm.lease == nil || !e.vm.lease.booting):
		return e.vm.host
	}
	return nil
}

func (e end) lost() bool { return e.vm != nil && (e.vm.life == gone || e.vm.life == refused) }

// A transfer is bytes between two ends. It follows a VM that moves, and waits for one that is down.
type transfer struct {
	network.Flow
	from, to end
	bytes    float64
	// isMove says that it takes only the part of its hosts' links that moves may use.
	isMove bool
	// ended is told whether all the bytes arrived.
	ended func(arrived bool)

	// via is the hosts between which it runs now, path the links, and levels how far up the tree they go.
	via    [2]*host
	path   []*network.Link
	levels int
	// begins fires once the latency has passed.
	begins  kernel.Timer
	flowing bool
}

func (s *Simulation) send(t *transfer) {
	s.net.open++
	t.Done = func() {
		t.flowing = false
		s.net.carried(t, t.bytes)
		s.endTransfer(t, true)
	}
	t.begins = kernel.Timer{Priority: atFinish, Fire: func() { s.flow(t) }}
	for _, e := range t.ends() {
		s.net.at[e] = append(s.net.at[e], t)
	}
	s.reroute(t)
}

func (t *transfer) ends() []end { return slices.Compact([]end{t.from, t.to}) }

func (s *Simulation) flow(t *transfer) {
	if t.flowing = len(t.path) > 0; t.flowing {
		s.net.Start(&t.Flow, t.path, t.bytes)
	} else {
		s.endTransfer(t, true)
	}
}

func (f *fabric) carried(t *transfer, bytes float64) {
	for _, figure := range []*float64{&f.figures.Bytes, &f.figures.BetweenRacks, &f.figures.BetweenSites}[:t.levels] {
		*figure += bytes
	}
}

// halt takes a transfer off the network, and keeps what is left of it.
func (s *Simulation) halt(t *transfer) {
	if t.flowing {
		left := s.net.Stop(&t.Flow)
		s.net.carried(t, t.bytes-left)
		t.bytes, t.flowing = left, false
	}
	if s.kernel.Cancel(&t.begins); t.via[0] != nil {
		t.via, s.net.routed = [2]*host{}, s.net.routed-1
	}
}

// reroute gives a transfer the way between its ends as they now are.
func (s *Simulation) reroute(t *transfer) {
	s.halt(t)
	from, to := t.from.at(), t.to.at()
	if t.from.lost() || t.to.lost() {
		s.endTransfer(t, false)
		return
	} else if from == nil || to == nil {
		return
	}
	path, latency, levels := s.route(from, to)
	if t.isMove && s.migration.Contend {
		path = append(path, s.net.forMoves[from.index], s.net.forMoves[to.index])
	} else if t.isMove {
		t.Limit = min(s.net.forMoves[from.index].Capacity, s.net.forMoves[to.index].Capacity)
	}
	t.via, t.path, t.levels, s.net.routed = [2]*host{from, to}, path, levels, s.net.routed+1
	if latency == 0 && len(path) > 0 {
		s.flow(t)
	} else {
		s.kernel.Set(&t.begins, s.kernel.Now()+latency)
	}
}

// endChanged follows a change of where a VM runs, or of whether a host is on.
func (s *Simulation) endChanged(e end) {
	if s.net == nil {
		return
	}
	for _, t := range slices.Clone(s.net.at[e]) {
		if t.ended != nil {
			s.reroute(t)
		}
	}
}

// drop ends a transfer, and tells nobody.
func (s *Simulation) drop(t *transfer) {
	s.halt(t)
	for _, e := range t.ends() {
		all := s.net.at[e]
		all[slices.Index(all, t)] = all[len(all)-1]
		s.net.at[e] = all[:len(all)-1]
	}
	s.net.open, t.ended = s.net.open-1, nil
}

func (s *Simulation) endTransfer(t *transfer, arrived bool) {
	ended := t.ended
	s.drop(t)
	ended(arrived)
}
