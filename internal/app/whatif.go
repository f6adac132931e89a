package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/plan"
)

// The most that one question may add: a fleet as large as the console is made for.
const (
	mostNewHosts = 1000
	mostNewVMs   = 20_000
)

// Question is a what-if. Its parts happen in the order of its fields.
type Question struct {
	// Host and VM are written as key=value, with commas between, and Hosts and VMs say how many to add.
	Host, VM   string
	Hosts, VMs int
	// Drain and Lose name hosts by id or by a label, such as rack=r1.
	Drain, Lose []string
}

// Answer is what would come of a question.
type Answer struct {
	// OK says that every VM has a host at the end, and that the drained hosts are empty.
	OK      bool     `json:"ok"`
	Verdict []string `json:"verdict"`
	// Placed says where each VM that is new, moved or restarted would run: one way, of perhaps many.
	Placed []Placed            `json:"placed"`
	Stuck  []inspect.Stuck     `json:"stuck"`
	Effect *inspect.Comparison `json:"effect"`
}

// Placed is a VM and its next host.
type Placed struct {
	VM   string `json:"vm"`
	From string `json:"from"`
	Host string `json:"host"`
	// How is "new", "moved" or "restarted".
	How string `json:"how"`
}

// WhatIf answers a question on a copy of the cluster. It has no answer to one that asks nothing.
func (c *Console) WhatIf(ctx context.Context, q Question) (*Answer, error) {
	now, err := c.Cluster()
	switch {
	case err != nil, q.Hosts == 0 && q.VMs == 0 && len(q.Drain)+len(q.Lose) == 0:
		return nil, err
	case q.Hosts < 0 || q.Hosts > mostNewHosts || q.VMs < 0 || q.VMs > mostNewVMs:
		return nil, fault.Inputf("a question may add from 0 to %d hosts, and from 0 to %d VMs", mostNewHosts, mostNewVMs)
	}
	return search(ctx, c, func(ctx context.Context) (*Answer, error) {
		t, err := newWhatIf(now.Snapshot)
		for _, part := range []func(context.Context, Question) error{t.addHosts, t.addVMs, t.drain, t.lose} {
			if err == nil {
				err = part(ctx, q)
			}
		}
		if err != nil {
			return nil, err
		}
		if t.Effect = now.Compare(t.s); len(t.Stuck) > 0 {
			t.OK = false
		}
		if doubted := slices.IndexFunc(now.Hosts, func(h cluster.Host) bool { return h.Doubt() != "" }); doubted >= 0 {
			t.OK = false
			t.say("This counts only the VMs that are known: %s %s.", now.Hosts[doubted].ID, now.Hosts[doubted].Doubt())
		}
		return &t.Answer, nil
	})
}

type whatIf struct {
	Answer
	s *cluster.Snapshot
}

// newWhatIf starts from the cluster as it is once its moves under way have landed.
func newWhatIf(now *cluster.Snapshot) (*whatIf, error) {
	s, err := cluster.Apply(now, cluster.Plan{})
	return &whatIf{Answer{OK: true, Verdict: []string{}, Placed: []Placed{}, Stuck: []inspect.Stuck{}}, s}, err
}

func (t *whatIf) say(format string, args ...any) {
	t.Verdict = append(t.Verdict, fmt.Sprintf(format, args...))
}

// inOwnWords drops the name of the flag that the same text would be given to.
func inOwnWords(err error, flag, thing string) error {
	return fault.Inputf("%s", strings.ReplaceAll(err.Error(), flag, thing))
}

func (t *whatIf) addHosts(_ context.Context, q Question) error {
	if q.Hosts == 0 {
		return nil
	}
	model, _, err := parseModel(q.Host, t.s)
	if err != nil {
		return inOwnWords(err, "--host", "the new host")
	}
	addUsualLimits(&model, t.s)
	name := cmp.Or(model.ID, "new host")
	for n := range q.Hosts {
		model.ID = fmt.Sprint(name, " ", n+1)
		t.s.Hosts = append(t.s.Hosts, model)
	}
	t.say("With %s more, there are %s.", report.NumberOf(q.Hosts, "host"), report.Count(len(t.s.Hosts)))
	return fault.Input(t.s.Validate())
}

// addVMs puts each on the emptiest host that is awake and takes it, and wakes one only if none does.
func (t *whatIf) addVMs(ctx context.Context, q Question) error {
	if q.VMs == 0 {
		return nil
	}
	vm, err := parseVM(q.VM, t.s)
	if err != nil {
		return inOwnWords(err, "--vm", "the new VM")
	}
	s, own := t.s, len(t.s.VMs)
	for n := range q.VMs {
		vm.ID = fmt.Sprint("new VM ", n+1)
		s.VMs = append(s.VMs, vm)
	}
	if err := s.Validate(); err != nil {
		return fault.Input(err)
	}
	ledger, next, woken := cluster.NewLedger(s), own, 0
	for ; next < len(s.VMs) && ctx.Err() == nil; next++ {
		best, least := cluster.NoHost, 0.0
		for host := range s.Hosts {
			cost := ledger.Allocated(host, cluster.Memory)
			if !s.Hosts[host].State.Awake() {
				cost += 1e9
			}
			if (best == cluster.NoHost || cost < least) && ledger.FitsWith(next, host, cluster.Reluctantly) {
				best, least = host, cost
			}
		}
		if best == cluster.NoHost {
			break
		} else if !s.Hosts[best].State.Awake() {
			s.Hosts[best].State, woken = cluster.On, woken+1
		}
		ledger.Assign(next, best)
		s.VMs[next].Host, s.VMs[next].GPUs = best, ledger.Seat(next).GPUs
		t.Placed = append(t.Placed, Placed{s.VMs[next].ID, "", s.Hosts[best].ID, "new"})
	}
	if fit := next - own; fit == q.VMs {
		t.say("There is room for %s.", report.NumberOf(fit, "new VM"))
	} else {
		t.say("There is room for only %s of the %s new VMs.", report.Count(fit), report.Count(q.VMs))
		t.Stuck = append(t.Stuck, inspect.Stuck{VM: s.VMs[next].ID, Reason: "no host takes it; for one, " + ledger.Obstacle(next, 0, cluster.Reluctantly)})
	}
	if s.VMs = s.VMs[:next]; woken > 0 {
		t.say("That wakes %s.", report.NumberOf(woken, "host"))
	}
	return nil
}

func planDrain(ctx context.Context, s *cluster.Snapshot, names []string) (*watch.Order, error) {
	options, err := settleOptions(plan.Repair), error(nil)
	if options.Drain, err = selectHosts(s, names); err != nil {
		return nil, err
	}
	s = s.ToDrain(options.Drain)
	result, err := plan.Make(ctx, s, options)
	if err != nil {
		return nil, err
	}
	return watch.NewOrder(report.StoredPlan(s, options, result), result.Repaired), nil
}

func (t *whatIf) drain(ctx context.Context, q Question) error {
	if len(q.Drain) == 0 {
		return nil
	}
	o, err := planDrain(ctx, t.s, q.Drain)
	if err != nil {
		return err
	}
	p := o.Plan
	for _, m := range p.Moves {
		t.Placed = append(t.Placed, Placed{p.Basis.VMs[m.VM].ID, p.Basis.Hosts[m.From].ID, p.Basis.Hosts[m.To].ID, "moved"})
	}
	if t.s, err = cluster.Apply(p.Drained(p.Basis), p.Plan); err != nil {
		return err
	}
	ledger := cluster.NewLedger(t.s)
	if left := slices.IndexFunc(p.Drain, func(host int) bool { return ledger.Held(host) > 0 || t.s.Hosts[host].Doubt() != "" }); left >= 0 {
		t.OK, t.Stuck = false, append(t.Stuck, inspect.StuckOf(p.Basis, p.Blocked)...)
		t.say("The drain cannot be finished: %s is not emptied.", t.s.Hosts[p.Drain[left]].ID)
	} else {
		t.say("Draining %s takes %s.", report.NumberOf(len(p.Drain), "host"), report.NumberOf(len(p.Moves), "move"))
	}
	if t.Verdict = append(t.Verdict, p.Unfinished...); len(p.PowerOn) > 0 {
		t.say("The drain wakes %s.", report.NumberOf(len(p.PowerOn), "host"))
	}
	return nil
}

func (t *whatIf) lose(_ context.Context, q Question) error {
	ids, err := selectHosts(t.s, q.Lose)
	if len(ids) == 0 {
		return err
	}
	s, lost, awake, asleep := t.s, []int{}, 0, 0
	for i := range s.Hosts {
		if slices.Contains(ids, s.Hosts[i].ID) {
			lost = append(lost, i)
		} else if s.Hosts[i].State.Awake() {
			awake++
		} else if s.Hosts[i].Usable() {
			asleep++
		}
	}
	ledger, doubted := cluster.NewLedger(s), s.Doubted() != nil
	stranded, restarted := ledger.Lose(lost), 0
	t.Stuck = append(t.Stuck, inspect.StuckOf(s, stranded)...)
	gone := make([]bool, len(s.VMs))
	for i := range s.VMs {
		vm, seat := &s.VMs[i], ledger.Seat(i)
		if gone[i] = vm.Host != cluster.NoHost && (seat.Host == cluster.NoHost || slices.Contains(lost, seat.Host)); !gone[i] && seat.Host != vm.Host {
			t.Placed = append(t.Placed, Placed{vm.ID, s.Hosts[vm.Host].ID, s.Hosts[seat.Host].ID, "restarted"})
			vm.Host, vm.GPUs, restarted = seat.Host, seat.GPUs, restarted+1
		}
	}
	s.Rules = slices.Clone(s.Rules) // They are shared with the cluster on show.
	for i := range s.Rules {
		s.Rules[i].VMs = slices.Clone(s.Rules[i].VMs)
	}
	s.RemoveVMs(func(vm int) bool { return gone[vm] })
	for _, host := range lost {
		s.Hosts[host].State, s.Hosts[host].Maintenance = cluster.Off, true
	}
	switch loss := "The loss of " + report.NumberOf(len(lost), "host"); {
	case len(stranded) > 0:
		t.say("%s is not survived: %s restart, and for %s no host that is awake was found.", loss, report.NumberOf(restarted, "VM"), report.Count(len(stranded)))
		if asleep > 0 {
			t.say("That leaves out %s that would first have to be woken.", report.NumberOf(asleep, "host"))
		}
	case awake < s.MinHostsOn:
		t.OK = false
		t.say("%s is not survived: it leaves %s awake, and the quorum is %d.", loss, report.NumberOf(awake, "host"), s.MinHostsOn)
	case doubted:
		t.say("Whether %s is survived cannot be told. There is room to restart %s.", strings.ToLower(loss), report.NumberOf(restarted, "known VM"))
	default:
		t.say("%s is survived, with %s to restart.", loss, report.NumberOf(restarted, "VM"))
	}
	return nil
}
