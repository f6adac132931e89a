package proxmox_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver/proxmox"
	"github.com/tonnage/tonnage/internal/input/source"
	fake "github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/snapshot"
)

func nodes(names string) (list []fake.Node) {
	for _, name := range names {
		list = append(list, fake.Node{Name: string(name)})
	}
	return list
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want it to hold %q", got, want)
	}
}

func start(t testing.TB, c fake.Cluster) (*fake.Server, *proxmox.Cluster) {
	t.Helper()
	server := fake.Start(t, c)
	return server, connect(t, server)
}

func connect(t testing.TB, server *fake.Server) *proxmox.Cluster {
	t.Helper()
	client, err := proxmox.New(proxmox.Config{URL: server.Source, Token: fake.Token, Fingerprint: server.Fingerprint})
	must(t, err)
	t.Cleanup(func() { must(t, client.Close()) })
	return client
}

// take returns a snapshot as it is read back from a file.
func take(t *testing.T, c fake.Cluster, history time.Duration) *cluster.Snapshot {
	t.Helper()
	_, client := start(t, c)
	s, err := client.Snapshot(t.Context(), history)
	must(t, err)
	path := filepath.Join(t.TempDir(), "snapshot.json")
	must(t, source.WriteFile(path, func(w io.Writer) error { return snapshot.Write(w, s) }))
	s, _, err = snapshot.Read(path)
	must(t, err)
	return s
}

var guestNames = regexp.MustCompile(` \(guest-\d+\)`)

func wantRules(t *testing.T, s *cluster.Snapshot, want ...string) {
	t.Helper()
	var got []string
	for rule := range s.Rules {
		got = append(got, guestNames.ReplaceAllString(s.Describe(rule), "")+map[bool]string{true: " preferred"}[s.Rules[rule].Prefer])
	}
	if !slices.Equal(got, want) {
		t.Errorf("rules are\n%q, want\n%q", got, want)
	}
}

func TestPublicSample(t *testing.T) {
	text, err := os.ReadFile(testenv.Shared(t, "data/inventory/proxmox-cluster-resources.json"))
	must(t, err)
	var sample struct{ Data any }
	must(t, json.Unmarshal(text, &sample))
	s := take(t, fake.Cluster{Nodes: []fake.Node{{Name: "node2"}}, Guests: []fake.Guest{{ID: 100, Node: "node2"}},
		Replies: map[string]any{"/cluster/resources": sample.Data}}, 0)
	var total cluster.Resources
	for _, host := range s.Hosts {
		total = total.Add(host.Size)
	}
	if len(s.Hosts) != 4 || total != (cluster.Resources{28 * cluster.Core, 132807901184}) || len(s.VMs) != 1 {
		t.Fatalf("%d hosts of %v in all, and %d VMs", len(s.Hosts), total, len(s.VMs))
	}
	if vm := s.VMs[0]; vm.ID != "100" || vm.Labels["name"] != "server1" || s.Hosts[vm.Host].ID != "node2" ||
		math.Abs(vm.Demand()-24.90602) > 1e-5 || vm.MemoryDemand() != 842551296 {
		t.Errorf("got %+v", vm)
	}
}

func TestWhatCannotMove(t *testing.T) {
	c := fake.Cluster{
		Nodes: []fake.Node{{Name: "a"}, {Name: "b", Maintenance: true}, {Name: "c", NoStorage: true}, {Name: "d", Offline: true}},
		Guests: []fake.Guest{
			{ID: 100, Node: "a", CPU: 0.25, Config: fake.Object{"ide2": "none,media=cdrom", "serial0": "socket", "usb0": "host=spice"}},
			{ID: 101, Node: "a", Config: fake.Object{"virtio1": "local:101/disk.raw,size=1G"}},
			{ID: 102, Node: "a", Config: fake.Object{"hostpci0": "0000:01:00"}},
			{ID: 103, Node: "b", Lock: "backup"}, {ID: 104, Node: "b", Container: true},
			{ID: 105, Node: "b", Tags: "web;plb_ignore_dev"}, {ID: 106, Node: "d"},
			{ID: 107, Node: "a", Template: true}, {ID: 108, Node: "a", Stopped: true},
		},
	}
	want := []string{"", "local disk (local:101/disk.raw)", "hostpci0", "backup", "restarts", "plb_ignore_dev", "no statistics"}
	for _, c.Version = range []int{8, 9} {
		for _, c.Lacks = range [][]string{nil, {"VM.Migrate"}} {
			s := take(t, c, 0)
			if len(s.VMs) != len(want) || s.VMs[0].Fixed != "" || s.VMs[0].Demand() != 500 {
				t.Fatalf("got %+v", s.VMs)
			}
			for i, reason := range want {
				wantText(t, s.VMs[i].Fixed, reason)
			}
			if !s.Hosts[0].KeepOn || !s.Hosts[1].Maintenance || s.Hosts[3].State != cluster.Unknown ||
				s.MinHostsOn != 3 || s.Overcommit.CPU != cluster.Unlimited() {
				t.Errorf("got %+v", s)
			}
			wantRules(t, s, "pin (100, 101, 102, 103, 104, 105) to a, b, d [storage ceph]", "pin (101) to a [local disk]", "pin (102) to a [local device]")
			wantText(t, s.Stopped, "[{107 guest-107 0 <nil>} {108 guest-108 0 <nil>}]")
		}
	}
}

func TestWarnings(t *testing.T) {
	one := []fake.Guest{{ID: 100, Node: "a", HA: true}}
	if s := take(t, fake.Cluster{Nodes: nodes("abc"), Guests: one}, time.Hour); len(s.Warnings) > 0 {
		t.Errorf("a healthy cluster has warnings: %q", s.Warnings)
	}
	for want, c := range map[string]fake.Cluster{
		"VM.Audit on all of /vms":  {Lacks: []string{"VM.Audit"}},
		"VM.Audit on /vms/100":     {Guests: []fake.Guest{{ID: 100, Node: "a", Hidden: true}}},
		"size of node a is hidden": {Lacks: []string{"Sys.Audit"}, Guests: one},
		"Datastore.Audit":          {Lacks: []string{"Datastore.Audit"}},
		"VM.Migrate":               {Lacks: []string{"VM.Migrate"}, Guests: one},
		"rebalancer is on":         {Rebalancer: true},
		"not quorate":              {Nodes: []fake.Node{{Name: "a"}, {Name: "b", Offline: true}}},
		"could not be checked":     {Guests: one, Replies: map[string]any{"/nodes/a/qemu/100/config": 7}},
	} {
		if c.Nodes == nil {
			c.Nodes = nodes("abc")
		}
		wantText(t, take(t, c, 0).Warnings, want)
	}
}

func TestGroups(t *testing.T) {
	c := fake.Cluster{Nodes: nodes("abcd"), Groups: []fake.Object{
		{"group": "back", "nodes": "a:1,b:2,c:2"}, {"group": "free", "nodes": "a", "nofailback": 1},
		{"group": "next", "nodes": "d:5,a"}, {"group": "only", "nodes": "a:2,b", "restricted": 1, "nofailback": 1},
	}}
	c.Nodes[3].Maintenance = true
	for i, group := range c.Groups {
		c.Guests = append(c.Guests, fake.Guest{ID: 100 + i, Node: "a", HA: true, Group: fmt.Sprint(group["group"])})
	}
	for _, c.Version = range []int{8, 9} {
		wantRules(t, take(t, c, 0), "pin (100) to b, c [HA group back: HA moves 100 back unless b and c are in maintenance] preferred",
			"pin (102) to a, d [HA group next: HA moves 102 back unless a and d are in maintenance] preferred", "pin (103) to a, b [HA group only]")
	}
}

func TestRulesAndTags(t *testing.T) {
	s := take(t, fake.Cluster{Nodes: nodes("abc"), Guests: []fake.Guest{
		{ID: 100, Node: "a", HA: true, Tags: "plb_pin_c"}, {ID: 101, Node: "a", HA: true, NoFailback: true},
		{ID: 102, Node: "a", HA: true, Container: true, Tags: "plb_anti_affinity_db"},
		{ID: 103, Node: "a", Tags: "plb_anti_affinity_db,plb_affinity_web plb_pin_a;plb_pin_b"},
		{ID: 104, Node: "a", Tags: "plb_affinity_web"}, {ID: 105, Node: "a", Tags: "plb_pin_typo"},
	}, Rules: []fake.Object{
		{"rule": "home", "type": "node-affinity", "nodes": "a:2,b:1", "strict": 1, "resources": "vm:100,vm:101"},
		{"rule": "off", "type": "resource-affinity", "affinity": "positive", "resources": "vm:100,vm:101", "disable": 1},
		{"rule": "split", "type": "resource-affinity", "affinity": "negative", "resources": "vm:101,ct:102,vm:999"},
	}}, 0)
	wantRules(t, s, "pin (100, 101) to a, b [HA rule home]", "pin (100) to a [HA rule home: HA moves 100 back unless a is in maintenance] preferred",
		"apart (101, 102) [HA rule split]",
		"pin (103) to a, b [tag plb_pin_a, plb_pin_b]", "together (103, 104) [tag plb_affinity_web]", "apart (102, 103) [tag plb_anti_affinity_db]")
	wantText(t, s.VMs[0].Fixed, "plb_pin_c contradicts")
	wantText(t, s.VMs[5].Fixed, "allows no node")
}

func TestHistorySteps(t *testing.T) {
	for version, step := range map[int]time.Duration{8: 3 * time.Hour, 9: 30 * time.Minute} {
		s := take(t, fake.Cluster{Version: version, Nodes: nodes("a"), Guests: []fake.Guest{{ID: 100, Node: "a", CPU: 0.25}}}, 72*time.Hour)
		if want := slices.Repeat([]float32{0.25}, int(72*time.Hour/step)); s.Step != step || !slices.Equal(s.VMs[0].History.CPU, want) {
			t.Errorf("version %d: step %v, history %v", version, s.Step, s.VMs[0].History.CPU)
		}
	}
}

func TestHistoryOfMixedStepsWithGaps(t *testing.T) {
	now := time.Now().Unix()
	rows := []fake.Object{{"time": now - 5400}, {"time": now - 3600, "cpu": 0.125}, {"time": now - 1800, "cpu": 0.5, "maxcpu": 1}}
	for ago := int64(29); ago > 0; ago-- {
		switch {
		case ago >= 20 && ago < 25:
			rows = append(rows, fake.Object{"time": now - 60*ago})
		case ago < 10 || ago >= 15:
			rows = append(rows, fake.Object{"time": now - 60*ago, "cpu": "0.5"})
		}
	}
	s := take(t, fake.Cluster{Nodes: nodes("a"), Guests: []fake.Guest{{ID: 100, Node: "a", CPU: 0.75, History: rows}}}, 2*time.Hour)
	cpu := s.VMs[0].History.CPU
	if len(cpu) != 90 && len(cpu) != 91 { // A second may pass before the snapshot.
		t.Errorf("90 minutes of data make %d samples", len(cpu))
	}
	for ago, want := range map[int]string{75: "0.125", 45: "0.25", 27: "0.5", 22: "NaN", 17: "0.5", 12: "NaN", 5: "0.5", 0: "0.75"} {
		if got := fmt.Sprint(cpu[len(cpu)-1-ago]); got != want {
			t.Errorf("%d minutes ago: got %s, want %s", ago, got, want)
		}
	}
}

func FuzzReplies(f *testing.F) {
	paths := []string{"/cluster/resources", "/nodes/a/qemu/100/rrddata", "/nodes/a/qemu/100/config", "/cluster/ha/rules"}
	f.Add(uint8(0), `[{"id":"node/a","type":"node","node":"a"},{"id":"qemu/1","type":"qemu","node":"a","maxcpu":1e17}]`)
	f.Add(uint8(1), `[{"time":-1e18,"cpu":1e18},{"time":1e18,"mem":"3"}]`)
	f.Add(uint8(2), `{"scsi0":"=,:","mp0":7}`)
	f.Add(uint8(3), `[{"type":"node-affinity","nodes":":,a:x","resources":"vm:100,vm:100"}]`)
	server, client := start(f, fake.Cluster{Nodes: nodes("ab"), Guests: []fake.Guest{{ID: 100, Node: "a", HA: true}}})
	f.Fuzz(func(t *testing.T, path uint8, reply string) {
		server.Edit(func(c *fake.Cluster) { c.Replies = map[string]any{paths[int(path)%len(paths)]: json.RawMessage(reply)} })
		if s, err := client.Snapshot(t.Context(), time.Hour); err == nil {
			must(t, cmp.Or(s.Validate(), snapshot.Write(io.Discard, s)))
		}
	})
}

func TestPrecheckBarsANodeForAnyReasonButAGuestThatMayLeave(t *testing.T) {
	server := fake.Start(t, fake.Cluster{Nodes: nodes("abcd"), Guests: []fake.Guest{{ID: 100, Node: "a"}, {ID: 101, Node: "d"}}, Replies: map[string]any{
		"/nodes/a/qemu/100/migrate": fake.Object{"not_allowed_nodes": fake.Object{
			"b": fake.Object{"unavailable_storages": []string{}},
			"c": fake.Object{"a-later-reason": fake.Object{"version": "9.2.0"}},
			"d": fake.Object{"blocking-ha-resources": []fake.Object{{"sid": "vm:101"}}},
		}},
	}})
	c, err := proxmox.New(proxmox.Config{URL: server.URL, Token: fake.Token, Fingerprint: server.Fingerprint})
	must(t, err)
	defer c.Close()
	s, err := c.Snapshot(t.Context(), 0)
	must(t, err)
	if len(s.Rules) != 1 || !slices.Equal(s.Rules[0].Hosts, []int{0, 1, 3}) {
		t.Errorf("rules are %+v, want a pin to all but c", s.Rules)
	}
}
