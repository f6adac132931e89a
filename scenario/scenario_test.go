package scenario

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

const mixed = `hosts:
  - {name: h, count: 2, cpu: 8, memory: 16, power: {idle: 100, full: 200}, boot: 1m}
vms:
  - {name: a, cpu: 1, memory: 1}
  - {name: w, count: 2, cpu: 3, memory: 1, sharing: strict, leave: 1h}
  - {name: b, cpu: 2, memory: 1}
tasks: {generate: {count: 3, length: 1000}}
usage: {generate: {vms: 5, duration: 1h}}
utilisation: {memory: 50%}
migration: {slowdown: 0, contend: false}
`

func load(t *testing.T, set map[string]string) (*Scenario, error) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte(mixed), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(t.Context(), path, Options{Set: set})
}

func TestEveryPartReachesTheConfig(t *testing.T) {
	s, err := load(t, map[string]string{"shortfall": "swap", "binding": "max-min", "overcommit.cpu": "unlimited"})
	if err != nil {
		t.Fatal(err)
	}
	c, err := s.Config("none")
	if err != nil {
		t.Fatal(err)
	}
	var vms []string
	for _, vm := range c.VMs {
		vms = append(vms, vm.ID+":"+cluster.CPU.Format(vm.Size[cluster.CPU])[:1])
	}
	for _, pair := range [][2]any{
		{strings.Join(vms, " "), "w-0:3 w-1:3 vm-0:1 vm-1:1 vm-2:1 vm-3:2 vm-4:2"},
		{c.VMs[1].Sharing, sim.StrictOrder},
		{c.VMs[1].Leave, time.Hour},
		{c.Hosts[1].ID, "h-1"},
		{c.Hosts[1].Power, cluster.Power{Curve: []float64{100, 200}, Boot: cluster.Transition{Time: time.Minute, Watts: 100}}},
		{*c.Migration, cluster.Migration{LinkShare: 0.5, Parallel: 4, HoldSource: true}},
		{c.Tasks[2].Detail.Memory.Use, workload.Constant(0.5)},
		{c.Shortfall, sim.Swap},
		{c.Binding, sim.MaxMin},
		{c.Overcommit, cluster.Overcommit{CPU: cluster.Unlimited()}},
		{c.Interval, 5 * time.Minute},
		{s.Policy, "best"},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got %v, want %v", pair[0], pair[1])
		}
	}
}

func TestRefusals(t *testing.T) {
	for set, want := range map[string]string{
		"hosts.h.count=1000000000": "limit of 1000000 hosts",
		"vms.w.count=1000000000":   "limit of 5000000 vms",
		"hosts.h.count=0":          "at least one host",
		"hosts.h.cpu=0":            "above 0",
		"hosts.h.speed=1e9":        "s.yaml:2:5: hosts.0: speed must be",
		"hosts.h.power=[100]":      "a curve needs",
		"hosts.h.power.full=":      "both idle and full",
		"vms.b.name=a":             "used twice",
		"vms.w.arrive=2h":          "s.yaml:5:68: vms.1.leave: a VM must leave after",
		"vms.w.count=":             "state a count",
		"tasks=absent.csv":         "does not exist",
		"tasks.path=s.yaml":        "either a path or generate",
		"usage.generate.vms=0":     "usage.generate: the count of VMs",
		"migration.model=instant":  "no other settings",
		"policy=thr-mtt":           "thr-mmt",
		"interval=0":               "at least 1ms",
	} {
		key, value, _ := strings.Cut(set, "=")
		if _, err := load(t, map[string]string{key: value}); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", set, err, want)
		}
	}
}

// FuzzCheck stops short of the traces, so that it opens no file that its input names.
func FuzzCheck(f *testing.F) {
	f.Add(mixed)
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := yamlfile.Parse("s.yaml", text)
		l := loader{doc: doc, options: Options{Tasks: "tasks.csv", Usage: "usage.csv"}}
		if err != nil || doc.Decode(&l.file, nil) != nil || l.check() != nil {
			return
		}
		if err := (&cluster.Snapshot{Hosts: hostsOf(t, &l)}).Validate(); err != nil {
			t.Errorf("accepted hosts that the model refuses: %v", err)
		}
		if vms := l.vms(nil); len(vms) == 0 || len(vms) > maxVMs {
			t.Errorf("accepted %d VMs for the tasks", len(vms))
		}
	})
}

func hostsOf(t *testing.T, l *loader) []cluster.Host {
	var config sim.Config
	l.file.Topology = ""
	if err := l.addHosts(&config); err != nil {
		t.Fatal(err)
	}
	return config.Hosts
}
