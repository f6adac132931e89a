package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// planner holds the cluster as the moves so far leave it. Every move in it fitted
// when it was made, so any prefix that ends between units is a safe plan.
type planner struct {
	Options
	controller *Controller
	// leavesLoad says that a consolidation policy sees every round, so overload is its to judge.
	leavesLoad bool
	inTurn     bool

	basis   *cluster.Snapshot
	ledger  *cluster.Ledger
	awake   []bool
	demands []demand
	// inverse turns a load into shares of each host.
	inverse []load

	vms    []demand
	units  []*unit
	unitOf []*unit
	// unitsByHost holds, for each host, the units whose first VM is or was there.
	unitsByHost [][]*unit

	moves []cluster.Move
	// sources holds where each move took its VM from.
	sources []cluster.Seat
	// leeway is what the moves now being tried need not keep.
	leeway cluster.Leeway
	// prefers says that some rule is a preference.
	prefers    bool
	outOfMoves bool
	// repaired lists the VMs that repairs have moved.
	repaired []int
	// blocked holds what the last repair could not mend.
	blocked map[int]string
	// holders says what keeps each host from being freed, and awaited marks those that VMs wait for.
	// They are nil unless moves are restarts.
	holders []string
	awaited []bool
	// exhausted says that every order of moves was tried for that.
	exhausted bool
	// careful makes each repair keep the spare hosts by itself, while checks are left.
	careful bool
	checks  int
	began   time.Time
	// roomSearches is how many more times repairs may look for room behind other VMs.
	roomSearches int
	// start is the cluster when this pass began, and startMark the moves until then.
	start     *cluster.Snapshot
	startMark int
}

// unit is the VMs that must stay together, and so move as one. Most are one VM.
type unit struct {
	vms []int
	demand
	// bulk is its largest share of a mean host, and price the gain that moving it must bring.
	bulk, price float64
}

const (
	// bytesPerGain is the bytes to copy for which the least gain is asked once more.
	bytesPerGain = 32 * cluster.GiB
	// leastPrice keeps a move from being made for a rounding error.
	leastPrice = 1e-7
	// maxRoomSearches is how often direct repairs may look behind other VMs, before the search takes over.
	maxRoomSearches = 2000
)

func (c *Controller) newPlanner(s *cluster.Snapshot) *planner {
	p := &planner{
		Options: c.options, controller: c, leavesLoad: c.options.Goal == Energy && !c.settles,
		basis: s, leeway: cluster.InGroup, ledger: cluster.NewLedger(s), demands: make([]demand, len(s.Hosts)),
	}
	if p.MaxMoves = c.budget(s); p.Time > 0 {
		p.began = time.Now()
	}
	p.prefers = slices.ContainsFunc(s.Rules, func(r cluster.Rule) bool { return r.Prefer })
	var mean load
	for i := range s.Hosts {
		h := &s.Hosts[i]
		p.awake = append(p.awake, h.State.Awake())
		p.inverse = append(p.inverse, inverseOf(h))
		mean = mean.plus(p.inverse[i])
		if h.State.Awake() {
			own := load{float64(h.OwnCPU) / float64(cluster.Core) * h.CoreSpeed(), float64(max(h.OwnMemory-h.Reserved, 0))}
			p.demands[i] = demand{own, own}
		}
	}
	for i := range s.VMs {
		p.vms = append(p.vms, demandOf(&s.VMs[i], s.Step))
		if h := p.where(i); h != cluster.NoHost {
			p.demands[h] = p.demands[h].plus(p.vms[i])
		}
	}
	p.findUnits()
	for _, u := range p.units {
		var size load
		for _, i := range u.vms {
			vm := &s.VMs[i]
			u.demand, size = u.plus(p.vms[i]), size.plus(load{vm.MIPS(), float64(vm.Size[cluster.Memory])})
			u.price += leastPrice + p.MinGain*(1+float64(vm.ToCopy())/float64(bytesPerGain))
		}
		size = size.times(mean)
		u.bulk = max(size.cpu/cmp.Or(s.Overcommit.CPU, 1), size.memory/cmp.Or(s.Overcommit.Memory, 1), size.memory/100)
	}
	return p
}

func (p *planner) findUnits() {
	p.unitOf, p.unitsByHost = make([]*unit, len(p.vms)), make([][]*unit, len(p.awake))
	joined := make([]bool, len(p.basis.Rules))
	for first := range p.vms {
		if p.unitOf[first] != nil || p.where(first) == cluster.NoHost {
			continue
		}
		u := &unit{vms: []int{first}}
		p.units, p.unitOf[first] = append(p.units, u), u
		p.unitsByHost[p.where(first)] = append(p.unitsByHost[p.where(first)], u)
		for i := 0; i < len(u.vms); i++ {
			for _, rule := range p.ledger.RulesOf(u.vms[i]) {
				if joined[rule] || !p.basis.Rules[rule].Binds() {
					continue
				}
				joined[rule] = true
				for _, vm := range p.basis.Rules[rule].VMs {
					if p.unitOf[vm] == nil && p.where(vm) != cluster.NoHost {
						u.vms, p.unitOf[vm] = append(u.vms, vm), u
					}
				}
			}
		}
	}
}

func (p *planner) where(vm int) int { return p.ledger.Destination(vm) }

func (p *planner) fits(vm, host int) bool { return p.ledger.FitsWith(vm, host, p.leeway) }

// with makes an attempt with more leeway.
func (p *planner) with(leeway cluster.Leeway, attempt func() bool) bool {
	defer func(before cluster.Leeway) { p.leeway = before }(p.leeway)
	p.leeway |= leeway
	return attempt()
}

// insist makes an attempt, and if that fails makes it again with preferences giving way.
func (p *planner) insist(attempt func() bool) bool {
	return attempt() || p.prefers && p.with(cluster.Reluctantly, attempt)
}

// home returns a unit's host, or NoHost if it is split.
func (p *planner) home(u *unit) int {
	host := p.where(u.vms[0])
	if slices.ContainsFunc(u.vms[1:], func(vm int) bool { return p.where(vm) != host }) {
		return cluster.NoHost
	}
	return host
}

func (p *planner) movable(u *unit) bool {
	return p.home(u) != cluster.NoHost && !slices.ContainsFunc(u.vms, func(vm int) bool { return !p.ledger.Movable(vm) })
}

func (p *planner) coolingDown(vm int) bool {
	return p.Options.coolingDown(&p.basis.VMs[vm], p.basis.Time)
}

// assign changes a VM's host without a move.
func (p *planner) assign(vm int, to cluster.Seat) {
	if from := p.ledger.Host(vm); from != cluster.NoHost {
		p.demands[from] = p.demands[from].minus(p.vms[vm])
	}
	if to.Host != cluster.NoHost {
		p.demands[to.Host] = p.demands[to.Host].plus(p.vms[vm])
	}
	p.ledger.Put(vm, to)
}

// move takes the VMs of a unit to a host, all of them or, if one does not fit or
// the budget does not reach, none.
func (p *planner) move(u *unit, to int, reason string) bool {
	mark := len(p.moves)
	for _, vm := range u.vms {
		if p.where(vm) == to {
			continue
		}
		if !p.ledger.Movable(vm) || !p.fits(vm, to) {
			p.rollBack(mark)
			return false
		}
		p.redo(cluster.Move{VM: vm, From: p.ledger.Host(vm), To: to, Reason: reason})
	}
	if len(p.moves) > p.MaxMoves {
		p.rollBack(mark)
		p.outOfMoves = true
		return false
	}
	return true
}

// rollBack undoes the moves from a mark on.
func (p *planner) rollBack(mark int) {
	for i := len(p.moves) - 1; i >= mark; i-- {
		p.assign(p.moves[i].VM, p.sources[i])
	}
	p.moves, p.sources = p.moves[:mark], p.sources[:mark]
}

// redo adds moves that are known to fit.
func (p *planner) redo(moves ...cluster.Move) {
	for _, m := range moves {
		p.sources = append(p.sources, p.ledger.Seat(m.VM))
		p.assign(m.VM, m.Seat())
		m.GPUs = p.ledger.Seat(m.VM).GPUs
		p.moves = append(p.moves, m)
		if u := p.unitOf[m.VM]; u.vms[0] == m.VM && !slices.Contains(p.unitsByHost[m.To], u) {
			p.unitsByHost[m.To] = append(p.unitsByHost[m.To], u)
		}
	}
}

// wakeTargets notes that the hosts which moves from a mark on go to are woken.
func (p *planner) wakeTargets(mark int) {
	for _, m := range p.moves[mark:] {
		p.awake[m.To] = true
	}
}

// overloads reports whether a host's smoothed use would exceed it with a demand added.
// The ledger judges by the latest sample; this keeps a repair from being needed next.
func (p *planner) overloads(host int, added demand) bool {
	shares := p.demands[host].measured.plus(added.measured).times(p.inverse[host])
	return shares.cpu > 1+1e-9 && added.measured.cpu > 0 || shares.memory > 1+1e-9 && added.measured.memory > 0
}

// planFrom returns what leads from the cluster at a mark to where it is now.
func (p *planner) planFrom(s *cluster.Snapshot, mark int) cluster.Plan {
	plan := cluster.Plan{Moves: slices.Clone(p.moves[mark:])}
	visited := make([]bool, len(p.awake))
	for _, m := range plan.Moves {
		visited[m.To] = true
	}
	for h, awake := range p.awake {
		was := s.Hosts[h].State.Awake()
		if !was && (awake || visited[h]) {
			plan.PowerOn = append(plan.PowerOn, h)
		}
		if !awake && (was || visited[h]) {
			plan.PowerOff = append(plan.PowerOff, h)
		}
	}
	return plan
}

// keepSpares gives up whatever of this pass would leave a failure unsurvivable, or too few hosts on.
func (p *planner) keepSpares(spares []cluster.Spare) {
	if len(spares) == 0 && p.basis.MinHostsOn == 0 {
		return
	}
	start := *p.start
	start.Spares = spares
	kept := cluster.KeepSpares(&start, p.planFrom(&start, p.startMark))
	p.rollBack(p.startMark)
	for h := range p.awake {
		p.awake[h] = start.Hosts[h].State.Awake()
	}
	p.adopt(kept)
}
