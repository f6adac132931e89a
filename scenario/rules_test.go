package scenario

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
)

func TestRulesReachTheConfig(t *testing.T) {
	s, err := load(t, map[string]string{
		"rules":     "[{apart: [w]}, {pin: [b, w-0], hosts: [h]}, {never_move: [a]}, {spare_hosts: 1}]",
		"placement": "isaps", "hosts.h.reserved_memory": "1", "hosts.h.may_sleep": "false",
	})
	if err != nil {
		t.Fatal(err)
	}
	c, err := s.Config("")
	if want := []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 1}}, {Kind: cluster.Pin, VMs: []int{5, 6, 0}, Hosts: []int{0, 1}}}; err != nil || !reflect.DeepEqual(c.Rules, want) {
		t.Fatalf("%+v: %v", c.Rules, err)
	}
	if !slices.Equal(c.Spares, cluster.SpareHosts(1)) || c.VMs[4].Fixed == "" || c.VMs[5].Fixed != "" || c.Placement == nil || !c.Hosts[1].KeepOn || c.Hosts[1].Reserved != 1<<30 {
		t.Errorf("%+v", c)
	}
}

func TestBadRulesAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"rules", "[{apart: [w, w-7]}]", `no VM "w-7"`},
		{"rules", "[{apart: [w]}, {together: [w]}]", "w-0"},
		{"placement", "isapz", "isaps"},
		{"hosts.h.reserved_memory", "17", "more than the host's memory"},
	} {
		if _, err := load(t, map[string]string{c[0]: c[1]}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: %v", c[1], err)
		}
	}
}

func TestRulesCoverBookedVMs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "requests.csv")
	if err := os.WriteFile(path, []byte("id,start,finish,cpu,memory,labels.tier\nhuge,0,60,99,1,db\nx,0,60,1,1,db\ny,0,60,1,1,\nz,0,60,1,1,db\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := load(t, map[string]string{"reservations": path, "rules": "[{apart: {tier: db}}, {never_move: [booking-y]}, {pin: [booking-huge], hosts: [h-0]}]"})
	if err != nil {
		t.Fatal(err)
	}
	c, err := s.Config("")
	if err != nil || len(c.Rules) != 1 || len(c.Rules[0].VMs) != 2 {
		t.Fatalf("%+v: %v", c.Rules, err)
	}
	if x, y, z := c.VMs[c.Rules[0].VMs[0]], c.VMs[len(c.VMs)-2], c.VMs[c.Rules[0].VMs[1]]; x.ID != "booking-x" || z.ID != "booking-z" || y.Fixed == "" || z.Fixed != "" {
		t.Errorf("%+v\n%+v\n%+v", x, y, z)
	}
}
