package admit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
)

// maxFleet is the largest fleet that [Sizes] may be asked about.
const maxFleet = 100_000

// Size is what a fleet of one size earns.
type Size struct {
	Machines int
	// Accepted counts the requests that earn the Weight.
	Accepted int
	// Bound is a weight that no answer with this many machines exceeds.
	Weight, Bound float64
	// BreaksPromises says that no way was found to keep the promises with so few
	// machines. The figures are then zero.
	BreaksPromises bool
}

// Sizes runs the policy on each fleet size from one number to another, inclusive.
// A fleet of n is the problem's first n hosts in service, with the list repeated if it is too short.
// The weight never falls as machines are added. The time in options is for the whole
// run. If ctx is cancelled, it returns the sizes reached so far with ctx's error.
func Sizes(ctx context.Context, p *Problem, policy Policy, from, to int, options Options) ([]Size, error) {
	if from < 1 || to < from || to > maxFleet {
		return nil, fault.Inputf("fleet sizes must rise from 1 or more to at most %d, not from %d to %d", maxFleet, from, to)
	}
	p, err := p.forFleet(options)
	if err != nil {
		return nil, err
	}
	hosts, deadline := p.fleetOf(to), time.Now().Add(options.Time)
	sizes := make([]Size, 0, to-from+1)
	last := Size{BreaksPromises: true}
	for n := from; n <= to && ctx.Err() == nil; n++ {
		share := Options{Effort: options.Effort}
		if options.Time > 0 {
			share.Time = max(1, time.Until(deadline)/time.Duration(to-n+1))
		}
		if last.BreaksPromises || last.Accepted < len(p.Requests) {
			if last, err = (&Problem{Hosts: hosts[:n], Requests: p.Requests, Overcommit: p.Overcommit}).sizeAfter(ctx, last, policy, share); err != nil {
				return nil, fmt.Errorf("with a fleet of %d: %w", n, err)
			}
		}
		last.Machines = n
		sizes = append(sizes, last)
		if options.Progress != nil {
			options.Progress(float64(len(sizes)) / float64(cap(sizes)))
		}
	}
	// What bounds a larger fleet bounds a smaller one.
	for i := len(sizes) - 2; i >= 0; i-- {
		sizes[i].Bound = max(sizes[i].Weight, min(sizes[i].Bound, sizes[i+1].Bound))
	}
	return sizes, ctx.Err()
}

// sizeAfter solves p, keeping the answer of the next smaller fleet if that is better.
func (p *Problem) sizeAfter(ctx context.Context, smaller Size, policy Policy, options Options) (Size, error) {
	if !p.keepsPromises() {
		smaller.Bound = 0
		for i := 0; i < len(p.Requests) && !smaller.BreaksPromises; i++ {
			smaller.Bound += p.Requests[i].Weight
		}
		return smaller, nil
	}
	result, err := Solve(ctx, p, policy, options)
	if result.Weight < smaller.Weight {
		smaller.Bound = max(result.Bound, smaller.Weight)
		return smaller, err
	}
	return Size{Accepted: len(p.Requests) - len(result.Refusals), Weight: result.Weight, Bound: result.Bound}, err
}

// keepsPromises reports whether the promises have their hosts and can be placed.
func (p *Problem) keepsPromises() bool {
	if p.Validate() != nil {
		return false
	}
	_, err := p.promisedSlots()
	return err == nil
}

// forFleet validates the problem, and returns it with only the hosts in service.
func (p *Problem) forFleet(options Options) (*Problem, error) {
	serving, _ := p.inService()
	if len(serving.Hosts) == 0 {
		return nil, fault.Inputf("a fleet needs at least one host in service to copy")
	}
	if err := cmp.Or(options.Validate(), p.Validate()); err != nil {
		return nil, err
	}
	return serving, p.checkPromisedHosts()
}

// fleetOf returns the first n hosts, repeating the list under new ids as needed.
func (p *Problem) fleetOf(n int) []cluster.Host {
	hosts, taken := slices.Clone(p.Hosts[:min(n, len(p.Hosts))]), booking.HostsByID(p.Hosts)
	for i := len(hosts); i < n; i++ {
		host := p.Hosts[i%len(p.Hosts)]
		host.ID = fmt.Sprintf("%s-%d", host.ID, i/len(p.Hosts)+1)
		for _, clash := taken[host.ID]; clash; _, clash = taken[host.ID] {
			host.ID += "x"
		}
		hosts, taken[host.ID] = append(hosts, host), i
	}
	return hosts
}

// Fleet is the fewest machines found that take every request that fits one.
type Fleet struct {
	// Hosts are the machines, chosen as for [Sizes].
	Hosts []cluster.Host
	// Bound is a number of such machines below which the requests cannot all be taken.
	Bound int
	// Slots has one entry for each request, and refers to Hosts.
	Slots []cluster.Slot
	// TooLarge holds the indices of the requests that fit no machine. They get no slot.
	TooLarge []int
}

// Fewest looks for the smallest fleet that takes everything, whatever the weights.
// If ctx is cancelled, it returns the best fleet so far, or ctx's error if it has none.
func Fewest(ctx context.Context, p *Problem, options Options) (Fleet, error) {
	p, err := p.forFleet(options)
	if err != nil {
		return Fleet{}, err
	}
	limit := newPackLimit(ctx, options)
	fleet := Fleet{Slots: booking.RefuseAll(len(p.Requests))}
	fitting, empty := &Problem{Hosts: p.Hosts, Overcommit: p.Overcommit}, p.calendars(nil)
	var indices []int
	for i := range p.Requests {
		r := &p.Requests[i]
		switch {
		case empty.Suit(r):
			fitting.Requests, indices = append(fitting.Requests, *r), append(indices, i)
		case r.Promised:
			return Fleet{}, fault.Inputf("%q was promised, and no host may take it: %s", r.ID, empty.Obstacles(r))
		default:
			fleet.TooLarge = append(fleet.TooLarge, i)
		}
	}
	fleet.Bound = fitting.leastMachines()
	slots, err := fitting.packAll(limit, fleet.Bound)
	if err != nil {
		return Fleet{}, err
	}
	for k, i := range indices {
		fleet.Slots[i] = slots[k]
	}
	fleet.Hosts = p.fleetOf(machinesUsed(slots))
	if _, err := (&Problem{Hosts: fleet.Hosts, Requests: p.Requests, Overcommit: p.Overcommit}).checkSlots(fleet.Slots); err != nil {
		return Fleet{}, fmt.Errorf("the fleet fails the check: %w", err)
	}
	return fleet, nil
}

func machinesUsed(slots []cluster.Slot) int {
	n := 0
	for _, slot := range slots {
		n = max(n, slot.Host+1)
	}
	return n
}
