package consolidate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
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
			Name: "risk", Kind: registry.Share, Default: "1.5%", Min: 1e-4, Max: 0.2,
			Help: "the share of its time that a host may be overloaded",
		}},
	}, func(v registry.Values, _ uint64) (Policy, error) {
		return &packer{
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
	tracker tracker[*models]

	snapshot *cluster.Snapshot
	ledger   cluster.Ledger
	moves    []cluster.Move
	vms      []outlook
	sizes    []float64
	bins     []bin
	// awake and asleep hold the hosts as the round found them, the most efficient first.
	awake, asleep []*bin
	// targets holds the hosts that the present step may move VMs to.
	targets []*bin
	// groupOf holds the together group of each VM that can move with it.
	groupOf map[int][]int
}

// bin is a host of the packing, as the plan so far leaves it.
type bin struct {
	outlook
	index       int
	host        *cluster.Host
	power       *cluster.Power
	mips, bytes float64
	vms         []int
	// cost is the watts that the fleet's load would take on hosts like this one,
	// and class is the same in steps of about 10 %.
	cost  float64
	class int
	// typical is the demand on a full host like this one where allocation binds the
	// fleet, and 0 where load does.
	typical float64
	// fullness is the share in use of whichever resource binds.
	fullness         float64
	on, gained, shed bool
	refusals         int
	// predicted is last round's band for its VMs, and actual what they then asked for.
	predicted band
	actual    float64

	// These last from round to round.
	id string
	// cooldownUntil is when the host may next be emptied, and idleSince when it first
	// could have been, if that was not yet worth it.
	cooldownUntil time.Duration
	idleSince     time.Duration
	idle          bool
}

// usualPower stands in for a host with no power curve. Only its shape counts: idle is half of full.
var usualPower = cluster.Power{Curve: []float64{100, 200}}

// Plan implements [Policy].
func (p *packer) Plan(s *cluster.Snapshot) (cluster.Plan, error) {
	if !readable(s) {
		return cluster.Plan{}, s.Validate()
	}
	p.snapshot, p.moves = s, nil
	p.ledger.Reset(s)
	p.readVMs(p.readHosts())
	p.readGroups()
	p.calibrate()
	p.rank()
	p.relieve()
	p.emptyHosts()
	plan := withPower(s, p.moves)
	plan.InTurn = true
	return plan, nil
}

func (p *packer) readHosts() horizons {
	s := p.snapshot
	p.bins = slices.Grow(p.bins[:0], len(s.Hosts))[:len(s.Hosts)]
	var slowestBoot time.Duration
	for i := range s.Hosts {
		h, old := &s.Hosts[i], &p.bins[i]
		fresh := bin{
			index: i, id: h.ID, host: h, power: &h.Power, on: h.State.Awake(), vms: old.vms[:0],
			mips: h.MIPS(), bytes: max(float64(h.Size[cluster.Memory]), 1),
		}
		if old.id == h.ID {
			fresh.cooldownUntil, fresh.idleSince, fresh.idle = old.cooldownUntil, old.idleSince, old.idle
		}
		if len(h.Power.Curve) == 0 {
			fresh.power = &usualPower
		}
		*old = fresh
		slowestBoot = max(slowestBoot, h.Power.Boot.Time)
	}
	steps := func(d time.Duration) int { return int(math.Ceil(float64(d) / float64(max(s.Step, time.Second)))) }
	return horizons{steps(slowestBoot + soonRange), steps(slowestBoot + laterRange)}
}

func (p *packer) readVMs(r horizons) {
	s := p.snapshot
	p.tracker.update(s)
	p.vms = slices.Grow(p.vms[:0], len(s.VMs))[:len(s.VMs)]
	for i := range s.VMs {
		vm, m, o := &s.VMs[i], p.tracker.states[i], &p.vms[i]
		*o = outlook{}
		o.soon.cpu, o.later.cpu = predict(&m.cpu, r, vm.MIPS())
		// Without overcommit, the ledger holds every VM's whole memory already.
		if m.memory != nil && s.Overcommit.Memory > 1 {
			o.soon.memory, o.later.memory = predict(m.memory, r, float64(vm.Size[cluster.Memory]))
		}
		host := vm.Host
		if vm.MovedAt != 0 && host != cluster.NoHost {
			m.cooldownUntil = max(m.cooldownUntil, vm.MovedAt+cooldown)
			p.bins[host].cooldownUntil = max(p.bins[host].cooldownUntil, vm.MovedAt+cooldown)
		}
		if target := p.ledger.Target(i); target != cluster.NoHost {
			host, p.bins[target].gained = target, true
		}
		if host != cluster.NoHost {
			b := &p.bins[host]
			b.vms, b.outlook = append(b.vms, i), b.plus(o)
			if m.predicted.variance > 0 {
				b.predicted, b.actual = b.predicted.plus(m.predicted), b.actual+m.latest*vm.MIPS()
			}
			m.predicted = o.soon.cpu
		}
	}
}

// load returns the larger of a need's shares of the host's CPU and memory, at a
// margin of some deviations.
func (s *bin) load(n need, margin float64) float64 {
	cpu := n.cpu.upper(margin) / s.mips
	if n.memory.size == 0 {
		return cpu
	}
	return max(cpu, n.memory.upper(margin)/s.bytes)
}

// watts returns what the host draws for a mean demand, over being off.
func (s *bin) watts(mips float64) float64 { return s.power.Watts(mips/s.mips) - s.power.OffWatts }

func (p *packer) measure(s *bin) {
	s.fullness = max(s.load(s.later, p.margins.pack), p.allocated(s))
}

// allocated returns the share of a host that is allocated, of whichever resource binds.
func (p *packer) allocated(s *bin) float64 {
	ratio := p.snapshot.Overcommit
	return max(p.ledger.Allocated(s.index, cluster.CPU)/cmp.Or(ratio.CPU, 1), p.ledger.Allocated(s.index, cluster.Memory)/cmp.Or(ratio.Memory, 1))
}

// accepts reports whether a host can take a VM and keep a margin, and its load then.
func (p *packer) accepts(to *bin, vm int, margin float64) (load float64, ok bool) {
	if to.shed || !p.ledger.Fits(vm, to.index) {
		return 0, false
	}
	return p.acceptsLoad(to, vm, margin)
}

// acceptsLoad is the part of accepts that judges load.
func (p *packer) acceptsLoad(to *bin, vm int, margin float64) (load float64, ok bool) {
	v := &p.vms[vm]
	if load = to.load(to.later.plus(v.later), margin); load > 1 {
		return load, false
	}
	speed := to.host.CoreSpeed() / p.snapshot.VMs[vm].CoreSpeed()
	fastEnough := speed >= 1 || v.later.cpu.upper(margin) <= speed*v.later.cpu.size
	return load, fastEnough && to.load(to.soon.plus(v.soon), p.margins.act) <= 1
}

// shift moves a VM on the overlay only.
func (p *packer) shift(vm int, from, to *bin) {
	from.outlook, to.outlook = from.minus(&p.vms[vm]), to.plus(&p.vms[vm])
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
