package place

import (
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Unplaced says why one request has no host.
type Unplaced struct {
	// Request is an index into the problem's requests.
	Request int
	before  string
	at      time.Duration
	timed   bool
}

// Reason words the cause for a person, with any time written by format.
func (u Unplaced) Reason(format func(time.Duration) string) string {
	if u.timed {
		return u.before + format(u.at)
	}
	return u.before
}

func (c *calendar) explain(request int) Unplaced {
	r, u := &c.Requests[request], Unplaced{Request: request}
	switch permitted, roomy := c.firstPermitted(request), firstFrom(c.Problem, c, request, 0); {
	case roomy != cluster.NoHost:
		u.before = fmt.Sprintf("it would fit on host %s, but the policy passed it over", c.Hosts[roomy].ID)
	case permitted != cluster.NoHost:
		at, short, _ := c.lines[permitted].FirstFull(r.Start, r.Finish, r.Size)
		u.before, u.at, u.timed = fmt.Sprintf("no host that may take it has room throughout: %s lacks %s at ", c.Hosts[permitted].ID, short), at, true
	case r.Host != "":
		u.before = fmt.Sprintf("its host %s is too small or out of service", r.Host)
	case slices.ContainsFunc(c.Hosts, func(h cluster.Host) bool { return r.Size.Within(h.Capacity()) }):
		u.before = "each host that is large enough is out of service or ruled out"
	default:
		u.before = "larger than any host: it needs " + needs(r.Size)
	}
	if r.Promised {
		u.before = "a broken promise: " + u.before
	}
	return u
}

func needs(size cluster.Resources) string {
	text := cluster.CPU.Format(size[cluster.CPU])
	for r := cluster.Memory; int(r) < len(size); r++ {
		if size[r] > 0 {
			text += fmt.Sprintf(", %s of %s", r.Format(size[r]), r)
		}
	}
	return text
}
