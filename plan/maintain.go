package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
)

// waveEffort is the share of a drain's usual work that each try at a wave gets, as there are dozens.
const waveEffort = 0.15

// Wave is some hosts that are out of service together, and the moves that empty them.
type Wave struct {
	Hosts []int
	cluster.Plan
}

// Maintenance takes hosts out of service, a wave after another. Each is back before the next wave begins.
type Maintenance struct {
	Waves []Wave
	// Bound is the fewest waves that any way could take for the hosts in Waves.
	Bound int
	// Left says why each of the other hosts is in no wave.
	Left map[int]string
}

// Moves counts those of all waves.
func (m *Maintenance) Moves() (moves int) {
	for _, w := range m.Waves {
		moves += len(w.Moves)
	}
	return moves
}

// Maintain plans the fewest waves that it can find for the hosts with some ids. Rules, spare hosts
// and the quorum hold throughout, and VMs go where they need not move again if they can. Of the
// options it takes the effort and the seed.
func Maintain(ctx context.Context, s *cluster.Snapshot, ids []string, options Options) (Maintenance, error) {
	asked := make([]cluster.Host, len(s.Hosts))
	for i := range asked {
		asked[i].ID = s.Hosts[i].ID
	}
	if err := cmp.Or(s.Validate(), drain(asked, ids)); err != nil {
		return Maintenance{}, fault.Input(err)
	}
	if len(s.Unmatched) > 0 {
		return Maintenance{}, fault.Inputf("%s; its rule could not be kept, so mend or remove the name", s.Unmatched[0])
	}
	r := rolling{options: Options{Goal: Repair, MaxMoves: -1, Effort: cmp.Or(options.Effort, 1) * waveEffort, Seed: options.Seed}, start: s}
	if err := r.options.validate(); err != nil {
		return Maintenance{}, fault.Input(err)
	}
	ledger, left := cluster.NewLedger(s), map[int]string{}
	var hosts []int
	for vm := range s.VMs {
		if host := ledger.Destination(vm); host != cluster.NoHost && asked[host].Maintenance && s.VMs[vm].Fixed != "" {
			left[host] = s.VMs[vm].Title() + " must not move: " + s.VMs[vm].Fixed
		}
	}
	for host := range asked {
		if doubt := s.Hosts[host].Doubt(); asked[host].Maintenance && (doubt != "" || s.Hosts[host].State == cluster.Unknown) {
			left[host] = "it " + cmp.Or(doubt, "cannot be reached")
		} else if asked[host].Maintenance && left[host] == "" {
			hosts = append(hosts, host)
		}
	}
	r.measure(ledger)
	// Hosts that hold little go first, since their VMs are the ones that move twice.
	slices.SortStableFunc(hosts, func(a, b int) int { return ledger.Held(a) - ledger.Held(b) })
	var best Maintenance
	for waves, tries := r.bound(hosts), 0; tries == 0 || tries < 3 && waves < len(best.Waves); waves, tries = waves+1, tries+1 {
		m, err := r.roll(ctx, hosts, waves)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return Maintenance{}, err
		}
		if tries == 0 || cmp.Or(len(m.Left)-len(best.Left), len(m.Waves)-len(best.Waves), m.Moves()-best.Moves()) < 0 {
			best = m
		}
	}
	best.Bound = r.bound(slices.DeleteFunc(hosts, func(host int) bool { return best.Left[host] != "" }))
	for host, why := range left {
		best.Left[host] = why
	}
	return best, nil
}

// rolling is the search for waves.
type rolling struct {
	options Options
	start   *cluster.Snapshot
	// takes holds, for each sum of the feasibility rule, the share of the cluster's slack that
	// each host takes with it. No wave's shares add up to more than 1.
	takes [][]float64
}

func (r *rolling) measure(ledger *cluster.Ledger) {
	s := r.start
	spare := mostSpare(s)
	if slices.ContainsFunc(cluster.Findings(s), func(f cluster.Finding) bool { return f.Kind == cluster.UnsurvivableFailure }) {
		spare = 0 // They are lacking already, and only must not get worse.
	}
	_, need, has := volumes(ledger, len(s.Hosts), len(s.VMs))
	// Apart rules and the quorum need a number of hosts, whatever their size.
	count := s.MinHostsOn
	for rule, apart := range s.Rules {
		if apart.Kind == cluster.Apart && !apart.Prefer && ledger.Broken(rule) == 0 {
			count = max(count, len(apart.VMs))
		}
	}
	need, has = append(need, float64(max(count, min(len(s.VMs), 1)))), append(has, slices.Repeat([]float64{1}, len(s.Hosts)))
	for c, sizes := range has {
		slack, least := -need[c], math.Inf(1)
		for host, size := range sizes {
			if s.Hosts[host].Maintenance {
				sizes[host] = 0
			} else {
				slack, least = slack+size, min(least, size)
			}
		}
		if slack -= float64(spare) * least; need[c] > 0 && slack > 0 {
			for host := range sizes {
				sizes[host] /= slack
			}
			r.takes = append(r.takes, sizes)
		}
	}
}

// bound returns how many waves some hosts take at the least.
func (r *rolling) bound(hosts []int) int {
	waves := min(len(hosts), 1)
	for _, takes := range r.takes {
		var shares []float64
		for _, host := range hosts {
			shares = append(shares, takes[host])
		}
		// From each host on, the larger ones need waves by their sum, and by how many fit in one.
		slices.Sort(shares)
		sum := 0.0
		for i, share := range slices.Backward(shares) {
			sum += min(share, 1)
			waves = max(waves, int(math.Ceil(sum-1e-9)), int(math.Ceil(float64(len(shares)-i)/max(math.Floor(1/share+1e-9), 1))))
		}
	}
	return waves
}

// pick returns the hosts of the next wave, if all are to take some waves: an even part of the slack in every sum.
func (r *rolling) pick(hosts []int, waves int) (wave []int) {
	room := make([]float64, len(r.takes))
	for c, takes := range r.takes {
		largest := 0.0
		for _, host := range hosts {
			room[c], largest = room[c]+takes[host]/float64(max(waves, 1)), max(largest, takes[host])
		}
		room[c] = min(room[c]+largest*0.999, 1) + 1e-9
	}
	for _, host := range hosts {
		fits := true
		for c, takes := range r.takes {
			fits = fits && takes[host] <= room[c]
		}
		if fits || len(wave) == 0 {
			wave = append(wave, host)
			for c, takes := range r.takes {
				room[c] -= takes[host]
			}
		}
	}
	return wave
}

// roll aims at a number of waves, and makes a wave smaller until its hosts can be emptied.
func (r *rolling) roll(ctx context.Context, hosts []int, waves int) (m Maintenance, err error) {
	s, pending := r.start, slices.Clone(hosts)
	m.Left = map[int]string{}
	for len(pending) > 0 && ctx.Err() == nil {
		wave := r.pick(pending, waves-len(m.Waves))
		for {
			steps, after, stuck, why, err := r.empty(ctx, s, wave, pending)
			if err != nil {
				return m, err
			}
			if why == "" {
				wave = r.grow(ctx, s, wave, pending, &steps, &after)
				m.Waves, s = append(m.Waves, Wave{slices.Sorted(slices.Values(wave)), steps}), after
				break
			}
			if len(wave) == 1 {
				m.Left[wave[0]] = why
				break
			}
			// Those that were not emptied wait for a later wave, a few at a time.
			for range 1 + len(wave)/8 {
				i := slices.IndexFunc(wave, func(host int) bool { return slices.Contains(stuck, host) })
				if i < 0 {
					i = len(wave) - 1
				}
				wave = slices.Delete(wave, i, i+1)
			}
		}
		pending = slices.DeleteFunc(pending, func(host int) bool { return slices.Contains(wave, host) })
	}
	return m, nil
}

// grow adds to a wave that had to shrink, as rules may have kept out one host and not another.
func (r *rolling) grow(ctx context.Context, s *cluster.Snapshot, wave, pending []int, steps *cluster.Plan, after **cluster.Snapshot) []int {
	const mostFailures = 3
	failures := 0
	for _, host := range pending {
		larger := append(slices.Clone(wave), host)
		if len(s.Rules) == 0 || failures == mostFailures || slices.Contains(wave, host) || r.bound(larger) > 1 {
			continue
		}
		if more, next, _, why, err := r.empty(ctx, s, larger, pending); err == nil && why == "" {
			wave, *steps, *after = larger, more, next
		} else {
			failures++
		}
	}
	return wave
}

// empty plans one wave. It returns the cluster once its hosts are back, or else why it cannot
// be done and the hosts that are not emptied.
func (r *rolling) empty(ctx context.Context, s *cluster.Snapshot, wave, pending []int) (steps cluster.Plan, after *cluster.Snapshot, stuck []int, why string, err error) {
	c := &Controller{options: r.options, settles: true, pending: make([]bool, len(s.Hosts))}
	for _, host := range pending {
		c.pending[host] = true
	}
	for _, host := range wave {
		c.options.Drain = append(c.options.Drain, s.Hosts[host].ID)
	}
	result, err := c.Round(ctx, s)
	if err == nil {
		after, err = cluster.Apply(result.Basis, result.Plan)
	}
	if err != nil {
		return steps, nil, nil, "", err
	}
	for _, b := range result.Blocked {
		if host := after.VMs[b.VM].Host; slices.Contains(wave, host) {
			stuck, why = append(stuck, host), cmp.Or(why, s.VMs[b.VM].Title()+" is blocked: "+b.Reason)
		}
	}
	for i := range after.Hosts {
		after.Hosts[i].KeepOn = s.Hosts[i].KeepOn
	}
	if why = cmp.Or(why, costOfAbsence(r.start, after, wave)); why != "" {
		return steps, nil, stuck, why, nil
	}
	for _, host := range wave {
		after.Hosts[host].Maintenance = s.Hosts[host].Maintenance
	}
	result.Blocked = nil
	return result.Plan, after, nil, "", nil
}

// costOfAbsence says what a cluster would lack with some empty hosts down, that it did not lack before.
func costOfAbsence(before, after *cluster.Snapshot, down []int) string {
	out := *after
	out.Hosts = slices.Clone(after.Hosts)
	on := 0
	for host := range out.Hosts {
		if slices.Contains(down, host) {
			out.Hosts[host].State = cluster.Off
		} else if out.Hosts[host].State.Awake() {
			on++
		}
	}
	if on < out.MinHostsOn {
		return fmt.Sprintf("%d hosts must stay on, and %d would be left", out.MinHostsOn, on)
	}
	failures := func(s *cluster.Snapshot) []cluster.Finding {
		return slices.DeleteFunc(cluster.Findings(s), func(f cluster.Finding) bool { return f.Kind != cluster.UnsurvivableFailure })
	}
	if now := failures(&out); len(now) > 0 && len(now) > len(failures(before)) {
		return "while it is down, " + now[0].Text
	}
	return ""
}
