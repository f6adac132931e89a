package admit

import (
	"cmp"
	"context"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// online replays the requests at a priced desk, in the order in which they were made.
// Promises are on the books from the beginning.
type online struct{}

func (online) Admit(ctx context.Context, p *Problem, _ Options) (Answer, error) {
	slots, err := p.promisedSlots()
	if err != nil {
		return Answer{}, err
	}
	desk := newDesk(p.Hosts, p.Overcommit, Priced)
	var order []int
	for i, slot := range slots {
		if slot.Host == cluster.NoHost {
			order = append(order, i)
		} else {
			desk.hold(&p.Requests[i], slot)
		}
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(p.Requests[a].Booked(), p.Requests[b].Booked()), a-b)
	})
	for _, i := range order {
		if ctx.Err() != nil {
			break
		}
		r := &p.Requests[i]
		// Nothing is forgotten, since a request with a negative lead starts in the past.
		desk.now = r.Booked()
		slots[i] = desk.decide(r).Slot
	}
	return Answer{Slots: slots}, nil
}
