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
	// Beyond the slowest boot, soon is the time to move a VM, and later how long a
	// packing should last.
	soonRange  = 5 * time.Minute
	laterRange = time.Hour
	// rest is how long a VM that moved, and a host that took one, are left alone.
	rest = 30 * time.Minute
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
			caution: newCaution(v.Float("risk")),
			tracker: tracker[*models]{create: newModels, observe: (*models).observe},
		}, nil
	})
}

// packer is the policy "best". It first relieves hosts that risk overload, and
// then empties those whose VMs fit elsewhere and are worth moving. No host both
// gains and loses VMs in one plan, so the moves fit in any order.
type packer struct {
	caution caution
	tracker tracker[*models]

	snapshot *cluster.Snapshot
	ledger   cluster.Ledger
	moves    []cluster.Move
	vms      []outlook
	bulks    []float64
	sites    []site
	// awake and asleep hold the hosts as the round found them, the most efficient first.
	awake, asleep []*site
	// targets holds the hosts that the present step may move VMs to.
	targets []*site
	// groupOf holds the together group of each VM that can move with it.
	groupOf map[int][]int
}

// site is a host as the plan so far leaves it.
type site struct {
	outlook
	index       int
	host        *cluster.Host
	power       *cluster.Power
	mips, bytes float64
	vms         []int
	// cost is the watts that the fleet's load would take on hosts like this one,
	// and class is the same in steps of a tenth.
	cost  float64
	class int
	// typical is the demand on a full host like this one where promises bind the
	// fleet, and 0 where load does.
	typical float64
	// fullness is the share in use of whichever resource binds.
	fullness         float64
	on, gained, shed bool
	refusals         int
	// foretold is last round's band for its VMs, and actual what they then asked for.
	foretold band
	actual   float64

	// These last from round to round.
	id string
	// calmUntil is when the host may next be emptied, and idleSince when it first
	// could have been, if that was not yet worth it.
	calmUntil time.Duration
	idleSince time.Duration
	idle      bool
}

// usualPower stands in for a host with no power curve.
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

func (p *packer) readHosts() reach {
	s := p.snapshot
	p.sites = slices.Grow(p.sites[:0], len(s.Hosts))[:len(s.Hosts)]
	var slowestBoot time.Duration
	for i := range s.Hosts {
		h, old := &s.Hosts[i], &p.sites[i]
		fresh := site{
			index: i, id: h.ID, host: h, power: &h.Power, on: h.State.Awake(), vms: old.vms[:0],
			mips: h.MIPS(), bytes: max(float64(h.Size[cluster.Memory]), 1),
		}
		if old.id == h.ID {
			fresh.calmUntil, fresh.idleSince, fresh.idle = old.calmUntil, old.idleSince, old.idle
		}
		if len(h.Power.Curve) == 0 {
			fresh.power = &usualPower
		}
		*old = fresh
		slowestBoot = max(slowestBoot, h.Power.Boot.Time)
	}
	steps := func(d time.Duration) int { return int(math.Ceil(float64(d) / float64(max(s.Step, time.Second)))) }
	return reach{steps(slowestBoot + soonRange), steps(slowestBoot + laterRange)}
}

func (p *packer) readVMs(r reach) {
	s := p.snapshot
	p.tracker.update(s)
	p.vms = slices.Grow(p.vms[:0], len(s.VMs))[:len(s.VMs)]
	for i := range s.VMs {
		vm, m, o := &s.VMs[i], p.tracker.states[i], &p.vms[i]
		*o = outlook{}
		o.soon.cpu, o.later.cpu = foresee(&m.cpu, r, vm.MIPS())
		// Without overcommit, the ledger holds every VM's whole memory already.
		if m.memory != nil && s.Overcommit.Memory > 1 {
			o.soon.memory, o.later.memory = foresee(m.memory, r, float64(vm.Size[cluster.Memory]))
		}
		host := vm.Host
		if vm.MovedAt != 0 && host != cluster.NoHost {
			m.calmUntil = max(m.calmUntil, vm.MovedAt+rest)
			p.sites[host].calmUntil = max(p.sites[host].calmUntil, vm.MovedAt+rest)
		}
		if target := p.ledger.Target(i); target != cluster.NoHost {
			host, p.sites[target].gained = target, true
		}
		if host != cluster.NoHost {
			site := &p.sites[host]
			site.vms, site.outlook = append(site.vms, i), site.plus(o)
			if m.foretold.variance > 0 {
				site.foretold, site.actual = site.foretold.plus(m.foretold), site.actual+m.latest*vm.MIPS()
			}
			m.foretold = o.soon.cpu
		}
	}
}

// strain returns the larger of a need's shares of the host's CPU and memory, at a
// margin of some deviations.
func (s *site) strain(n need, margin float64) float64 {
	cpu := n.cpu.upper(margin) / s.mips
	if n.memory.size == 0 {
		return cpu
	}
	return max(cpu, n.memory.upper(margin)/s.bytes)
}

// watts returns what the host draws for a mean demand, over being off.
func (s *site) watts(mips float64) float64 { return s.power.Watts(mips/s.mips) - s.power.OffWatts }

func (p *packer) measure(s *site) {
	s.fullness = max(s.strain(s.later, p.caution.pack), p.promised(s))
}

// promised returns the share of a host that is promised, of whichever resource binds.
func (p *packer) promised(s *site) float64 {
	ratio := p.snapshot.Overcommit
	return max(p.ledger.Allocated(s.index, cluster.CPU)/cmp.Or(ratio.CPU, 1), p.ledger.Allocated(s.index, cluster.Memory)/cmp.Or(ratio.Memory, 1))
}

// accepts reports whether a host can take a VM and keep a margin, and its strain then.
func (p *packer) accepts(to *site, vm int, margin float64) (strain float64, ok bool) {
	if to.shed || !p.ledger.Fits(vm, to.index) {
		return 0, false
	}
	return p.bears(to, vm, margin)
}

// bears is the part of accepts that judges load.
func (p *packer) bears(to *site, vm int, margin float64) (strain float64, ok bool) {
	v := &p.vms[vm]
	if strain = to.strain(to.later.plus(v.later), margin); strain > 1 {
		return strain, false
	}
	speed := to.host.CoreSpeed() / p.snapshot.VMs[vm].CoreSpeed()
	fastEnough := speed >= 1 || v.later.cpu.upper(margin) <= speed*v.later.cpu.size
	return strain, fastEnough && to.strain(to.soon.plus(v.soon), p.caution.act) <= 1
}

// shift moves a VM on the overlay only.
func (p *packer) shift(vm int, from, to *site) {
	from.outlook, to.outlook = from.minus(&p.vms[vm]), to.plus(&p.vms[vm])
	p.ledger.Assign(vm, to.index)
	p.measure(from)
	p.measure(to)
}

// commit puts a shifted VM in the plan.
func (p *packer) commit(vm int, from, to *site, reason string) {
	from.shed, to.gained, to.on = true, true, true
	to.calmUntil = p.snapshot.Time + rest
	p.tracker.states[vm].calmUntil = to.calmUntil
	p.moves = append(p.moves, cluster.Move{VM: vm, From: from.index, To: to.index, Reason: reason})
}
