package place

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Unplaced says why one request has no host.
type Unplaced struct {
	// Request is an index into the problem's requests.
	Request int
	// Why is the feasibility rule's reason on the first host that the text names, if there is one.
	Why    cluster.Reason
	before string
	at     time.Duration
	timed  bool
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
		u.at, u.Why = c.lines[permitted].WhyFull(r, r.Start)
		u.before, u.timed = fmt.Sprintf("no host that may take it has room throughout: %s lacks %s at ", c.Hosts[permitted].ID, u.Why.What), true
	case r.Host != "":
		h := slices.IndexFunc(c.Hosts, func(h cluster.Host) bool { return h.ID == r.Host })
		u.Why = c.lines[h].Unsuited(r)
		u.before = "its host cannot take it: " + cmp.Or(c.lines[h:h+1].Obstacles(r), r.Host+" is ruled out")
	case c.lines.Suit(r):
		u.before = "each host that is large enough is out of service or ruled out"
	case r.Needs != nil || !c.lines.TooSmall(r):
		u.Why, u.before = c.lines[0].Unsuited(r), "no host may take it: "+c.lines.Obstacles(r)
	default:
		u.before = "larger than any host: it needs " + sizeText(r.Size)
	}
	if r.Promised {
		u.before = "a broken promise: " + u.before
	}
	return u
}

func sizeText(size cluster.Resources) string {
	text := cluster.CPU.Format(size[cluster.CPU])
	for r := cluster.Memory; int(r) < len(size); r++ {
		if size[r] > 0 {
			text += fmt.Sprintf(", %s of %s", r.Format(size[r]), r)
		}
	}
	return text
}
