package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/state"
)

// view is a snapshot whose hosts and VMs can be found by id.
type view struct {
	*cluster.Snapshot
	hosts, vms map[string]int
}

func newView(s *cluster.Snapshot) view {
	v := view{s, make(map[string]int, len(s.Hosts)), make(map[string]int, len(s.VMs))}
	for i := range s.Hosts {
		v.hosts[s.Hosts[i].ID] = i
	}
	for i := range s.VMs {
		v.vms[s.VMs[i].ID] = i
	}
	return v
}

func (v view) state(host string) cluster.State {
	if i, ok := v.hosts[host]; ok {
		return v.Hosts[i].State
	}
	return cluster.Unknown
}

// place returns the id of a VM's host, or "".
func (v view) place(vm string) string {
	if i, ok := v.vms[vm]; ok && v.VMs[i].Host != cluster.NoHost {
		return v.Hosts[v.VMs[i].Host].ID
	}
	return ""
}

func (r *run) look(ctx context.Context) (view, error) {
	follows := func(vm string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(r.holding)), func(i int) bool { return r.steps[i].VM == vm })
	}
	s, err := remembering{Source: r.cluster, clock: r.clock, folder: r.folder, acts: r.Act, follows: follows}.Snapshot(ctx, 0)
	if err == nil {
		err = s.Validate()
	}
	if err != nil {
		return view{}, fmt.Errorf("cannot read the cluster: %w", err)
	}
	return newView(s.WithStopped(func(vm cluster.StoppedVM) bool {
		planned, known := r.basis.vms[vm.ID]
		host, listed := r.basis.hosts[s.Hosts[vm.Host].ID]
		return known && r.basis.VMs[planned].Stopped || listed && s.Hosts[vm.Host].State == cluster.On && slices.Contains(r.plan.Drain, host)
	})), nil
}

// pending reports whether an earlier run started a step and did not see it end.
func (r *run) pending(i int) bool {
	stage := r.journal.Last[i].Stage
	return stage == state.Begun || stage == state.Asked
}

// resume finds how far the plan has come, and returns the cluster as it is.
func (r *run) resume(ctx context.Context) (view, error) {
	now, err := r.look(ctx)
	if err != nil {
		return now, err
	}
	if err := r.sameCluster(now); err != nil {
		return now, err
	}
	moves := make(map[string][]int)
	for i, step := range r.steps {
		if step.Action == Move {
			moves[step.VM] = append(moves[step.VM], i)
		} else {
			r.resumePower(i, now.state(step.Host))
		}
	}
	for i, step := range r.steps {
		if step.Action == Move && moves[step.VM][0] == i {
			if err := r.resumeRoute(ctx, now, moves[step.VM]); err != nil {
				return now, err
			}
		}
	}
	if len(r.holding) > 0 {
		return r.lookAhead(ctx)
	}
	return r.drained(now), nil
}

func (r *run) sameCluster(now view) error {
	if !slices.ContainsFunc(r.plan.Basis.Hosts, func(h cluster.Host) bool { _, exists := now.hosts[h.ID]; return exists }) {
		return errors.New("the cluster has none of the plan's hosts, so the plan is for another")
	}
	return nil
}

func (r *run) resumePower(i int, now cluster.State) {
	step, goal, onTheWay := &r.steps[i], cluster.On, cluster.Booting
	if step.Action == PowerOff {
		goal, onTheWay = cluster.Off, cluster.ShuttingDown
	}
	switch {
	case now == goal, step.Action == PowerOff && r.journal.Last[i].Stage == state.Done && now != cluster.Unknown:
		step.Status = DoneBefore
	case now == onTheWay, r.pending(i) && now != cluster.Unknown:
		step.Status = UnderWay
	}
}

// resumeRoute finds which of one VM's moves are done. Its place alone cannot tell,
// since a VM that is parked may come back; the journal says where to start looking.
func (r *run) resumeRoute(ctx context.Context, now view, moves []int) error {
	next := 0
	for n, i := range moves {
		if last, ok := r.journal.Last[i]; last.Stage == state.Done {
			next = n + 1
		} else if ok {
			next = n
		}
	}
	vm := r.steps[moves[0]].VM
	place, moving := now.place(vm), false
	if next < len(moves) {
		if _, tried := r.journal.Last[moves[next]]; tried {
			at, err := r.locate(ctx, vm)
			if err != nil && !errors.Is(err, driver.ErrMissing) {
				return fmt.Errorf("cannot find %s, which an earlier run was moving: %w", vm, err)
			}
			step := r.steps[moves[next]]
			// Even a VM that has arrived is left to be seen by the usual wait.
			moving = at.Moving || at.Host == step.Host || r.pending(moves[next]) && at.Host == step.From
		}
	}
	if moving {
		r.steps[moves[next]].Status, r.holding[moves[next]] = UnderWay, true
	} else if next < len(moves) && place != r.steps[moves[next]].From {
		next += 1 + slices.IndexFunc(moves[next:], func(i int) bool { return r.steps[i].Host == place })
	}
	for _, i := range moves[:next] {
		r.steps[i].Status = DoneBefore
	}
	return nil
}
