package kernel

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Timers are set, moved and cancelled at random, also from inside a firing, and
// must come out in the order that sorting a plain list gives.
func TestFiresInTotalOrder(t *testing.T) {
	type setting struct {
		at           time.Duration
		id, sequence int
	}
	rapid.Check(t, func(t *rapid.T) {
		var k Kernel
		timers := make([]Timer, 12)
		pending, sequence, fired := map[int]setting{}, 0, -1
		meddle := func(most int) {
			for range rapid.IntRange(0, most).Draw(t, "changes") {
				id := rapid.IntRange(0, len(timers)-1).Draw(t, "timer")
				if delay := rapid.IntRange(-2, 5).Draw(t, "delay"); delay == -2 {
					k.Cancel(&timers[id])
					delete(pending, id)
				} else {
					k.Set(&timers[id], k.Now()+time.Duration(delay))
					sequence++
					pending[id] = setting{k.Now() + time.Duration(max(delay, 0)), id, sequence}
				}
			}
		}
		for id := range timers {
			timers[id] = Timer{Priority: uint8(id % 3), Fire: func() { fired = id; meddle(3) }}
		}
		meddle(30)
		for step := 0; step < 60 && len(pending) > 0; step++ {
			want := slices.MinFunc(slices.Collect(maps.Values(pending)), func(a, b setting) int {
				return cmp.Or(cmp.Compare(a.at, b.at), a.id%3-b.id%3, a.sequence-b.sequence)
			})
			delete(pending, want.id)
			if at, priority, _ := k.Next(); at != want.at || int(priority) != want.id%3 {
				t.Fatalf("next is at %v with priority %d, want %+v", at, priority, want)
			}
			if !k.Step() || fired != want.id || k.Now() != want.at {
				t.Fatalf("timer %d fired at %v, want %+v", fired, k.Now(), want)
			}
		}
		if len(pending) == 0 && k.Step() {
			t.Fatal("a timer fired that was not set")
		}
	})
}
