package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/driver/proxmox"
	"github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
)

// proxmoxSite runs commands against a stand-in, in a folder of its own, and
// checks that the token reaches no output and no file.
type proxmoxSite struct {
	*proxmoxtest.Server
	t *testing.T
}

func startProxmoxSite(t *testing.T, c proxmoxtest.Cluster) proxmoxSite {
	t.Chdir(t.TempDir())
	t.Setenv(proxmox.TokenVariable, proxmoxtest.Token)
	t.Cleanup(func() {
		if err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
			if text, _ := os.ReadFile(path); strings.Contains(string(text), proxmoxtest.Secret) {
				t.Errorf("%s holds the token", path)
			}
			return err
		}); err != nil {
			t.Error(err)
		}
	})
	return proxmoxSite{proxmoxtest.Start(t, c), t}
}

func (p proxmoxSite) run(code int, line string) string {
	p.t.Helper()
	args := strings.Fields(strings.ReplaceAll(line, "SOURCE", p.Source+" --state state --fingerprint "+p.Fingerprint))
	var stdout, stderr strings.Builder
	got := Run(p.t.Context(), args, &stdout, &stderr)
	output := stdout.String() + stderr.String()
	if got != code || strings.Contains(output, proxmoxtest.Secret) {
		p.t.Fatalf("%s: exit code %d, want %d and no token in\n%s", line, got, code, output)
	}
	return output
}

// says runs a command that must succeed and print each of the parts.
func (p proxmoxSite) says(line string, parts ...string) {
	p.t.Helper()
	output := p.run(0, line)
	for _, part := range parts {
		if !strings.Contains(output, part) {
			p.t.Errorf("%s: %q is missing from\n%s", line, part, output)
		}
	}
}

func (p proxmoxSite) wantEvents(want ...string) {
	p.t.Helper()
	if got := p.Events(); !slices.Equal(got, want) {
		p.t.Errorf("events are %q, want %q", got, want)
	}
}

// haChain drains a. Guest 100 fits only on b, and only after 101 has left for c.
func haChain(t *testing.T, ignored bool, speed int) proxmoxSite {
	p := startProxmoxSite(t, proxmoxtest.Cluster{
		Nodes: []proxmoxtest.Node{{Name: "a"}, {Name: "b"}, {Name: "c", GiB: 32}},
		Guests: []proxmoxtest.Guest{
			{ID: 100, Node: "a", GiB: 48, HA: true}, {ID: 101, Node: "b", GiB: 24, HA: true, HAIgnores: ignored},
		},
		HADelay: 200 * time.Millisecond, MoveTime: 50 * time.Millisecond, Speed: speed,
	})
	p.run(0, "snapshot SOURCE --history 1h --out snapshot.json")
	p.run(0, "plan snapshot.json --goal repair --drain a --out plan.json")
	return p
}

func TestProxmoxHARequestIsNotTheMove(t *testing.T) {
	p := haChain(t, false, 1)
	p.run(0, "apply plan.json --to SOURCE")
	p.wantEvents()
	for range 2 {
		p.run(0, "apply plan.json --to SOURCE --yes --parallel 1")
		p.wantEvents("request 101 c", "start 101 c", "arrive 101 c", "request 100 b", "start 100 b", "arrive 100 b")
	}
}

func TestProxmoxIgnoredHARequestHoldsLaterMoves(t *testing.T) {
	p := haChain(t, true, 300)
	if output := p.run(1, "apply plan.json --to SOURCE --yes --parallel 1"); !strings.Contains(output, "left guest 101 on b") {
		t.Errorf("the cause is missing from\n%s", output)
	}
	p.wantEvents("request 101 c")
}

// planForEnergy plans to empty two of five nodes.
func planForEnergy(t *testing.T) proxmoxSite {
	var c proxmoxtest.Cluster
	for i, name := range []string{"a", "b", "c", "d", "e"} {
		c.Nodes = append(c.Nodes, proxmoxtest.Node{Name: name})
		c.Guests = append(c.Guests, proxmoxtest.Guest{ID: 100 + i, Node: name, CPU: 0.1})
	}
	p := startProxmoxSite(t, c)
	const settings = "version: 1\nall_hosts: {may_sleep: true, power: {idle: 100, full: 300}}\n"
	if err := os.WriteFile("site.yaml", []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	p.says("snapshot SOURCE --site site.yaml --out snapshot.json", "a stays on in spite of may_sleep: it serves the API")
	p.run(0, "plan snapshot.json --goal energy --out plan.json")
	return p
}

func TestDryRunFindsThatAnOccupiedNodeCannotBeWoken(t *testing.T) {
	p := planForEnergy(t)
	p.Edit(func(c *proxmoxtest.Cluster) {
		for i := range c.Nodes {
			c.Nodes[i].NoMAC = true
		}
	})
	if output := p.run(1, "apply plan.json --to SOURCE --site site.yaml"); !strings.Contains(output, "no way to wake it") {
		t.Errorf("the cause is missing from\n%s", output)
	}
	p.wantEvents()
}

func TestProxmoxEnergyPlanKeepsQuorum(t *testing.T) {
	p := planForEnergy(t)
	p.says("apply plan.json --to SOURCE --site site.yaml", "power off")
	p.wantEvents()
	p.run(0, "apply plan.json --to SOURCE --site site.yaml --yes")
	if events := strings.Join(p.Events(), ", "); strings.Count(events, "shutdown") != 2 || strings.Count(events, "arrive") != 2 {
		t.Errorf("want two nodes emptied and shut down, got: %s", events)
	}
}
