package place

import (
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

func TestPromisesAgainstBruteForce(t *testing.T) {
	for seed := range uint64(150) {
		p := generate(seed, 14, 2+int(seed%2))
		const promised = 6
		for i := range promised {
			p.Requests[i].Promised = true
		}
		most, _ := bruteForce(&Problem{Hosts: p.Hosts, Requests: p.Requests[:promised]})
		kept := 0
		for _, h := range solve(t, p, "best", 0.03).Hosts[:promised] {
			if h != cluster.NoHost {
				kept++
			}
		}
		if kept != most {
			t.Errorf("seed %d: keeps %d promises of a possible %d", seed, kept, most)
		}
	}
}

// The bound is taken for every set of requests that can be placed, beside hosts that
// are alike, out of service or ruled out.
func TestBoundHoldsForEverySet(t *testing.T) {
	for seed := range uint64(100) {
		p := generate(seed, 6, 3)
		if seed%3 == 0 {
			p.Hosts[1].Size = p.Hosts[0].Size
		}
		p.Hosts[2].Maintenance = seed%4 == 0
		if seed%2 == 0 {
			p.Requests[0].Promised, p.Requests[0].Host = true, "h1"
			p.Allowed = func(request, host int) bool { return (request+host)%5 != 0 }
		}
		hosts := make([]int, len(p.Requests))
		for code := range 1 << (2 * len(hosts)) {
			for i := range hosts {
				hosts[i] = code>>(2*i)&3 - 1
			}
			if p.check(&Answer{Hosts: hosts}) != nil {
				continue
			}
			if c := rate(p, Answer{Hosts: hosts}); c.bound > c.peak*(1+rounding) {
				t.Fatalf("seed %d: %v has a peak of %g, below the bound %g", seed, hosts, c.peak, c.bound)
			}
		}
	}
}

func TestReasonsNameTheCause(t *testing.T) {
	for want, change := range map[string]func(*Problem){
		"larger than any host":        func(p *Problem) { p.Requests[0].Size = size(11, 1) },
		"out of service or ruled out": func(p *Problem) { p.Allowed = func(request, _ int) bool { return request > 0 } },
		"a broken promise": func(p *Problem) {
			p.Requests[0].Size, p.Requests[0].Promised = size(11, 1), true
		},
	} {
		p := threeOnTwo()
		change(p)
		if got := solve(t, p, "lpt", 1).Unplaced[0].Reason(time.Duration.String); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
