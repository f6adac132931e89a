package watch

import (
	"slices"
	"strings"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/live/calendar"
	"github.com/tonnage/tonnage/internal/live/webhook"
)

// Terms are what a site says of changes to its cluster.
type Terms struct {
	Calendar calendar.Calendar
	// Approve lists the kinds of step that need no person. If it is nil, that is none
	// where there is a desk to ask at, and all where there is not.
	Approve []Kind
	Webhook webhook.Target
	// Unreadable is why the calendar is not known, so that nothing but waking hosts may begin.
	Unreadable error
}

// Kind is a sort of step that can be approved beforehand.
type Kind string

// The kinds. A repair is a move that mends a fault or drains a host, and Move covers it too.
const (
	PowerOn  Kind = "power_on"
	Repair   Kind = "repair"
	Move     Kind = "move"
	PowerOff Kind = "power_off"
)

var allKinds = []Kind{PowerOn, Repair, Move, PowerOff}

// ParseKinds reads kinds with commas between, or "all" or "none". It never returns nil.
func ParseKinds(text string) ([]Kind, error) {
	kinds := []Kind{}
	for name := range strings.SplitSeq(text, ",") {
		switch kind := Kind(strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(name)))); {
		case kind == "all":
			kinds = append(kinds, allKinds...)
		case slices.Contains(allKinds, kind):
			kinds = append(kinds, kind)
		case kind != "" && kind != "none":
			return kinds, suggest.Unknown("kind of step", name, []string{string(PowerOn), string(Repair), string(Move), string(PowerOff), "all", "none"})
		}
	}
	return kinds, nil
}

func (s Step) isOf(kinds []Kind) bool {
	return slices.Contains(kinds, s.Kind) || s.Kind == Repair && slices.Contains(kinds, Move)
}

// needPerson counts the steps left that wait for more than the time, where some kinds are approved beforehand.
func (o *Order) needPerson(kinds []Kind) int {
	return o.count(func(s Step) bool { return !s.done() && !s.isOf(kinds) })
}

// choose returns those of the steps that pass a test which can be made without any other.
func (o *Order) choose(test func(Step) bool) []bool {
	chosen := make([]bool, len(o.Steps))
	for i, step := range o.Steps {
		chosen[i] = test(step)
	}
	for {
		for changed := true; changed; {
			changed = false
			for i, step := range o.Steps {
				if chosen[i] && slices.ContainsFunc(step.Needs, func(j int) bool { return !chosen[j] }) {
					chosen[i], changed = false, true
				}
			}
		}
		// Rules and spare hosts are judged at a plan's end, so the last steps give way until a part passes.
		last := len(chosen) - 1
		for last >= 0 && !chosen[last] {
			last--
		}
		if _, err := apply.Part(o.Plan, chosen); err == nil || last < 0 {
			return chosen
		}
		chosen[last] = false
	}
}
