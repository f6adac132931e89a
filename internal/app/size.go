package app

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/plan"
)

// SizeOptions says which fleet to find hosts for.
type SizeOptions struct {
	// Source may also name a snapshot file.
	Source Source
	State  string
	// Models and VM are written as key=value, with commas between.
	Models []string
	VM     string
	// SpareHosts, if set, replaces the snapshot's rule.
	SpareHosts *int
	Growth     float64
	// By is "use" to count VMs by their history.
	By string
	// History is how much to take from a source.
	History time.Duration
	Plan    plan.Options
}

// mostGrowth is ten times the fleet.
const mostGrowth = 10

// Size finds how many hosts of each model hold a fleet, and how many more VMs its own hosts take.
func Size(ctx context.Context, o SizeOptions, front Front) (*report.Purchase, error) {
	switch {
	case len(o.Models) == 0 && o.VM == "":
		return nil, fault.Inputf("give --host, such as cpu=64,memory=512, or --vm")
	case len(o.Models) == 0 && o.Growth != 0:
		return nil, fault.Inputf("--growth needs --host: --vm counts the room that there is today")
	case !(o.Growth >= 0 && o.Growth <= mostGrowth):
		return nil, fault.Inputf("--growth must be from 0 to %d%%; for a fifth more, write 20%%", 100*mostGrowth)
	}
	s, err := o.Source.read(ctx, o.State, &o.History, front)
	if err != nil {
		return nil, err
	}
	if err := setSpareHosts(s, o.SpareHosts); err != nil {
		return nil, err
	}
	doubts, err := unseen(s)
	if err != nil {
		return nil, err
	}
	return interrupt.Await(ctx, func() (*report.Purchase, error) {
		result := report.NewPurchase(s)
		if result.Notes = append(result.Notes, doubts...); o.VM != "" {
			if result.MoreVMs, err = moreVMs(s, o.VM); err != nil {
				return nil, err
			}
			for _, f := range cluster.Findings(s) {
				if f.Kind == cluster.UnsurvivableFailure {
					result.Notes = append(result.Notes, "Today's hosts lack their spare ones already: "+f.Text+".")
					break
				}
			}
		}
		if err := o.buy(ctx, s, result); err != nil {
			return nil, err
		}
		return result, nil
	})
}

// unseen refuses a fleet of which a part is unknown, and has a note for each silent host whose VMs are listed.
func unseen(s *cluster.Snapshot) (notes []string, err error) {
	for i := range s.Hosts {
		switch h := &s.Hosts[i]; {
		case h.Doubt() == "":
		case h.UnknownLoad != "":
			return nil, fault.Inputf("the fleet is not known in full: %s %s", h.ID, h.Doubt())
		case !slices.ContainsFunc(s.VMs, func(vm cluster.VM) bool { return vm.Host == i }):
			return nil, fault.Inputf("the fleet is not known in full: %s %s; if it runs nothing, give it fenced: true in a snapshot", h.ID, h.Doubt())
		default:
			notes = append(notes, h.ID+" cannot be reached, so only the VMs that are listed on it are counted.")
		}
	}
	return notes, nil
}

// buy sizes the fleet on each model and, if they have prices, on the cheapest mix of them.
func (o SizeOptions) buy(ctx context.Context, s *cluster.Snapshot, result *report.Purchase) error {
	if len(o.Models) == 0 {
		return nil
	}
	var offers []plan.Offer
	for _, keys := range o.Models {
		model, price, err := parseModel(keys, s)
		if err != nil {
			return err
		}
		for _, limit := range addUsualLimits(&model, s) {
			result.Notes = append(result.Notes, fmt.Sprintf("Hosts of %s are given resources.%s=%d, like those of today.", keys, limit.Name, limit.Amount/cluster.Whole))
		}
		if model.ID == "" && len(o.Models) > 1 {
			model.ID = fmt.Sprint("model", len(offers)+1)
		}
		if slices.ContainsFunc(offers, func(other plan.Offer) bool { return other.Model.ID == model.ID }) {
			return fault.Inputf("two models are named %s", model.ID)
		}
		offers = append(offers, plan.Offer{Model: model, Price: price})
	}
	fleet, ceiling := o.fleet(s, result), math.Inf(1)
	var failure error
	for i, offer := range offers {
		name := o.Models[i]
		if strings.Contains(name, "name=") {
			name = offer.Model.ID
		}
		sizing, err := plan.Size(ctx, fleet, offer.Model, o.Plan)
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("--host %s: %w", o.Models[i], err))
			result.Notes = append(result.Notes, fmt.Sprintf("Hosts of %s alone will not do: %v.", name, err))
			continue
		}
		result.Add(name, offer.Price, sizing, len(s.VMs))
		ceiling = min(ceiling, offer.Price*float64(len(sizing.Fleet.Hosts)))
	}
	if len(offers) > 1 && !slices.ContainsFunc(offers, func(offer plan.Offer) bool { return offer.Price == 0 }) {
		mixture, err := plan.Mix(ctx, fleet, offers, ceiling, o.Plan)
		if err != nil {
			return err
		}
		result.AddMix(offers, mixture, len(s.VMs))
	} else if len(offers) > 1 {
		result.Notes = append(result.Notes, "Give every model a price, and mixes of them are tried too.")
	}
	if len(result.Models) == 0 {
		return failure
	}
	return ctx.Err()
}

func setSpareHosts(s *cluster.Snapshot, count *int) error {
	if count == nil {
		return nil
	} else if *count < 0 {
		return fault.Inputf("--spare-hosts cannot be negative")
	}
	s.Spares = append(slices.DeleteFunc(s.Spares, func(spare cluster.Spare) bool { return spare.Across == "" }), cluster.SpareHosts(*count)...)
	return nil
}

// fleet returns the VMs to find hosts for, each at its high use, and notes what it leaves out.
func (o SizeOptions) fleet(s *cluster.Snapshot, result *report.Purchase) *cluster.Snapshot {
	fleet := *s
	fleet.VMs, fleet.Moving = slices.Clone(s.VMs), nil
	fleet.Rules = slices.DeleteFunc(slices.Clone(s.Rules), func(r cluster.Rule) bool { return r.Kind.Takes(cluster.HostsKey) || r.Kind == cluster.NeverMove })
	if dropped := len(s.Rules) - len(fleet.Rules); dropped > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("Rules that tie VMs to today's hosts (%d) do not apply to new ones, so the fleet is sized as one cluster.", dropped))
	}
	if leaveDisks(&fleet) {
		result.Notes = append(result.Notes, "Local disks are left out: the VMs that have some are counted as if their storage were shared.")
	}
	if note := requorum(&fleet); note != "" {
		result.Notes = append(result.Notes, note)
	}
	if o.By == "use" {
		fleet.Overcommit.CPU, fleet.Overcommit.Memory = cluster.Unlimited(), cluster.Unlimited()
	}
	for i := range fleet.VMs {
		vm := &fleet.VMs[i]
		cpu, memory := report.HighUse(vm)
		vm.History = cluster.History{}
		if o.By == "use" || !math.IsNaN(float64(cpu)) {
			vm.History.CPU = []float32{orFull(cpu)}
		}
		if o.By == "use" || !math.IsNaN(float64(memory)) {
			vm.History.Memory = []float32{orFull(memory)}
		}
	}
	grow(&fleet, o.Growth)
	return &fleet
}

// leaveDisks takes today's local storages out of the VMs' needs, and reports whether there were any.
func leaveDisks(fleet *cluster.Snapshot) (found bool) {
	for i := range fleet.VMs {
		if vm := &fleet.VMs[i]; vm.Disks() != nil {
			needs := *vm.Needs
			needs.Named = slices.DeleteFunc(slices.Clone(needs.Named), cluster.Amount.IsDisk)
			vm.Needs, found = &needs, true
		}
	}
	return found
}

// requorum replaces a quorum that is the majority of today's hosts, since fewer hosts have a smaller
// one. A majority outlives the loss of n hosts wherever n+1 are left; that of racks need not.
func requorum(fleet *cluster.Snapshot) (note string) {
	if fleet.MinHostsOn < 2 {
		return ""
	}
	spare, byRack := 0, false
	for _, rule := range fleet.HardSpares() {
		spare, byRack = max(spare, rule.Count), byRack || rule.Across != ""
	}
	if byRack || fleet.MinHostsOn != len(fleet.Hosts)/2+1 {
		return fmt.Sprintf("Today's quorum of %d hosts is kept; min_hosts_on in a snapshot sets another.", fleet.MinHostsOn)
	}
	fleet.MinHostsOn = spare + 1
	return "The quorum is taken to be a majority of the new hosts."
}

func orFull(share float32) float32 {
	if math.IsNaN(float64(share)) {
		return 1
	}
	return share
}

// grow adds copies of VMs from all through the fleet, until it has a share more of both CPU and memory.
func grow(s *cluster.Snapshot, share float64) {
	var due [2]float64
	add := func(vm *cluster.VM, times float64) {
		due[0], due[1] = due[0]+times*vm.MIPS(), due[1]+times*float64(vm.Size[cluster.Memory])
	}
	own := len(s.VMs)
	for i := range own {
		add(&s.VMs[i], share)
	}
	// Steps of the golden ratio spread evenly over any order.
	for n := 1; due[0] > 0 || due[1] > 0; n++ {
		vm := s.VMs[int(math.Mod(float64(n)*math.Phi, 1)*float64(own))]
		vm.ID, vm.Name = fmt.Sprintf("%s (copy %d)", vm.ID, n), ""
		s.VMs = append(s.VMs, vm)
		add(&vm, -1)
	}
}

// mostMoreVMs bounds the count for a VM of next to no size.
const mostMoreVMs = 100_000

// moreVMs counts those of a size, fully used, that today's hosts take as things stand and still keep their spare hosts.
func moreVMs(s *cluster.Snapshot, pairs string) (*int, error) {
	vm, err := parseVM(pairs, s)
	if err != nil {
		return nil, err
	}
	with := *s
	with.VMs = slices.Concat(s.VMs, slices.Repeat([]cluster.VM{vm}, mostMoreVMs))
	ledger, next, awake := cluster.NewLedger(&with), len(s.VMs), make([]bool, len(s.Hosts))
	// They are dealt to the hosts in turn, so that any first few are spread out.
	for before := -1; before < next; {
		before = next
		for host := range s.Hosts {
			if awake[host] = s.Hosts[host].State != cluster.Unknown; next < len(with.VMs) && ledger.Fits(next, host) {
				ledger.Assign(next, host)
				with.VMs[next].Host, with.VMs[next].GPUs, next = host, ledger.Seat(next).GPUs, next+1
			}
		}
	}
	all := with.VMs
	return new(sort.Search(next-len(s.VMs), func(count int) bool {
		with.VMs = all[:len(s.VMs)+count+1]
		return len(cluster.NewLedger(&with).Unsurvivable(s.HardSpares(), awake)) > 0
	})), nil
}
