package app

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

// recentEntries is how much of the audit log the page of a host or a VM shows.
const recentEntries = 12

// onShow returns the order that the plan's page is about.
func onShow(b watch.Board) *watch.Order { return cmp.Or(b.Running, b.Approved, b.Proposed) }

// Log returns a page of the audit log, newest first.
func (c *Console) Log(ctx context.Context, f audit.Filter, before int64, count int) (audit.Page, error) {
	return audit.Latest(ctx, string(c.Folder), f, before, count)
}

// Host tells of one host, with a page of its VMs.
func (c *Console) Host(ctx context.Context, id string, q inspect.Query) (d inspect.HostDetail, err error) {
	now, err := c.Cluster()
	if err == nil {
		d, err = now.HostDetail(id, q, onShow(c.Board()))
	}
	if err != nil {
		return d, err
	}
	log, err := c.Log(ctx, audit.Filter{Host: id}, 0, recentEntries)
	d.Log = log.Entries
	return d, err
}

// VM tells of one VM: why it is where it is, and where it could go.
func (c *Console) VM(ctx context.Context, id string) (d inspect.VMDetail, err error) {
	now, err := c.Cluster()
	if err != nil {
		return d, err
	}
	log, err := c.Log(ctx, audit.Filter{VM: id}, 0, recentEntries)
	if err != nil {
		return d, err
	}
	return now.VMDetail(id, log.Entries, onShow(c.Board()))
}

// Plans is the orders of a console. Any may be nil.
type Plans struct {
	// Proposed waits for approval. Approved waits for a window or the end of a pause, unless it is also Running.
	Proposed *inspect.Order `json:"proposed"`
	Approved *inspect.Order `json:"approved"`
	Running  *inspect.Order `json:"running"`
	// Last is the latest that a person approved and that has ended.
	Last *inspect.Order `json:"last"`
}

type effect struct {
	of *snapshot.Plan
	// steps counts those that it is the effect of.
	steps int
	*inspect.Comparison
}

// Plans returns the orders, with what the one on show would change: all of a proposal, and of any other what is approved.
func (c *Console) Plans() Plans {
	b := c.Board()
	p := Plans{inspect.NewOrder(b.Proposed), inspect.NewOrder(b.Approved), inspect.NewOrder(b.Running), inspect.NewOrder(b.Last)}
	if o := onShow(b); o != nil && o.Plan != nil && len(o.Steps) > 0 {
		shown := cmp.Or(p.Running, p.Approved, p.Proposed)
		steps, part := len(o.Steps), func() (*snapshot.Plan, error) { return o.Plan, nil }
		if o != b.Proposed {
			steps, part = shown.Approved, o.ApprovedPart
		}
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if c.effect.of != o.Plan || c.effect.steps != steps {
			c.effect = effect{of: o.Plan, steps: steps}
			if chosen, err := part(); err == nil {
				c.effect.Comparison = inspect.Effect(chosen)
			}
		}
		shown.Effect = c.effect.Comparison
	}
	return p
}

// ProposeDrain puts the drain of some hosts in place of the controller's plan. For none, the controller plans afresh.
func (c *Console) ProposeDrain(ctx context.Context, who, why string, hosts []string) error {
	if len(hosts) == 0 {
		return c.Propose(who, why, nil)
	}
	now, err := c.Cluster()
	if err != nil {
		return err
	}
	o, err := search(ctx, c, func(ctx context.Context) (*watch.Order, error) { return planDrain(ctx, now.Snapshot, hosts) })
	if err != nil {
		return err
	}
	if len(o.Plan.Drain) == 0 {
		return fault.Inputf("name the hosts to drain")
	}
	return c.Propose(who, why, o)
}

// Release lets a host that tonnage has drained or cordoned take VMs again.
func (c *Console) Release(who, why, host string) error {
	memory, err := c.memory()
	if _, ours := memory.Cordoned[host]; err == nil && !ours {
		return fault.Inputf("tonnage has not cordoned %.200s; if that takes no VMs, the cluster or the site file says so", host)
	}
	return cmp.Or(err, c.Uncordon(who, why, host))
}

// Savings is an estimate from the hosts' power curves.
type Savings struct {
	// Known says that some host has a curve.
	Known  bool           `json:"known"`
	Total  state.Period   `json:"total"`
	Hourly []state.Period `json:"hourly"`
	// Asleep counts the hosts that are off now, and Sleepers those that may be.
	Asleep   int `json:"asleep"`
	Sleepers int `json:"may_sleep"`
}

// Savings returns the energy and money that the cluster has used and saved while it was watched.
func (c *Console) Savings() (Savings, error) {
	b := c.Board()
	if b.Sight == nil {
		return Savings{}, ErrNotReady
	}
	s := Savings{Total: b.Energy.Total, Hourly: append([]state.Period{}, b.Energy.Hourly...)}
	for i := range b.Sight.Hosts {
		h := &b.Sight.Hosts[i]
		if s.Known = s.Known || h.Power.Watts(1) > 0; h.State == cluster.Off {
			s.Asleep++
		}
		if !h.KeepOn {
			s.Sleepers++
		}
	}
	return s, nil
}

// HostProgress is how far one host's maintenance has come.
type HostProgress struct {
	Host  string      `json:"host"`
	Phase state.Phase `json:"phase"`
	// Wave is 0 for a host that is in none yet.
	Wave int `json:"wave"`
}

func progressOf(m state.Maintenance) []HostProgress {
	all := []HostProgress{}
	for _, host := range slices.Sorted(maps.Keys(m.Hosts)) {
		all = append(all, HostProgress{host, m.Hosts[host], m.Wave[host]})
	}
	slices.SortStableFunc(all, func(a, b HostProgress) int { return cmp.Compare(uint(a.Wave-1), uint(b.Wave-1)) })
	return all
}

// Waves is rolling maintenance: the one that has begun, whoever runs it, and a plan for another.
type Waves struct {
	Progress []HostProgress `json:"progress"`
	// Order is the maintenance that this console has in hand, or else its last.
	Order *inspect.Order `json:"order"`
	// CanStart says that this console can carry one out.
	CanStart bool `json:"can_start"`
	// Plan is for the hosts that are named or, on a small cluster where none has begun, for all.
	Plan *report.Maintenance `json:"plan"`
}

type waves struct {
	hosts string
	made  time.Time
	plan  *report.Maintenance
}

// Waves also plans the maintenance of some hosts, if any are named.
func (c *Console) Waves(ctx context.Context, names []string) (Waves, error) {
	memory, err := c.memory()
	b, w := c.Board(), Waves{Progress: progressOf(memory.Maintenance), CanStart: c.Acts && c.Maintain != nil}
	for _, o := range []*watch.Order{b.Last, b.Approved} {
		if o != nil && o.Plan == nil {
			w.Order = inspect.NewOrder(o)
		}
	}
	const quickHosts = 100 // Their waves are found in a fraction of a second.
	if len(names) == 0 && len(w.Progress) == 0 && b.Sight != nil && len(b.Sight.Hosts) <= quickHosts {
		names = []string{"all"}
	}
	if err != nil || len(names) == 0 {
		return w, err
	} else if b.Sight == nil {
		return w, ErrNotReady
	}
	w.Plan, err = search(ctx, c, func(ctx context.Context) (*report.Maintenance, error) {
		// A page that is left open asks again and again.
		const keptFor = time.Minute
		if key := strings.Join(names, "\n"); c.waves.hosts != key || time.Since(c.waves.made) > keptFor {
			hosts, err := selectHosts(b.Sight.Snapshot, names)
			if err != nil {
				return nil, err
			}
			s := b.Sight.ToDrain(hosts)
			m, err := plan.Maintain(ctx, s, hosts, plan.DefaultOptions())
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return nil, err
			}
			c.waves = waves{key, time.Now(), report.NewMaintenance(s, m)}
		}
		return c.waves.plan, nil
	})
	return w, err
}

// StartWaves approves the rolling maintenance of the hosts that are named.
func (c *Console) StartWaves(who, why string, names []string, resume bool) error {
	now, err := c.Cluster()
	if err != nil {
		return err
	}
	hosts, err := selectHosts(now.Snapshot, names)
	if err != nil {
		return err
	} else if len(hosts) == 0 {
		return fault.Inputf("name the hosts, or write all")
	}
	return c.StartMaintenance(who, why, hosts, resume)
}

// selectHosts returns the ids of the hosts that some names choose: an id, a label such as rack=r1, or "all".
// A name may be a list with commas.
func selectHosts(s *cluster.Snapshot, names []string) (ids []string, err error) {
	chosen := make([]bool, len(s.Hosts))
	for _, name := range splitNames(s, names) {
		own := slices.IndexFunc(s.Hosts, func(h cluster.Host) bool { return h.ID == name })
		label, value, isLabel := strings.Cut(name, "=")
		found := false
		for i := range s.Hosts {
			if i == own || own < 0 && (strings.EqualFold(name, "all") || isLabel && value != "" && s.Hosts[i].Labels[label] == value) {
				chosen[i], found = true, true
			}
		}
		if !found {
			return nil, fault.Inputf("no host has the id or the label %.200q", name)
		}
	}
	for i := range s.Hosts {
		if chosen[i] {
			ids = append(ids, s.Hosts[i].ID)
		}
	}
	return ids, nil
}

// splitNames splits lists at their commas, but for those within a host's id.
func splitNames(s *cluster.Snapshot, lists []string) (names []string) {
	withComma := slices.DeleteFunc(slices.Clone(s.Hosts), func(h cluster.Host) bool { return !strings.Contains(h.ID, ",") })
	for _, list := range lists {
		for more := true; more; {
			list = strings.TrimSpace(list)
			name, _, _ := strings.Cut(list, ",")
			for _, h := range withComma {
				if rest, leads := strings.CutPrefix(list, h.ID); leads && len(h.ID) > len(name) && (rest == "" || strings.TrimSpace(rest)[0] == ',') {
					name = h.ID
				}
			}
			if _, list, more = strings.Cut(list[len(name):], ","); name != "" {
				names = append(names, strings.TrimSpace(name))
			}
		}
	}
	return names
}
