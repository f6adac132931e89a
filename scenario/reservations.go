package scenario

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"time"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

const maxBookedSamples = 50_000_000

type reservations struct {
	Path     string      `yaml:"path,shorthand"`
	Generate *requestMix `yaml:"generate"`
	Policy   string      `yaml:"policy" default:"best"`
	Effort   float64     `yaml:"effort" default:"1"`
	Use      bookedUse   `yaml:"use" default:"100%"`
	Start    *date       `yaml:"start"`
}

type requestMix struct {
	arrivals
	Price float64 `yaml:"price" default:"1"`
}

// bookedUse is the share of its CPU that a booked VM uses.
type bookedUse struct {
	Mean   yamlfile.Share    `yaml:"mean,shorthand" default:"100%"`
	Swing  yamlfile.Share    `yaml:"swing"`
	Noise  yamlfile.Share    `yaml:"noise"`
	Bursts float64           `yaml:"bursts"`
	Step   yamlfile.Duration `yaml:"step" default:"5m"`
}

func (u *bookedUse) steady() bool { return u.Swing == 0 && u.Noise == 0 && u.Bursts == 0 }

func (u *bookedUse) series(seed uint64, request int, from, until time.Duration) (workload.Series, error) {
	if u.steady() {
		return workload.Series{Times: []time.Duration{from}, End: until, CPU: workload.Samples{Values: []float64{float64(u.Mean)}}}, nil
	}
	pattern := workload.DayNight{Step: time.Duration(u.Step), Mean: float64(u.Mean), Swing: float64(u.Swing), Noise: float64(u.Noise), Bursts: u.Bursts}
	return pattern.Between(seed, request, from, until)
}

func (l *loader) checkReservations() {
	r := l.file.Reservations
	if r == nil {
		return
	}
	r.Path = l.locate("reservations", r.Path, r.Generate != nil)
	l.require(r.Effort > 0 && r.Effort <= 1e6, "reservations.effort", "it must be above 0 and at most a million")
	l.require(r.Use.Step > 0, "reservations.use.step", aboveZero)
	checkPolicy(l, "reservations.policy", &r.Policy, admit.Policies(), admit.New)
}

// addReservations admits once, on empty hosts, and gives each accepted request a VM.
func (l *loader) addReservations(ctx context.Context, config *sim.Config) error {
	from := l.file.Reservations
	if from == nil {
		return nil
	}
	problem := admit.Problem{Hosts: usable(config.Hosts), Requests: l.work.requests}
	if l.checkRequests(problem.Requests); l.doc.Err() != nil {
		return nil
	}
	// A fleet that cannot be simulated is refused when it is run.
	if empty, err := sim.New(sim.Config{Hosts: problem.Hosts, Sites: config.Sites, Tariff: config.Tariff, Seed: config.Seed}); err == nil {
		problem.Grid = empty.Grid()
	}
	policy, err := admit.New(from.Policy, config.Seed)
	if err != nil {
		return err
	}
	result, err := admit.Solve(ctx, &problem, policy, admit.Options{Effort: from.Effort})
	if ctx.Err() != nil {
		return ctx.Err() // A search cut short is not the scenario's.
	}
	if err != nil {
		l.doc.Errorf("reservations", "%w", err)
		return nil
	}
	l.addBookedVMs(config, &problem, result.Slots)
	return nil
}

func (l *loader) addBookedVMs(config *sim.Config, p *admit.Problem, slots []cluster.Slot) {
	slowest, first, became := cluster.SlowestCore(p.Hosts), len(config.VMs), slices.Repeat([]int{-1}, len(slots))
	for i, slot := range slots {
		if slot.Host == cluster.NoHost {
			config.Refused++
			continue
		}
		r := &p.Requests[i]
		usage, err := l.file.Reservations.Use.series(config.Seed, i, slot.Start, slot.Start+r.Duration())
		if err != nil {
			l.doc.Errorf("reservations.use", "%w", err)
			return
		}
		vm := sim.VM{ID: bookedID(r), Size: r.Size, Needs: r.Needs, Labels: r.Labels, Speed: slowest, Usage: &usage, Reserved: true, Revenue: r.Weight}
		if l.file.Placement == "" && l.varied != Placement || r.Host != "" {
			vm.Host = p.Hosts[slot.Host].ID
		}
		if l.standIns != nil {
			vm.Fixed = l.standIns[i].Fixed
		}
		became[i], config.VMs = len(config.VMs), append(config.VMs, vm)
	}
	config.Rules = withBookedVMs(config.Rules, first, became)
}

func bookedID(r *workload.Request) string { return "booking-" + r.ID }

func usable(hosts []cluster.Host) []cluster.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h cluster.Host) bool { return !h.Usable() })
}

func (l *loader) requests(hosts []cluster.Host) ([]workload.Request, error) {
	from := l.file.Reservations
	if from == nil {
		return nil, nil
	}
	if hosts = usable(hosts); len(hosts) == 0 {
		l.doc.Errorf("reservations", "every host is in maintenance")
		return nil, nil
	}
	if from.Generate != nil {
		l.require(from.Start == nil, "reservations.start", "it needs a file with dates")
		requests, err := from.Generate.model().Requests(l.options.Seed, from.Generate.Price)
		l.require(err == nil, "reservations.generate", "%w", err)
		return requests, nil
	}
	file, warnings, err := trace.Requests(from.Path, trace.RequestOptions{Per: time.Hour})
	if err != nil {
		return nil, err
	}
	l.note(warnings)
	l.require(file.Clock.Unit != time.Nanosecond, "reservations", "its times are too large to be seconds: give their columns a unit, as in \"start (ms)\"")
	l.require(file.Priced == 0 || file.Priced == len(file.Requests), "reservations",
		"%d of its %d requests have no weight, and cannot be set against those that have: give all of them one, or none", file.Priced, len(file.Requests))
	whole := hosts[0].Capacity()
	l.require(!file.Shares || !slices.ContainsFunc(hosts, func(h cluster.Host) bool { return h.Capacity() != whole }),
		"reservations", "its sizes are shares of one machine, but the hosts differ: give it the columns cpu and memory")
	first := slices.MinFunc(file.Requests, func(a, b workload.Request) int { return cmp.Compare(a.Start, b.Start) })
	l.require(first.Start >= 0, "reservations", "its earliest time is before the start of the run")
	l.timed = append(l.timed, timed{"reservations", dateOf(first.Start, file.Clock.Zone != nil), from.Start, func(by time.Duration) {
		for i := range file.Requests {
			r := &file.Requests[i]
			r.Start, r.Finish = r.Start+by-first.Start, r.Finish+by-first.Start
		}
	}})
	for i := range file.Requests {
		r := &file.Requests[i]
		if share := r.Size[cluster.CPU]; file.Shares {
			r.Size = cluster.Resources{cluster.CPU: partOf(whole[cluster.CPU], share), cluster.Memory: partOf(whole[cluster.Memory], share)}
		}
	}
	return file.Requests, nil
}

// partOf rounds down, so shares that add up to a machine fit one. A share above the
// whole gives a size that fits none.
func partOf(whole, share int64) int64 {
	if share > trace.WholeMachine {
		return whole + 1
	}
	high, low := bits.Mul64(uint64(whole), uint64(share))
	part, _ := bits.Div64(high, low, uint64(trace.WholeMachine))
	return int64(part)
}

func (l *loader) checkRequests(requests []workload.Request) {
	use, samples := &l.file.Reservations.Use, 0.0
	for i := range requests {
		r := &requests[i]
		if r.Size[cluster.CPU] == 0 || r.Finish+r.MaxDelay > horizon {
			l.doc.Errorf("reservations", "request %.60q needs some CPU, and must end within 99 years of time 0", r.ID)
			return
		}
		samples += float64(r.Duration() / time.Duration(use.Step))
	}
	l.require(use.steady() || samples <= maxBookedSamples, "reservations.use.step", "the requests pass the limit of %d samples: use a longer step", maxBookedSamples)
}
