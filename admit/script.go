package admit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/plugin/script"
	"github.com/tonnage/tonnage/workload"
)

// scripted asks a user's admit(request, hosts) about each request, in the order of booking.
// Each problem gets a fresh copy of the file, as a policy may serve several at once.
type scripted struct {
	spec string
	seed uint64
}

func newScripted(spec string, seed uint64) (Policy, error) {
	s := scripted{spec, seed}
	if _, err := s.open(nil); err != nil {
		return nil, err
	}
	return s, nil
}

// scriptedDesk is one run of the user's policy.
type scriptedDesk struct {
	*script.Program
	requests, hosts *script.Kind
	lines           booking.Calendars
	request         *workload.Request
	// starts holds when the request would start on each host.
	starts []time.Duration
}

func (s scripted) open(p *Problem) (d *scriptedDesk, err error) {
	d = new(scriptedDesk)
	d.requests = script.Requests("request", func() *workload.Request { return d.request }, script.Fields{
		"now":       func(int) script.Value { return script.Seconds(d.request.Booked()) },
		"max_delay": func(int) script.Value { return script.Seconds(d.request.MaxDelay) },
	})
	host := func(h int) *cluster.Host { return &p.Hosts[h] }
	d.hosts = script.Hosts(host, script.Fields{
		"delay": func(h int) script.Value { return script.Seconds(d.starts[h] - d.request.Start) },
	}).Roomy(host, func(h int) cluster.Room { return d.lines[h].Room(d.starts[h], d.starts[h]+d.request.Duration()) })
	d.hosts.Supplied(func() cluster.Grid { return p.Grid }, func(h int) int { return h })
	d.Program, err = script.Load(s.spec, s.seed, script.Interface{
		Decider: "admit", Function: "admit", Parameters: []string{"request", "hosts"}, Kinds: []*script.Kind{d.requests, d.hosts},
	})
	return d, err
}

func (s scripted) Admit(ctx context.Context, p *Problem, _ Options) (Answer, error) {
	if err := p.checkPromisedHosts(); err != nil {
		return Answer{}, err
	}
	slots, err := p.promisedSlots()
	if err != nil {
		return Answer{}, err
	}
	d, err := s.open(p)
	if err != nil {
		return Answer{}, err
	}
	defer d.Close()
	if err := d.Start(); err != nil {
		return Answer{}, err
	}
	d.lines, d.starts = p.calendars(slots), make([]time.Duration, len(p.Hosts))
	for _, i := range booking.Order(len(slots), func(a, b int) int { return cmp.Compare(p.Requests[a].Booked(), p.Requests[b].Booked()) }) {
		if r := &p.Requests[i]; !r.Promised && ctx.Err() == nil {
			if slots[i], err = d.decide(r); err != nil {
				return Answer{}, err
			}
		}
	}
	return Answer{Slots: slots}, nil
}

func (d *scriptedDesk) decide(r *workload.Request) (cluster.Slot, error) {
	refused := cluster.Slot{Host: cluster.NoHost}
	var fitting []int
	for h, line := range d.lines {
		d.starts[h] = r.Start
		if start, ok := line.Earliest(r, r.Start, r.Start+r.MaxDelay); ok {
			fitting, d.starts[h] = append(fitting, h), start
		}
	}
	if len(fitting) == 0 {
		return refused, nil
	}
	d.request = r
	d.requests.Reset(1)
	d.hosts.Reset(len(d.lines))
	host, err := d.Choose(d.hosts, func(h int) bool { return slices.Contains(fitting, h) }, d.requests.At(0), d.hosts.List(fitting))
	if host < 0 {
		return refused, err
	}
	return d.lines.Book(r, host, d.starts[host]), nil
}
