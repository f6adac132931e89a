package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/internal/report"
)

const (
	// mostTargets is how many of the hosts that would take a VM are listed, and mostRules how many of a host's rules.
	mostTargets = 10
	mostRules   = 50
)

// Rule is one that binds a VM.
type Rule struct {
	Text   string `json:"text"`
	Prefer bool   `json:"prefer"`
	Broken bool   `json:"broken"`
}

// Detail is what the pages of a host and of a VM share.
type Detail struct {
	Labels   []string         `json:"labels"`
	Findings []report.Finding `json:"findings"`
	Rules    []Rule           `json:"rules"`
	History  History          `json:"history"`
	// Planned holds its steps in the plan on show, and Log its latest entries of the audit log.
	Planned []Step        `json:"planned"`
	Log     []audit.Entry `json:"log"`
}

// HostDetail is all that is known of a host.
type HostDetail struct {
	Host Host `json:"host"`
	// Facts are sentences.
	Facts []string `json:"facts"`
	VMs   List[VM] `json:"vms"`
	Detail
}

func (c *Cluster) detail(ledger *cluster.Ledger, vms []int, labels cluster.Labels, named func(cluster.Finding) bool, o *watch.Order, has func(Step) bool) Detail {
	d := Detail{Labels: some(labels.Pairs()), Rules: []Rule{}, Planned: []Step{}, Log: []audit.Entry{}}
	d.Findings = c.findings(slices.DeleteFunc(slices.Clone(c.Findings), func(f cluster.Finding) bool { return !named(f) }))
	var rules []int
	for _, vm := range vms {
		rules = append(rules, ledger.RulesOf(vm)...)
	}
	for _, rule := range first(slices.Compact(slices.Sorted(slices.Values(rules))), mostRules) {
		d.Rules = append(d.Rules, Rule{c.Describe(rule), c.Rules[rule].Prefer, ledger.Broken(rule) > 0})
	}
	if o != nil {
		d.Planned = some(slices.DeleteFunc(stepsOf(o), func(s Step) bool { return !has(s) }))
	}
	return d
}

// HostDetail tells of a host, and of what an order, which may be nil, would do with it.
func (c *Cluster) HostDetail(id string, q Query, o *watch.Order) (d HostDetail, err error) {
	host, exists := c.Host(id)
	if !exists {
		return d, fmt.Errorf("%w host: %.200s", ErrNotFound, id)
	}
	h := &c.Hosts[host]
	d.Host, d.Facts = c.hosts[host], []string{}
	d.Detail = c.detail(cluster.NewLedger(c.Snapshot), c.residents[host], h.Labels, func(f cluster.Finding) bool { return slices.Contains(f.Hosts, host) },
		o, func(s Step) bool { return s.From == id || s.Host == id })
	d.History = c.hostHistory(host)
	fact := func(holds bool, format string, args ...any) {
		if holds {
			d.Facts = append(d.Facts, fmt.Sprintf(format, args...))
		}
	}
	stopped := len(slices.DeleteFunc(slices.Clone(c.Stopped), func(vm cluster.StoppedVM) bool { return vm.Host != host }))
	fact(h.Doubt() != "", "It %s.", h.Doubt())
	fact(h.Maintenance, "It is in maintenance: it takes no VMs, and those on it should leave.")
	fact(h.Cordoned && !h.Maintenance, "It is cordoned: it takes no VMs, and those on it may stay.")
	fact(h.KeepOn, "It is not allowed to sleep.")
	fact(h.Reserved > 0, "It keeps %s of memory for itself.", cluster.Memory.Format(h.Reserved))
	fact(h.GPUs > 0 && h.GPUModel != "", "Its GPUs are of the model %s.", h.GPUModel)
	fact(h.Power.Watts(1) > 0, "It draws %.0f W when idle, and %.0f W at full load.", h.Power.Watts(0), h.Power.Watts(1))
	fact(stopped > 0, "Stopped guests on it: %d.", stopped)
	for _, a := range h.Named {
		fact(true, "It has %s of %s.", cluster.FormatAmount(a.Name, a.Amount), a.Name)
	}
	var rows []VM
	for _, vm := range c.residents[host] {
		rows = append(rows, c.vmRow(vm))
	}
	d.VMs, err = vmColumns.list(rows, q)
	return d, err
}

// Refusal is the hosts that will not take a VM for one cause.
type Refusal struct {
	// Example is the reason of the first of them.
	Example string   `json:"example"`
	Count   int      `json:"count"`
	Hosts   []string `json:"hosts"`
}

// VMDetail is all that is known of a VM.
type VMDetail struct {
	VM VM `json:"vm"`
	// Why has the sentences that say why it is where it is.
	Why []string `json:"why"`
	// Targets holds the emptiest of the hosts that would take it, which number Takers. One that is off would be woken.
	Targets  []Host    `json:"targets"`
	Takers   int       `json:"takers"`
	Refusals []Refusal `json:"refusals"`
	Detail
}

// VMDetail tells of a VM, by its entries in the audit log, newest first, and an order, which may be nil.
func (c *Cluster) VMDetail(id string, log []audit.Entry, o *watch.Order) (d VMDetail, err error) {
	vm, runs := c.VM(id)
	if !runs {
		return d, fmt.Errorf("%w running VM: %.200s", ErrNotFound, id)
	}
	ledger, v := cluster.NewLedger(c.Snapshot), &c.VMs[vm]
	d.VM, d.Refusals = c.vmRow(vm), []Refusal{}
	d.Detail = c.detail(ledger, []int{vm}, v.Labels, func(f cluster.Finding) bool { return slices.Contains(f.VMs, vm) }, o, func(s Step) bool { return s.VM == id })
	d.History, d.Log = History{c.series(v.History.CPU), c.series(v.History.Memory)}, some(log)
	c.weighTargets(&d, ledger, vm)
	d.Why = c.whyHere(&d, o)
	return d, nil
}

// weighTargets asks the feasibility rule about every other host.
func (c *Cluster) weighTargets(d *VMDetail, ledger *cluster.Ledger, vm int) {
	causes := map[cluster.Reason]int{}
	for host := range c.Hosts {
		if host == c.VMs[vm].Host || d.VM.MovingTo != "" {
			continue
		}
		reason := ledger.Refusal(vm, host, cluster.Reluctantly)
		if !reason.Refused() && c.VMs[vm].Host != cluster.NoHost && !ledger.Movable(vm) {
			reason = cluster.Reason{Cause: cluster.Immovable}
		}
		if !reason.Refused() {
			d.Targets = append(d.Targets, c.hosts[host])
			continue
		}
		cause := cluster.Reason{Cause: reason.Cause, What: reason.What, Rule: reason.Rule}
		n, met := causes[cause]
		if !met {
			n, causes[cause] = len(d.Refusals), len(d.Refusals)
			d.Refusals = append(d.Refusals, Refusal{Example: ledger.Word(reason, vm, host)})
		}
		if r := &d.Refusals[n]; r.Count < mostLinks {
			r.Hosts = append(r.Hosts, c.Hosts[host].ID)
		}
		d.Refusals[n].Count++
	}
	fullness := func(h Host) float64 {
		if h.State != cluster.On.String() {
			return 1e9 // A host that is awake comes first.
		}
		return max(h.CPU.Share(), h.Memory.Share())
	}
	slices.SortStableFunc(d.Targets, func(a, b Host) int { return cmp.Compare(fullness(a), fullness(b)) })
	d.Takers, d.Targets = len(d.Targets), first(d.Targets, mostTargets)
}

func (c *Cluster) whyHere(d *VMDetail, o *watch.Order) (why []string) {
	last := slices.IndexFunc(d.Log, func(e audit.Entry) bool { return e.Action == "move" && e.Outcome == audit.Done })
	switch {
	case d.VM.Host == "":
		why = append(why, "It is waiting for a host.")
	case last >= 0 && d.Log[last].Host == d.VM.Host:
		e := d.Log[last]
		why = append(why, fmt.Sprintf("Tonnage moved it here from %s, by %s: %s.", e.From, e.Who, cmp.Or(e.Why, "no reason was given")))
	default:
		why = append(why, "Tonnage has no record of moving it here: it was started here, or something else moved it.")
	}
	switch {
	case d.VM.MovingTo != "":
		return append(why, "It is moving to "+d.VM.MovingTo+" now.")
	case d.VM.Fixed != "":
		return append(why, "It must not move: "+d.VM.Fixed+".")
	case len(d.Planned) > 0:
		step := d.Planned[len(d.Planned)-1]
		return append(why, fmt.Sprintf("The plan moves it to %s: %s.", step.Host, step.Reason))
	case o != nil && o.Plan != nil:
		for _, b := range o.Plan.Blocked {
			if o.Plan.Basis.VMs[b.VM].ID == d.VM.ID {
				return append(why, "It should move, and cannot: "+b.Reason+".")
			}
		}
	}
	if d.Takers == 0 {
		return append(why, "No other host would take it as things stand.")
	} else if o != nil && o.Plan != nil {
		return append(why, "It could move, but the plan for "+o.Plan.Goal+" leaves it here.")
	}
	return why
}
