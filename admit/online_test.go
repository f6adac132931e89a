package admit

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/workload"
)

// bidStream returns hosts and requests, in order of start, for about load times what
// the hosts hold. Each request pays from half to one and a half times the list price.
func bidStream(seed uint64, n, machines int, load float64) *Problem {
	random := rand.New(rand.NewPCG(seed, 0))
	p := &Problem{Hosts: []cluster.Host{{ID: "h", Size: cluster.Resources{64, 256}}}}
	p.Hosts = p.fleetOf(machines)
	for i := range n {
		cpu := int64(2) << random.IntN(4)
		size := cluster.Resources{cpu, cpu * 2 << random.IntN(3)}
		seconds := 1 + int(random.ExpFloat64()*load*float64(machines)*7.3)
		p.Requests = append(p.Requests, workload.Request{
			ID: strconv.Itoa(i), Start: time.Duration(i) * time.Second, Finish: time.Duration(i+seconds) * time.Second,
			Size: size, Weight: float64(size[0]+size[1]/4) * float64(seconds) * (0.5 + random.Float64()),
		})
	}
	return p
}

func admitChecked(t *testing.T, p *Problem, policy Policy) ([]cluster.Slot, float64) {
	t.Helper()
	answer, err := policy.Admit(t.Context(), p, Options{})
	if err != nil {
		t.Fatal(err)
	}
	weight, err := p.checkSlots(answer.Slots)
	if err != nil {
		t.Fatal(err)
	}
	return answer.Slots, weight
}

func TestOnlineBeatsFirstComeWhenRoomIsScarce(t *testing.T) {
	testenv.Long(t)
	for seed := range uint64(8) {
		p := bidStream(seed, 2000, 10, 1.5)
		_, priced := admitChecked(t, p, online{})
		if _, first := admitChecked(t, p, fcfs{}); priced < 1.03*first {
			t.Errorf("seed %d: online earns %.0f and fcfs %.0f", seed, priced, first)
		}
	}
}

func TestOnlineLearnsFromFewRequests(t *testing.T) {
	var priced, first float64
	for seed := range uint64(100) {
		p := bidStream(seed, 80, 2, 1.5)
		_, weight := admitChecked(t, p, online{})
		priced += weight
		_, weight = admitChecked(t, p, fcfs{})
		first += weight
	}
	if priced < 1.018*first {
		t.Errorf("online earns %.0f and fcfs %.0f", priced, first)
	}
}

func TestOnlineTakesAllWhenRoomIsPlentiful(t *testing.T) {
	slots, _ := admitChecked(t, bidStream(1, 2000, 10, 0.4), online{})
	if i := slices.IndexFunc(slots, func(s cluster.Slot) bool { return s.Host == cluster.NoHost }); i >= 0 {
		t.Errorf("request %d is refused", i)
	}
}

func TestLaterRequestsCannotChangeEarlierAnswers(t *testing.T) {
	p := bidStream(2, 1500, 4, 2)
	for i := range p.Requests {
		r := &p.Requests[i]
		r.MaxDelay, r.Lead, r.Promised = time.Duration(i%3)*5*time.Second, time.Duration(i%7-1)*9*time.Second, i == 20
	}
	slices.SortStableFunc(p.Requests, func(a, b workload.Request) int { return int((a.Booked() - b.Booked()) / time.Second) })
	all, _ := admitChecked(t, p, online{})
	for _, n := range []int{100, 700, 1499} {
		if early, _ := admitChecked(t, &Problem{Hosts: p.Hosts, Requests: p.Requests[:n]}, online{}); !slices.Equal(early, all[:n]) {
			t.Errorf("the first %d answers depend on later requests", n)
		}
	}
}

func TestDeskForgetsThePastAndAgreesWithThePolicies(t *testing.T) {
	p := bidStream(3, 3000, 4, 1.5)
	for mode, policy := range map[Mode]Policy{FirstCome: fcfs{}, Priced: online{}} {
		want, _ := admitChecked(t, p, policy)
		desk, err := NewDesk(p.Hosts, mode)
		if err != nil {
			t.Fatal(err)
		}
		for i, r := range p.Requests {
			d, err := desk.Book(r.Start, r)
			if reason := d.Reason(time.Duration.String); err != nil || d.Slot.Host != want[i].Host || d.Accepted() != (reason == "") {
				t.Fatalf("mode %d, request %d: got %v (%q, %v), want %v", mode, i, d.Slot, reason, err, want[i])
			}
		}
		if desk.Len() > 128 || len(desk.byID) != desk.Len() {
			t.Errorf("mode %d: %d bookings and %d ids are kept", mode, desk.Len(), len(desk.byID))
		}
	}
}

func TestDeskAnswers(t *testing.T) {
	desk, err := NewDesk(bidStream(0, 0, 2, 0).Hosts, FirstCome)
	if err != nil {
		t.Fatal(err)
	}
	whole := cluster.Resources{64}
	for _, c := range []struct {
		r    workload.Request
		want string
	}{
		{workload.Request{ID: "a", Finish: 10, Size: whole, Promised: true, Host: "h-2"}, "host 1 at 0s"},
		{workload.Request{ID: "b", Finish: 20, Size: whole}, "host 0 at 0s"},
		{workload.Request{ID: "c", Finish: 5, Size: whole}, "cpu is full at 0s on host h-2, where it would fit from 10ns"},
		{workload.Request{ID: "c", Finish: 5, Size: whole, Promised: true, Host: "h"}, "on host h, where it would fit from 20ns"},
		{workload.Request{ID: "c", Finish: 5, Size: whole, MaxDelay: 30}, "host 1 at 10ns"},
		{workload.Request{ID: "c", Finish: 5}, "booked already"},
		{workload.Request{ID: "d", Finish: 5, Size: cluster.Resources{65}}, "larger than any host"},
		{workload.Request{ID: "d", Finish: 5, Promised: true, Host: "x"}, "no host"},
		{workload.Request{ID: "d", Start: -1, Finish: 5}, "has passed"},
		{workload.Request{ID: "d"}, "after the start"},
	} {
		d, err := desk.Book(0, c.r)
		got := "host " + strconv.Itoa(d.Slot.Host) + " at " + d.Slot.Start.String()
		if err != nil {
			got = err.Error()
		} else if !d.Accepted() {
			got = d.Reason(time.Duration.String)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.r, got, c.want)
		}
	}
	if !desk.Cancel("b") || desk.Cancel("b") {
		t.Error("a booking should cancel once")
	}
	if d, _ := desk.Book(0, workload.Request{ID: "b", Finish: 20, Size: whole}); !d.Accepted() {
		t.Error("cancelling freed no room")
	}
}

func BenchmarkDesk(b *testing.B) {
	p := bidStream(1, 20000, 100, 1.5)
	for mode, name := range []string{FirstCome: "first-come", Priced: "priced"} {
		b.Run(name, func(b *testing.B) {
			desk := newDesk(p.Hosts, p.Overcommit, Mode(mode))
			for i := 0; b.Loop(); i++ {
				r, now := p.Requests[i%len(p.Requests)], time.Duration(i)*time.Second
				r.Start, r.Finish = now, now+r.Duration()
				if _, err := desk.Book(now, r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
