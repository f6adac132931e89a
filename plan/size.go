package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/printable"
)

// Sizing is how many hosts of one model hold a fleet.
type Sizing struct {
	// Fleet has those hosts, with every VM placed on them.
	Fleet *cluster.Snapshot
	// Bound is the fewest that any placement could do with.
	Bound int
}

// mostNewHosts keeps a host that is far too small from being tried by the million.
const mostNewHosts = 20_000

// Size finds few hosts like a model that hold a snapshot's VMs, with its overcommit, its spare
// hosts and the rules among its VMs. It has no use for the snapshot's own hosts, so rules must not
// name any. The new hosts are dealt in turn to the values that the old have of each label in a rule.
func Size(ctx context.Context, s *cluster.Snapshot, model cluster.Host, options Options) (Sizing, error) {
	options = sizeOptions(options)
	one := newFleet(s, []cluster.Host{model}, []int{1})
	if err := cmp.Or(s.Validate(), options.validate(), one.Validate()); err != nil {
		return Sizing{}, fault.Input(err)
	}
	bound, err := sizeBound(one)
	if err != nil {
		return Sizing{}, fault.Input(err)
	}
	// From the bound up in growing steps, and then down by halves.
	var best *cluster.Snapshot
	tooFew := bound - 1
	for step := 1; best == nil || len(best.Hosts) > tooFew+1+tooFew/200; step *= 2 {
		count := tooFew + step + bound/100
		if best != nil {
			count = (tooFew + len(best.Hosts)) / 2
		} else if count > 2*len(s.VMs)+4*bound+8 {
			return Sizing{}, fault.Inputf("no number of such hosts was found to keep the rules and the spare hosts")
		}
		switch fleet := fill(ctx, newFleet(s, []cluster.Host{model}, []int{count}), options); {
		case ctx.Err() != nil:
			return Sizing{}, ctx.Err()
		case fleet == nil:
			tooFew = count
		default:
			best = fleet
		}
	}
	return Sizing{best, bound}, nil
}

func sizeOptions(o Options) Options {
	return Options{Goal: Repair, MaxMoves: -1, Effort: o.Effort, Seed: o.Seed}
}

// newFleet returns some new hosts of each model, and the VMs on none.
func newFleet(s *cluster.Snapshot, models []cluster.Host, counts []int) *cluster.Snapshot {
	fleet := &cluster.Snapshot{Step: s.Step, Overcommit: s.Overcommit, Rules: s.Rules, Spares: s.Spares, MinHostsOn: s.MinHostsOn, VMs: slices.Clone(s.VMs)}
	values := map[string][]string{}
	for _, label := range acrossLabels(s) {
		for i := range s.Hosts {
			if value := s.Hosts[i].Labels[label]; value != "" && !slices.Contains(values[label], value) {
				values[label] = append(values[label], value)
			}
		}
	}
	for m, model := range models {
		for i := range counts[m] {
			h := model
			h.ID, h.Labels = fmt.Sprint(cmp.Or(model.ID, "host"), "-", i+1), cluster.Labels{}
			maps.Copy(h.Labels, model.Labels)
			for label, all := range values {
				h.Labels[label] = all[len(fleet.Hosts)%len(all)]
			}
			fleet.Hosts = append(fleet.Hosts, h)
		}
	}
	evenOverNew(fleet, len(s.Hosts))
	for i := range fleet.VMs {
		vm := &fleet.VMs[i]
		vm.Host, vm.GPUs, vm.Fixed, vm.MovedAt = cluster.NoHost, 0, "", 0
	}
	return fleet
}

// evenOverNew makes the even rules that count some of the old hosts count the new ones instead.
// It goes by a label, which the host that [fill] drains does not have.
func evenOverNew(fleet *cluster.Snapshot, old int) {
	const label = "new host"
	countsOld := func(r cluster.Rule) bool { return r.Kind == cluster.Even && r.Across == "" && r.AtLeast <= old }
	if !slices.ContainsFunc(fleet.Rules, countsOld) {
		return
	}
	fleet.Rules = slices.Clone(fleet.Rules)
	for i, rule := range fleet.Rules {
		if countsOld(rule) {
			fleet.Rules[i].Across, fleet.Rules[i].AtLeast = label, len(fleet.Hosts)
		}
	}
	for i := range fleet.Hosts {
		fleet.Hosts[i].Labels[label] = fleet.Hosts[i].ID
	}
}

func acrossLabels(s *cluster.Snapshot) (labels []string) {
	for _, rule := range s.Rules {
		labels = append(labels, rule.Across)
	}
	for _, spare := range s.Spares {
		labels = append(labels, spare.Across)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(labels))), func(label string) bool { return label == "" })
}

// sizeBound takes a fleet of one empty host.
func sizeBound(one *cluster.Snapshot) (int, error) {
	room, bound, spare := ledgerWithoutRules(one), max(leastHosts(one), 1), mostSpare(one)
	for vm := range one.VMs {
		if obstacle := room.Obstacle(vm, 0, 0); obstacle != "" {
			return 0, fmt.Errorf("no such host can take %s: %s", printable.Line(one.VMs[vm].Title()), obstacle)
		}
	}
	for _, sum := range room.Sums() {
		hosts, large := 0.0, 0
		for vm := range one.VMs {
			if hosts += float64(sum.Need(vm)) / float64(sum.Free(0)); 2*sum.Need(vm) > sum.Free(0) {
				large++
			}
		}
		bound = max(bound, int(min(math.Ceil(hosts-1e-9), 2*mostNewHosts)), large)
	}
	if bound+spare > mostNewHosts {
		return 0, fmt.Errorf("it would take more than %d such hosts", mostNewHosts)
	}
	// VMs that are apart may share a host after a failure no more than before it.
	return bound + spare*min(len(one.VMs), 1), nil
}

func ledgerWithoutRules(s *cluster.Snapshot) *cluster.Ledger {
	return cluster.NewLedger(&cluster.Snapshot{Hosts: s.Hosts, VMs: s.VMs, Overcommit: s.Overcommit})
}

// leastHosts returns how many the quorum and the rules need, whatever their size.
func leastHosts(s *cluster.Snapshot) int {
	count := s.MinHostsOn
	for _, rule := range s.Rules {
		if rule.Kind == cluster.Apart && !rule.Prefer {
			count = max(count, len(rule.VMs))
		}
	}
	return count
}

// mostSpare returns how many hosts at the least the worst failure takes.
func mostSpare(s *cluster.Snapshot) (count int) {
	for _, rule := range s.HardSpares() {
		count = max(count, rule.Count)
	}
	return count
}

// fill places a fleet's VMs, by draining onto it one more host that holds them all. It returns
// nil if it finds no way that leaves no finding.
func fill(ctx context.Context, fleet *cluster.Snapshot, options Options) *cluster.Snapshot {
	count, spare := len(fleet.Hosts), 0
	for _, rule := range fleet.HardSpares() {
		if rule.Across == "" {
			spare = max(spare, rule.Count)
		}
	}
	largest := make([]int, count)
	for host := range largest {
		largest[host] = count - 1 - host
	}
	slices.SortStableFunc(largest, func(a, b int) int {
		x, y := fleet.Hosts[a].Size, fleet.Hosts[b].Size
		return cmp.Or(cmp.Compare(y[cluster.Memory], x[cluster.Memory]), cmp.Compare(y[cluster.CPU], x[cluster.CPU]))
	})
	// Hosts that are kept empty are the surest spares. With none kept, VMs have more room to be apart.
	for _, kept := range slices.Compact([]int{spare, 0}) {
		s := *fleet
		s.Hosts, s.VMs, s.Spares, s.MinHostsOn = append(slices.Clone(fleet.Hosts), fleet.Hosts[0]), slices.Clone(fleet.VMs), nil, 0
		s.Hosts[count].ID, s.Hosts[count].Maintenance, s.Hosts[count].Labels = "the old hosts", true, nil
		for _, host := range largest[:min(kept, count)] {
			s.Hosts[host].Cordoned = true
		}
		for vm := range s.VMs {
			s.VMs[vm].Host = count
		}
		p := (&Controller{options: options, settles: true}).newPlanner(&s)
		p.start, p.roomSearches = &s, maxRoomSearches/10
		if p.repair(ctx); p.ledger.Held(count) > 0 {
			continue
		}
		placed := *fleet
		placed.VMs = p.current().VMs
		if !slices.ContainsFunc(cluster.Findings(&placed), func(f cluster.Finding) bool { return f.Kind != cluster.Note }) {
			return &placed
		}
	}
	return nil
}
