package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/state"
	fake "github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
)

func (p proxmoxSite) settings(text string) {
	p.t.Helper()
	if err := os.WriteFile("site.yaml", []byte("version: 1\n"+text), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

func (p proxmoxSite) fails(code int, line, want string) {
	p.t.Helper()
	if output := p.run(code, line); !strings.Contains(output, want) {
		p.t.Errorf("%s: %q is missing from\n%s", line, want, output)
	}
}

func TestProxmoxDrains(t *testing.T) {
	home := []fake.Object{{"rule": "home", "type": "node-affinity", "nodes": "a", "resources": "vm:100"}}
	for want, test := range map[string]struct {
		code     int
		settings string
		change   func(*fake.Cluster)
	}{
		"100 (guest-100)": {0, "", func(*fake.Cluster) {}},
		"moves 100 back unless a is in maintenance": {0, "", func(c *fake.Cluster) { c.Guests[0].HA, c.Rules = true, home }},
		"a still holds 1 VM":                        {3, "", func(c *fake.Cluster) { c.Nodes[1].OwnGiB = 40 }},
		"same CPU model":                            {3, "", func(c *fake.Cluster) { c.Nodes[1].Model = "EPYC" }},
		"must not move":                             {3, "rules: [{never_move: [guest-100]}]", func(*fake.Cluster) {}},
	} {
		t.Run(want, func(t *testing.T) {
			c := fake.Cluster{
				Nodes:  []fake.Node{{Name: "a"}, {Name: "b"}},
				Guests: []fake.Guest{{ID: 100, Node: "a", GiB: 40, Config: fake.Object{"cpu": "host"}}},
			}
			test.change(&c)
			p := startProxmoxSite(t, c)
			p.settings(test.settings)
			p.run(0, "snapshot SOURCE --site site.yaml --history 0 --out s.json")
			p.fails(test.code, "plan s.json --drain a", want)
		})
	}
}

func TestProxmoxSpareCountsLockedAndPreferredGuests(t *testing.T) {
	p := startProxmoxSite(t, fake.Cluster{
		Nodes:  []fake.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}},
		Guests: []fake.Guest{{ID: 100, Node: "a", GiB: 40, Lock: "backup"}, {ID: 101, Node: "b", GiB: 40, HA: true}},
		Rules:  []fake.Object{{"rule": "home", "type": "node-affinity", "nodes": "b", "resources": "vm:101"}},
	})
	p.run(0, "snapshot SOURCE --history 0 --out s.json")
	p.run(0, "check s.json --spare-hosts 1")
	p.Edit(func(c *fake.Cluster) { c.Nodes[2].GiB = 32 })
	p.run(0, "snapshot SOURCE --history 0 --out s.json")
	p.fails(3, "check s.json --spare-hosts 1", "unsurvivable")
}

func TestProxmoxQuorumSurvivesTheSpare(t *testing.T) {
	p := planForEnergy(t)
	p.settings("all_hosts: {may_sleep: true, power: {idle: 100, full: 300}}\nrules: [{spare_hosts: 1}]")
	p.run(0, "snapshot SOURCE --site site.yaml --history 0 --out s.json")
	p.run(0, "plan s.json --goal energy --out plan.json")
	p.run(0, "apply plan.json --to SOURCE --site site.yaml --yes")
	if events := strings.Join(p.Events(), ", "); strings.Count(events, "shutdown") != 1 {
		t.Errorf("want four of five nodes left on, got: %s", events)
	}
}

func TestProxmoxSleeperIsWokenAndWaitedFor(t *testing.T) {
	p := startProxmoxSite(t, fake.Cluster{
		Nodes: []fake.Node{{Name: "a", Bridges: []string{"vmbr7"}}, {Name: "b", GiB: 8, Bridges: []string{"vmbr7"}}, {Name: "c"}},
		Guests: []fake.Guest{
			{ID: 99, Node: "c", Template: true, Tags: "plb_pin_c"}, {ID: 100, Node: "a", GiB: 40},
			{ID: 101, Node: "a", Config: fake.Object{"net1": "bridge=vmbr7"}}, {ID: 102, Node: "c", Stopped: true},
		},
		ShutdownMigrates: true, StorageLag: 4,
	})
	p.settings("all_hosts: {power: {idle: 100, full: 300}}\nhosts: [{id: c, may_sleep: true}]")
	p.run(0, "snapshot SOURCE --site site.yaml --history 0 --out s.json")
	p.run(0, "plan s.json --goal energy --out plan.json")
	p.run(0, "apply plan.json --to SOURCE --site site.yaml --yes")
	p.wantEvents("shutdown c")

	p.run(0, "snapshot SOURCE --site site.yaml --history 0 --out s.json")
	s := saved(t, "s.json")
	if c := s.Hosts[2]; c.State != cluster.Off || c.Maintenance || len(s.VMs) != 2 || len(s.Stopped) != 2 ||
		len(s.Rules) != 1 || s.Describe(0) != "pin (101 (guest-101)) to a, b [needs bridge vmbr7]" {
		t.Fatalf("got %+v", s)
	}
	// An earlier release noted no stopped guests.
	if err := state.Folder("state").Update(func(m *state.Memory) {
		sleeper := m.Asleep["c"]
		sleeper.Stopped = nil
		m.Asleep["c"] = sleeper
	}); err != nil {
		t.Fatal(err)
	}
	p.run(0, "plan s.json --drain a --out plan.json")
	p.run(0, "apply plan.json --to SOURCE --site site.yaml --yes")
	if p.NodeOf(100) != "c" || p.NodeOf(101) != "b" {
		t.Errorf("events are %q", p.Events())
	}
}

func TestProxmoxDryRunSeesAChangedBridge(t *testing.T) {
	p := haChain(t, false, 1)
	p.Edit(func(c *fake.Cluster) {
		c.Nodes[1].Bridges, c.Guests[1].Config = []string{"vmbr7"}, fake.Object{"net0": "bridge=vmbr7"}
	})
	p.fails(1, "apply plan.json --to SOURCE", "bridge vmbr7")
}

func TestProxmoxFiveMovesTakeTensOfCalls(t *testing.T) {
	c := fake.Cluster{Nodes: []fake.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}}}
	for i := range 15 {
		c.Guests = append(c.Guests, fake.Guest{ID: 100 + i, Node: c.Nodes[i%3].Name})
	}
	p := startProxmoxSite(t, c)
	p.run(0, "snapshot SOURCE --history 0 --out s.json")
	p.run(0, "plan s.json --goal repair --drain a --out plan.json")
	before := p.Calls()
	p.run(0, "apply plan.json --to SOURCE --yes")
	calls := p.Calls() - before
	if t.Log(calls); calls >= 100 || len(p.Events()) != 10 {
		t.Errorf("%d calls for %q", calls, p.Events())
	}
}

func TestAddressesOfOneClusterShareTheirState(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	c := fake.Cluster{Name: "lab", Nodes: []fake.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}}}
	p := startProxmoxSite(t, c)
	second := fake.Start(t, c)
	c.Name = "other"
	foreign := fake.Start(t, c)
	// Before addresses were joined, each had a folder of its own.
	for host, server := range map[string]*fake.Server{"a": p.Server, "b": second} {
		folder, _ := state.Default(strings.TrimPrefix(server.Source, "proxmox://"))
		p.run(0, fmt.Sprintf("cordon %s %s --fingerprint %s --state %s", server.Source, host, server.Fingerprint, folder))
	}
	for i, want := range []string{"a", "ab", "ab", ""} {
		server, cordoned := []*fake.Server{p.Server, second, p.Server, foreign}[i], ""
		p.run(0, fmt.Sprintf("snapshot %s --fingerprint %s --history 0 --out s.json", server.Source, server.Fingerprint))
		for _, h := range saved(t, "s.json").Hosts {
			if h.Cordoned {
				cordoned += h.ID
			}
		}
		if cordoned != want {
			t.Errorf("look %d: %q are cordoned, want %q", i+1, cordoned, want)
		}
	}
}
