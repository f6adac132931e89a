package cluster

import (
	"strings"
	"testing"
)

func TestCheckOrder(t *testing.T) {
	s := &Snapshot{Migration: LiveMigration()}
	for _, id := range []string{"A", "B", "C"} {
		s.Hosts = append(s.Hosts, Host{ID: id, Size: Resources{8 * Core, 10 * GiB}})
	}
	for i, id := range []string{"a1", "a2", "b1"} {
		s.VMs = append(s.VMs, VM{ID: id, Host: i / 2, Size: Resources{Core, 4 * GiB}})
	}
	move := func(vm, from, to int, after ...int) Move { return Move{VM: vm, From: from, To: to, After: after} }
	apart := []Rule{{Kind: Apart, VMs: []int{1, 2}}}
	for _, c := range []struct {
		name, want string
		rules      []Rule
		moves      []Move
	}{
		{"room is not awaited", "wait for move 1", nil, []Move{move(0, 0, 2), move(2, 1, 0)}},
		{"either departure will do", "", nil, []Move{move(0, 0, 2), move(1, 0, 2), move(2, 1, 0, 1)}},
		{"a VM overtakes itself", "wait for move 1", nil, []Move{move(0, 0, 2), move(0, 2, 1)}},
		{"waiting through another move", "", nil, []Move{move(0, 0, 2), move(2, 1, 2, 0), move(0, 2, 1, 1)}},
		{"apart on the way", "wait for move 1", apart, []Move{move(2, 1, 2), move(1, 0, 1)}},
	} {
		s.Rules = c.rules
		p := Plan{Moves: c.moves}
		if err := Check(s, p); err != nil {
			t.Fatal(c.name, err)
		}
		if err := CheckOrder(s, p); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
		if err := CheckOrder(s, Order(s, p)); err != nil {
			t.Errorf("%s, once ordered: %v", c.name, err)
		}
	}
}
