package consolidate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/script"
)

// scripted turns the moves of a user's consolidate(hosts, vms) into a plan.
type scripted struct {
	fleet
	*script.Program
	hostKind, vmKind *script.Kind
	moves            []cluster.Move
	sources          []cluster.Seat
	kept             []bool
}

func newScripted(path string, seed uint64) (Policy, error) {
	p := new(scripted)
	p.describeVMs()
	p.describeHosts()
	during := func(arguments int, body func([]any) (script.Value, error)) script.Function {
		return script.Function{Arguments: arguments, Call: func(args []any) (script.Value, error) {
			if p.snapshot == nil {
				return script.Value{}, errors.New("it works only inside consolidate")
			}
			return body(args)
		}}
	}
	var err error
	p.Program, err = script.Load(path, seed, script.Interface{
		Decider: "consolidate", Function: "consolidate", Parameters: []string{"hosts", "vms"}, Kinds: []*script.Kind{p.hostKind, p.vmKind},
		Functions: map[string]script.Function{
			"move": during(2, p.move), "undo": during(0, p.undo), "keep_on": during(1, p.keepOn),
			"now": during(0, func([]any) (script.Value, error) { return script.Seconds(p.snapshot.Time), nil }),
		},
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *scripted) Plan(s *cluster.Snapshot) (cluster.Plan, error) {
	if !readable(s) {
		return cluster.Plan{}, s.Validate()
	}
	p.read(s, cluster.NewLedger(s), 0)
	p.moves, p.kept = nil, make([]bool, len(s.Hosts))
	p.hostKind.Reset(len(s.Hosts))
	p.vmKind.Reset(len(s.VMs))
	placed := make([]int, 0, len(s.VMs))
	for vm := range s.VMs {
		if s.VMs[vm].Host != cluster.NoHost {
			placed = append(placed, vm)
		}
	}
	if err := p.Do("call move(vm, host)", p.hostKind.All(), p.vmKind.List(placed)); err != nil {
		return cluster.Plan{}, err
	}
	return p.plan(), nil
}

// plan wakes the hosts that the moves need, and lets empty ones sleep.
func (p *scripted) plan() cluster.Plan {
	plan := cluster.Plan{Moves: p.moves}
	needed := slices.Clone(p.kept)
	for _, move := range p.moves {
		needed[move.To] = true
	}
	for h := range p.snapshot.Hosts {
		switch host := &p.snapshot.Hosts[h]; {
		case needed[h] && !host.State.Awake() && host.Usable():
			plan.PowerOn = append(plan.PowerOn, h)
		case host.State == cluster.On && p.ledger.Held(h) == 0 && !p.kept[h] && !host.KeepOn && !host.Maintenance:
			plan.PowerOff = append(plan.PowerOff, h)
		}
	}
	return plan
}

func (p *scripted) fits(host, vm int) bool {
	return p.ledger.Movable(vm) && p.ledger.Host(vm) != host && p.ledger.Fits(vm, host)
}

func (p *scripted) move(args []any) (script.Value, error) {
	vm, err := p.vmKind.Index(args[0])
	if err != nil {
		return script.Value{}, err
	}
	to, err := p.hostKind.Index(args[1])
	if err != nil {
		return script.Value{}, err
	}
	if !p.fits(to, vm) {
		return script.Value{}, fmt.Errorf("%s cannot go to %s: %s; ask host.fits(vm) first", p.snapshot.VMs[vm].ID, p.snapshot.Hosts[to].ID, p.obstacle(vm, to))
	}
	p.moves = append(p.moves, cluster.Move{VM: vm, From: p.ledger.Host(vm), To: to, Reason: "the policy's script chose it"})
	p.sources = append(p.sources[:len(p.moves)-1], p.ledger.Seat(vm))
	p.shift(vm, cluster.Seat{Host: to})
	return script.Value{}, nil
}

func (p *scripted) obstacle(vm, to int) string {
	switch {
	case p.ledger.Target(vm) != cluster.NoHost:
		return "it is moving already"
	case p.ledger.Host(vm) == to:
		return "it is there already"
	}
	return p.ledger.Obstacle(vm, to, 0)
}

func (p *scripted) undo([]any) (script.Value, error) {
	if len(p.moves) == 0 {
		return script.Value{}, errors.New("there is no move to take back")
	}
	last := p.moves[len(p.moves)-1]
	p.moves = p.moves[:len(p.moves)-1]
	p.shift(last.VM, p.sources[len(p.moves)])
	return script.Value{}, nil
}

func (p *scripted) shift(vm int, to cluster.Seat) {
	p.vmKind.Touch(vm)
	p.hostKind.Touch(p.ledger.Host(vm))
	p.hostKind.Touch(to.Host)
	p.remove(vm, &p.hosts[p.ledger.Host(vm)])
	p.add(vm, &p.hosts[to.Host])
	p.ledger.Put(vm, to)
}

func (p *scripted) keepOn(args []any) (script.Value, error) {
	host, err := p.hostKind.Index(args[0])
	if err == nil {
		p.kept[host] = true
	}
	return script.Value{}, err
}
