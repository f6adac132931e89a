package place

import (
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// Metrics measures a placement. Requests that are not placed add nothing to a host.
type Metrics struct {
	// Imbalance is the variance over all hosts of mean memory utilisation plus that
	// of CPU, from the first start to the last finish.
	Imbalance float64 `json:"imbalance"`
	// Makespan is the largest sum of durations on a host.
	Makespan float64 `json:"makespan"`
	// CapacityMakespan is the largest load on a host: its sum of GiB x duration.
	CapacityMakespan float64 `json:"capacity_makespan"`
	// Bound is a capacity makespan that no placement of the same requests gets below.
	Bound float64 `json:"bound"`
	// SatisfactionMakespan is the largest sum of ISAPS's preferences on a host.
	SatisfactionMakespan float64 `json:"satisfaction_makespan"`
	// Threshold is the mean preference of all requests.
	Threshold float64 `json:"satisfaction_threshold"`
	// Satisfied is the share of users whose mean preference reaches the threshold,
	// with 0 for an unplaced request. A request with no user counts as a user.
	Satisfied float64 `json:"satisfied_share"`
	// Usability is the chance that no request meets a failure of its host.
	Usability float64 `json:"usability"`
	HostsUsed int     `json:"hosts_used"`
}

// Gap returns how far the capacity makespan is above the bound, as a share of the bound.
func (m Metrics) Gap() float64 {
	if m.CapacityMakespan <= m.Bound {
		return 0
	}
	return m.CapacityMakespan/m.Bound - 1
}

func (p *Problem) measure(hosts []int) Metrics {
	loads, preferences := p.loads(), p.preferences()
	times, load, satisfaction := make([]float64, len(p.Hosts)), make([]float64, len(p.Hosts)), make([]float64, len(p.Hosts))
	m, exposure := Metrics{Imbalance: newUsage(p, hosts).imbalance()}, 0.0
	for i, h := range hosts {
		m.Threshold += preferences[i] / float64(len(hosts))
		if h == cluster.NoHost {
			preferences[i] = 0
			continue
		}
		if times[h] == 0 {
			m.HostsUsed++
		}
		times[h] += p.duration(i)
		load[h] += loads[i]
		satisfaction[h] += preferences[i]
		exposure += float64(p.Hosts[h].FailureRate * p.duration(i))
	}
	m.Makespan, m.CapacityMakespan, m.SatisfactionMakespan = slices.Max(times), slices.Max(load), slices.Max(satisfaction)
	m.Usability, m.Satisfied, m.Bound = math.Exp(-exposure), p.satisfied(preferences, m.Threshold), p.bound(hosts)
	if math.Abs(m.Bound-m.CapacityMakespan) <= rounding*m.Bound {
		m.Bound = m.CapacityMakespan
	}
	return m
}

// rounding is the relative error allowed to sums taken in another order.
const rounding = 1e-10

func (p *Problem) satisfied(preferences []float64, threshold float64) float64 {
	var margins []float64
	users := map[string]int{}
	for i, preference := range preferences {
		name := p.Requests[i].User
		if _, known := users[name]; !known || name == "" {
			users[name], margins = len(margins), append(margins, 0)
		}
		margins[users[name]] += preference - float64(threshold*(1-rounding))
	}
	all := len(margins)
	return share(int64(len(slices.DeleteFunc(margins, func(m float64) bool { return m < 0 }))), int64(all))
}

// pair holds an amount of CPU and one of memory.
type pair [2]float64

// usage is the mean utilisation of each host, with the sums that give its variance.
type usage struct {
	demand  []pair // by request: size x its share of the whole span
	inverse []pair // by host: 1 / size
	used    []pair // by host
	total   pair
}

func newUsage(p *Problem, hosts []int) *usage {
	u := &usage{demand: make([]pair, len(hosts)), inverse: make([]pair, len(p.Hosts)), used: make([]pair, len(p.Hosts))}
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for i := range p.Requests {
		first, last = min(first, int64(p.Requests[i].Start)), max(last, int64(p.Requests[i].Finish))
	}
	for r := range u.total {
		for h := range p.Hosts {
			u.inverse[h][r] = share(1, p.Hosts[h].Size[r])
		}
		for i, h := range hosts {
			u.demand[i][r] = float64(p.Requests[i].Size[r]) * share(int64(p.Requests[i].Duration()), last-first)
			if h != cluster.NoHost {
				u.add(h, r, u.demand[i][r])
			}
		}
	}
	return u
}

func (u *usage) add(host, resource int, demand float64) {
	change := float64(demand * u.inverse[host][resource])
	u.used[host][resource] += change
	u.total[resource] += change
}

func (u *usage) imbalance() float64 {
	sum, n := 0.0, float64(len(u.used))
	for _, used := range u.used {
		for r := range used {
			sum += square(used[r] - u.total[r]/n)
		}
	}
	return sum / n
}

// change returns what shifting some demand between hosts would add to the imbalance.
func (u *usage) change(from, to int, demand pair) float64 {
	sum, n := 0.0, float64(len(u.used))
	for r, d := range demand {
		out, in, mean := float64(d*u.inverse[from][r]), float64(d*u.inverse[to][r]), u.total[r]/n
		a, b := u.used[from][r]-mean, u.used[to][r]-mean
		sum += square(a-out) - square(a) + square(b+in) - square(b) - square(in-out)/n
	}
	return sum / n
}

// square rounds its product, so that no processor fuses it into a sum and gets other digits.
func square(x float64) float64 { return float64(x * x) }
