package admit

import (
	"cmp"
	"context"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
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
	for i, slot := range slots {
		if slot.Host != cluster.NoHost {
			desk.hold(&p.Requests[i], slot)
		}
	}
	for _, i := range booking.Order(len(slots), func(a, b int) int { return cmp.Compare(p.Requests[a].Booked(), p.Requests[b].Booked()) }) {
		if r := &p.Requests[i]; !r.Promised && ctx.Err() == nil {
			// Nothing is forgotten, since a request with a negative lead starts in the past.
			desk.now = r.Booked()
			slots[i] = desk.decide(r).Slot
		}
	}
	return Answer{Slots: slots}, nil
}
