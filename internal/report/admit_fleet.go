package report

import (
	"fmt"

	"github.com/tonnage/tonnage/admit"
)

// Sizing is what fleets of several sizes earn, and the fewest machines that take everything.
type Sizing struct {
	Version int         `json:"version"`
	Policy  string      `json:"policy"`
	Sizes   []fleetSize `json:"sizes"`
	Fewest  struct {
		Machines int      `json:"machines"`
		Bound    int      `json:"bound"`
		TooLarge []string `json:"too_large"`
	} `json:"fewest"`
	Interrupted bool `json:"interrupted,omitempty"`
	requests    int
}

type fleetSize struct {
	Machines       int     `json:"machines"`
	Weight         float64 `json:"weight"`
	Bound          float64 `json:"bound"`
	Accepted       int     `json:"accepted"`
	BreaksPromises bool    `json:"breaks_promises,omitempty"`
}

// NewSizing gathers the results of [admit.Sizes] and [admit.Fewest].
func NewSizing(policy string, p *admit.Problem, sizes []admit.Size, fewest admit.Fleet) Sizing {
	s := Sizing{Version: summaryVersion, Policy: policy, Sizes: []fleetSize{}, requests: len(p.Requests)}
	for _, size := range sizes {
		s.Sizes = append(s.Sizes, fleetSize{size.Machines, size.Weight, size.Bound, size.Accepted, size.BreaksPromises})
	}
	s.Fewest.Machines, s.Fewest.Bound, s.Fewest.TooLarge = len(fewest.Hosts), fewest.Bound, []string{}
	for _, i := range fewest.TooLarge {
		s.Fewest.TooLarge = append(s.Fewest.TooLarge, p.Requests[i].ID)
	}
	return s
}

// Table leads with the fewest machines, and has a row for each size.
func (s Sizing) Table() Table {
	all := "everything"
	if left := len(s.Fewest.TooLarge); left > 0 {
		all = Count(s.requests-left) + " of " + Count(s.requests) + " requests"
	}
	t := Table{
		Title:  fmt.Sprintf("Fewest machines that take %s: %s. No fewer can.", all, Count(s.Fewest.Machines)),
		Header: []string{"Machines", "Weight (" + s.Policy + ")", "Bound", "Accepted"}, Figures: []int{0, 1, 2, 3},
	}
	if s.Fewest.Bound < s.Fewest.Machines {
		t.Title = fmt.Sprintf("Fewest machines found that take %s: %s. At least %s are needed.", all, Count(s.Fewest.Machines), Count(s.Fewest.Bound))
	}
	for _, size := range s.Sizes {
		row := []string{Count(size.Machines), weight(size.Weight), weight(size.Bound), Count(size.Accepted) + " of " + Count(s.requests)}
		if size.BreaksPromises {
			row = []string{Count(size.Machines), "-", "-", "promises not kept"}
		}
		t.Rows = append(t.Rows, row)
	}
	if ids := s.Fewest.TooLarge; len(ids) > 0 {
		t.Notes = []string{fmt.Sprintf("Left out because they fit no machine: %s, such as %s.", Count(len(ids)), ids[0])}
	}
	return t
}
