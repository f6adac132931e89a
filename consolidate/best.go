package consolidate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/large"
	"github.com/tonnage/tonnage/internal/plugin/registry"
)

const (
	// Beyond the slowest boot, soonRange is the time to move a VM, and laterRange how
	// long a packing should last.
	soonRange  = 5 * time.Minute
	laterRange = time.Hour
	// cooldown is how long a VM that moved, and a host that took one, are left alone.
	// It is half of laterRange, so a packing is kept while its forecast is fresh.
	cooldown = 30 * time.Minute
)

func addBest(r *registry.Registry[Policy]) {
	r.Add(Description{
		Name: "best", Source: registry.Original,
		Summary: "packs by forecast risk, and weighs each move against what it saves",
		Settings: []registry.Setting{{
			Name: "risk", Kind: registry.Share, Default: "1.8%", Min: 1e-4, Max: 0.2,
			Help: "the share of its time that a host may be overloaded; a ninth as much of the work may go unserved",
		}, {
			Name: "by", Kind: registry.Choice, Default: "energy", Choices: []string{"energy", "carbon", "cost"},
			Help: "what to save; carbon and cost weigh each host's watts by the forecast at its site",
		}},
	}, func(v registry.Values, _ uint64) (Policy, error) {
		return &packer{
			by:      v.Text("by"),
			margins: newMargins(v.Float("risk")),
			tracker: tracker[*models]{create: newModels, observe: (*models).observe},
		}, nil
	})
}

// packer is the policy "best". It first relieves hosts that risk overload, and
// then empties those whose VMs fit elsewhere and are worth moving. No host both
// gains and loses VMs in one plan, so the moves fit in any order.
type packer struct {
	margins margins
	by      string
	// settled says that the last round left the margins as they were.
	settled bool
	tracker tracker[*models]

	snapshot *cluster.Snapshot
	// overcommit has 1 where the snapshot has 0.
	overcommit cluster.Overcommit
	ledger     *cluster.Ledger
	own        cluster.Ledger
	moves      []cluster.Move
	vms        []outlook
	readings   []reading
	// total sums the VMs' later needs, and totalBytes their sizes.
	total      need
	totalBytes float64
	sizes      []float64
	held       []int
	reliefs    []relief
	bins       []bin
	// awake and asleep hold the hosts as the round found them, the most efficient first.
	awake, asleep []*bin
	// targets holds the hosts that the present step may move VMs to.
	targets []*bin
	order   []ranked
	// groupOf holds the together group of each VM that can move with it.
	groupOf map[int][]int
}

// bin is a host of the packing, as the plan so far leaves it.
type bin struct {
	// What each VM adds to comes first, to lie in few lines of the processor's cache.
	outlook
	vms []int
	// predicted is last round's band for its VMs, and actual what they then asked for.
	predicted band
	actual    float64
	// largestMIPS and largestBytes are the most of any one of its VMs.
	largestMIPS, largestBytes float64
	// cooldownUntil is when the host may next be emptied. It lasts from round to round.
	cooldownUntil time.Duration

	mips, bytes, coreSpeed float64
	// beside is the watts of its idle GPUs, less those of being off.
	beside float64
	index  int
	host   *cluster.Host
	power  *cluster.Power
	// cost is the watts that the fleet's load would take on hosts like this one,
	// and class is the same in steps of about 10 %.
	cost  float64
	class int
	// typical is the demand on a full host like this one where allocation binds the
	// fleet, and 0 where load does.
	typical float64
	// fullness is the share in use of whichever resource binds, and packed that by load alone.
	fullness, packed float64
	// whenFull is its demand once typical VMs have filled it, and whenFullWatts and mostWatts
	// its draw then and at full load. Like fullness, they are set by measure.
	whenFull, whenFullWatts, mostWatts float64
	on, gained, shed                   bool
	refusals                           int

	// These last from round to round.
	id string
	// idleSince is when the host first could have been emptied, if that was not yet worth it,
	// and retryAt when it will be at the saving last found, or that forecast runs out.
	idleSince, retryAt time.Duration
	idle               bool
}

// usualPower stands in for a host with no power curve. Only its shape counts: idle is half of full.
var usualPower = cluster.Power{Curve: []float64{100, 200}}

// Plan implements [Policy].
func (p *packer) Plan(s *cluster.Snapshot) (cluster.Plan, error) { return planAlone(p, s, &p.own) }

// PlanOn implements [Borrower].
func (p *packer) PlanOn(s *cluster.Snapshot, l *cluster.Ledger) cluster.Plan {
	p.snapshot, p.ledger, p.moves = s, l, nil
	p.overcommit = cluster.Overcommit{CPU: cmp.Or(s.Overcommit.CPU, 1), Memory: cmp.Or(s.Overcommit.Memory, 1)}
	p.readVMs(p.readHosts())
	p.readGroups()
	before := p.margins
	p.calibrate()
	p.settled = p.margins == before && p.by == "energy"
	p.rank()
	p.relieve()
	p.emptyHosts()
	p.held = large.Resized(p.held, len(p.bins))
	for i := range p.bins {
		p.held[i] = len(p.bins[i].vms)
	}
	plan := withSwitches(s, p.moves, p.held)
	plan.InTurn = true
	return plan
}

func (p *packer) readHosts() horizons {
	s := p.snapshot
	p.bins = slices.Grow(p.bins[:0], len(s.Hosts))[:len(s.Hosts)]
	var slowestBoot time.Duration
	for i := range s.Hosts {
		h, b := &s.Hosts[i], &p.bins[i]
		if b.id != h.ID {
			*b = bin{id: h.ID, vms: b.vms}
		}
		b.outlook, b.vms, b.predicted, b.actual, b.largestMIPS, b.largestBytes = outlook{}, b.vms[:0], band{}, 0, 0, 0
		b.index, b.host, b.power, b.mips, b.bytes = i, h, &h.Power, h.MIPS(), float64(max(h.Size[cluster.Memory], 1))
		b.coreSpeed = h.CoreSpeed()
		b.typical, b.fullness, b.on, b.gained, b.shed, b.refusals = 0, 0, h.State.Awake(), false, false, 0
		if len(h.Power.Curve) == 0 {
			b.power = &usualPower
		}
		b.beside = h.GPUWatts(0) - b.power.OffWatts
		slowestBoot = max(slowestBoot, h.Power.Boot.Time)
	}
	p.weighBySite()
	steps := func(d time.Duration) int { return int(math.Ceil(float64(d) / float64(max(s.Step, time.Second)))) }
	return horizons{steps(slowestBoot + soonRange), steps(slowestBoot + laterRange)}
}

// reading is what a VM adds to its host, beside its outlook.
type reading struct {
	// predicted is last round's band for it, and actual what it then asked for.
	predicted     band
	actual, bytes float64
	movedAt       time.Duration
	// source is its host, and host is where it will be once it has landed.
	source, host int32
}

// readVMs forecasts on all cores, and then adds up in the VMs' order, so that sums round alike on any number.
func (p *packer) readVMs(r horizons) {
	s := p.snapshot
	p.vms, p.readings = large.Resized(p.vms, len(s.VMs)), large.Resized(p.readings, len(s.VMs))
	p.tracker.update(s, func(i int, m *models) {
		vm, o, read := &s.VMs[i], &p.vms[i], &p.readings[i]
		mips, bytes := vm.MIPS(), float64(vm.Size[cluster.Memory])
		o.soon.cpu, o.later.cpu = predict(&m.cpu, r, mips)
		// Without overcommit, the ledger holds every VM's whole memory already.
		if m.memory != nil && s.Overcommit.Memory > 1 {
			o.soon.memory, o.later.memory = predict(m.memory, r, bytes)
		} else {
			o.soon.memory, o.later.memory = band{}, band{}
		}
		read.predicted, read.actual, read.bytes, read.movedAt = m.predicted, m.latest*mips, bytes, vm.MovedAt
		read.source, read.host = int32(vm.Host), int32(vm.Host)
		if vm.Host == cluster.NoHost {
			return
		}
		if m.predicted = o.soon.cpu; vm.MovedAt != 0 {
			m.cooldownUntil = max(m.cooldownUntil, vm.MovedAt+cooldown)
		}
	})
	for _, move := range s.Moving {
		p.readings[move.VM].host, p.bins[move.To].gained = int32(move.To), true
	}
	p.total, p.totalBytes = need{}, 0
	for i := range p.readings {
		o, read := &p.vms[i], &p.readings[i]
		p.total.add(&o.later)
		if p.totalBytes += read.bytes; read.host == cluster.NoHost {
			continue
		}
		if read.movedAt != 0 {
			source := &p.bins[read.source]
			source.cooldownUntil = max(source.cooldownUntil, read.movedAt+cooldown)
		}
		b := &p.bins[read.host]
		b.vms = append(b.vms, i)
		b.soon.add(&o.soon)
		b.later.add(&o.later)
		b.largestMIPS, b.largestBytes = max(b.largestMIPS, o.later.cpu.size), max(b.largestBytes, read.bytes)
		if read.predicted.variance > 0 {
			b.predicted, b.actual = b.predicted.plus(read.predicted), b.actual+read.actual
		}
	}
}

// load returns the larger of a need's shares of the host's CPU and memory, at a
// margin of some deviations.
func (s *bin) load(n *need, margin float64) float64 {
	cpu := n.cpu.upper(margin) / s.mips
	if n.memory.size == 0 {
		return cpu
	}
	return max(cpu, n.memory.upper(margin)/s.bytes)
}

// watts returns what the host draws for a mean demand, over being off.
func (s *bin) watts(mips float64) float64 { return s.power.Watts(mips/s.mips) + s.beside }

func (p *packer) measure(s *bin) {
	allocated := p.allocated(s)
	s.packed, s.whenFull = s.load(&s.later, p.margins.pack), s.later.cpu.mean+(1-allocated)*s.typical
	s.fullness, s.whenFullWatts, s.mostWatts = max(s.packed, allocated), s.watts(s.whenFull), s.watts(s.mips)
}

// allocated returns the share of a host that is allocated, of whichever resource binds.
func (p *packer) allocated(s *bin) float64 {
	return max(p.ledger.Allocated(s.index, cluster.CPU)/p.overcommit.CPU, p.ledger.Allocated(s.index, cluster.Memory)/p.overcommit.Memory)
}

// accepts reports whether a host can take a VM and keep a margin, and its load then.
func (p *packer) accepts(to *bin, vm int, margin float64) (load float64, ok bool) {
	if to.shed {
		return 0, false
	}
	load, ok = p.acceptsLoad(to, vm, margin)
	return load, ok && p.ledger.Fits(vm, to.index)
}

// acceptsLoad is the part of accepts that judges load.
func (p *packer) acceptsLoad(to *bin, vm int, margin float64) (load float64, ok bool) {
	v := &p.vms[vm]
	later := to.later.cpu.plus(v.later.cpu).upper(margin)
	if later > to.mips || to.soon.cpu.plus(v.soon.cpu).upper(p.margins.act) > to.mips {
		return 0, false
	}
	if load = later / to.mips; to.later.memory.size+v.later.memory.size != 0 {
		load = max(load, to.later.memory.plus(v.later.memory).upper(margin)/to.bytes)
		if load > 1 || to.soon.memory.plus(v.soon.memory).upper(p.margins.act) > to.bytes {
			return 0, false
		}
	}
	own := p.snapshot.VMs[vm].CoreSpeed()
	return load, to.coreSpeed >= own || v.later.cpu.upper(margin) <= to.coreSpeed/own*v.later.cpu.size
}

// shift moves a VM on the overlay only.
func (p *packer) shift(vm int, from, to *bin) {
	from.remove(&p.vms[vm])
	to.add(&p.vms[vm])
	p.ledger.Assign(vm, to.index)
	p.measure(from)
	p.measure(to)
}

// commit puts a shifted VM in the plan.
func (p *packer) commit(vm int, from, to *bin, reason string) {
	from.shed, to.gained, to.on = true, true, true
	to.cooldownUntil = p.snapshot.Time + cooldown
	p.tracker.states[vm].cooldownUntil = to.cooldownUntil
	p.moves = append(p.moves, cluster.Move{VM: vm, From: from.index, To: to.index, Reason: reason})
}
