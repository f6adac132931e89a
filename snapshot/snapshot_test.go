package snapshot

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
)

const small = `hosts:
  - {id: a, cpu: 8, memory: 64, speed: 2500}
  - {id: b, cpu: 8, memory: 64}
vms:
  - {id: x, host: a, cpu: 2, memory: 80, cpu_used: 0.5, memory_used: 25%}
  - {id: y, host: a, cpu: 2, memory: 4}
  - {id: z, host: b, cpu: 2, memory: 4}
`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// randomSnapshot sets every field, with awkward numbers and text.
func randomSnapshot(seed uint64, vms, samples int) *cluster.Snapshot {
	rng := rand.New(rand.NewPCG(seed, 0))
	size := func() cluster.Resources {
		return cluster.Resources{1 + rng.Int64N(1e11), 1<<30 + rng.Int64N(1<<20)<<rng.IntN(31), rng.Int64N(1 << 44), rng.Int64N(1e4) * []int64{1, 1e6}[rng.IntN(2)]}
	}
	s := &cluster.Snapshot{
		Source: "cpu: [0.5, null] \"é😀\\\x7f\u0085\n", Warnings: []string{"null"}, Unmatched: []string{"x"},
		Stopped: []cluster.StoppedVM{{ID: "old", Name: "template", Host: 1}, {ID: "lost", Host: cluster.NoHost}}, Time: time.Duration(rng.Int64()), Step: 1 + time.Duration(rng.Int64N(1e12)),
		Overcommit: cluster.Overcommit{CPU: cluster.Unlimited(), Memory: rng.Float64(), CPUUsed: 0.8}, MinHostsOn: 2,
		Spares:    []cluster.Spare{{Count: 2}, {Count: 1, Across: "uri", Prefer: true}},
		Migration: []cluster.Migration{{}, cluster.LiveMigration(), {LinkShare: rng.Float64(), Parallel: 2}}[seed%3],
		Moving:    []cluster.Move{{VM: 1, From: 0, To: 1, GPUs: 0b11, Reason: "asked"}},
		Rules: []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 1}}, {Kind: cluster.Together, VMs: []int{2, 1}}, {Kind: cluster.Pin, VMs: []int{2}, Hosts: []int{3, 1}, Name: "disk"},
			{Kind: cluster.Spread, VMs: []int{0, 2}, Across: "uri", AtLeast: 2}, {Kind: cluster.Pin, VMs: []int{0}, Where: cluster.Labels{"uri": "a=b"}}, {Kind: cluster.NeverMove, VMs: []int{1}, Prefer: true}},
	}
	for i := range 5 {
		s.Hosts = append(s.Hosts, cluster.Host{
			ID: fmt.Sprint("0", i), Size: size(), Speed: float64(i) * 1e3 / 3, State: cluster.State(i), Reserved: rng.Int64N(1 << 30),
			Named: cluster.Amounts{{Name: "a\"b", Amount: rng.Int64N(1e15)}}, GPUs: 4, GPUModel: "T4", Fenced: i == 2,
			Maintenance: i == 1, Cordoned: i == 2, KeepOn: i == 2, FailureRate: rng.Float64(), Labels: map[string]string{"uri": "a=b", "": ""},
			Power: cluster.Power{Curve: []float64{rng.Float64(), 1e9}, OffWatts: rng.Float64(), Boot: cluster.Transition{Time: 1}, Shutdown: cluster.Transition{Watts: 3}},
		})
	}
	h := &s.Hosts[2]
	h.Threads, h.Reserved, h.NoMargin, h.OwnCPU, h.OwnMemory, h.UnknownLoad = 7, 0, true, 1, 3, "a cell is empty"
	for i := range vms {
		vm := cluster.VM{ID: fmt.Sprint("vm", i), Name: "web", Host: i%6 - 1, Size: size(), Speed: float64(i%2) * 700, Fixed: "local disk", MovedAt: s.Time / 2, Labels: map[string]string{"kind": "lxc"}}
		if vm.Host != cluster.NoHost {
			vm.GPUs, vm.Needs = 0b1010, &cluster.Needs{GPU: 2 * cluster.Whole, GPUModels: []string{"T4"}, Where: cluster.Labels{"x": "y"}, Named: cluster.Amounts{{Name: "licence", Amount: 1}}}
		}
		vm.History.Memory = []float32{7.038531e-26}
		for range samples {
			share := rng.Float32()
			if share < 0.1 {
				share = float32(math.NaN())
			}
			vm.History.CPU = append(vm.History.CPU, share)
		}
		s.VMs = append(s.VMs, vm)
	}
	disks := cluster.Amounts{cluster.LocalDisk("fast", rng.Int64N(1<<44))}
	s.VMs = append(s.VMs, cluster.VM{ID: "leaving", Stopped: true, Needs: &cluster.Needs{Named: disks}})
	s.Stopped = append(s.Stopped, cluster.StoppedVM{ID: "free", Terms: &cluster.Terms{}},
		cluster.StoppedVM{ID: "bound", Terms: &cluster.Terms{Disks: disks, Labels: cluster.Labels{"kind": "vm"}, Fixed: "locked", Hosts: []int{0, 2}, Why: "a pin"}})
	return s
}

var address = regexp.MustCompile(`\(0x[0-9a-f]+\)`)

// spell gives what VMs' needs hold in place of where they are.
func spell(value any) string {
	text := address.ReplaceAllString(fmt.Sprintf("%#v", value), "")
	switch v := value.(type) {
	case cluster.VM:
		text += fmt.Sprintf("%#v", v.Needs)
	case *cluster.Snapshot:
		for _, vm := range v.VMs {
			text += fmt.Sprintf("%#v", vm.Needs)
		}
		for _, vm := range v.Stopped {
			text += fmt.Sprintf("%#v", vm.Terms)
		}
	}
	return text
}

// same compares through text, in which a gap equals a gap.
func same(t *testing.T, got, want any) {
	t.Helper()
	if a, b := spell(got), spell(want); a != b {
		t.Fatalf("got  %s\nwant %s", a, b)
	}
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(60) {
		want := randomSnapshot(seed, 8, int(seed))
		var text, indented bytes.Buffer
		must(t, Write(&text, want))
		must(t, json.Indent(&indented, text.Bytes(), "", "\t"))
		for _, form := range []string{text.String(), indented.String()} {
			got, _, err := parse("s.json", form)
			must(t, err)
			same(t, got, want)
		}
	}
}

func TestRandomSnapshotSetsEveryField(t *testing.T) {
	s := randomSnapshot(1, 8, 3)
	for _, values := range [][]any{{*s}, {s.Hosts[1], s.Hosts[2]}, {s.VMs[3], s.VMs[8]}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(values[0])) {
			unset := func(value any) bool { return reflect.ValueOf(value).FieldByIndex(field.Index).IsZero() }
			if stored := field.Tag.Get("json") != "-"; stored && unset(values[0]) && unset(values[len(values)-1]) {
				t.Errorf("the round trip does not cover %T.%s", values[0], field.Name)
			}
		}
	}
}

func TestPackedHistoryPastTheLimitOfYAML(t *testing.T) {
	want := randomSnapshot(1, 200, 9000)
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	must(t, Write(zip, want))
	must(t, zip.Close())
	path := filepath.Join(t.TempDir(), "s.json.gz")
	must(t, os.WriteFile(path, packed.Bytes(), 0o600))
	got, _, err := Read(path)
	must(t, err)
	same(t, got.VMs[199], want.VMs[199])
}

func TestHandWritten(t *testing.T) {
	s, warnings, err := parse("s.yaml", small+`  - id: w
    host: b
    cpu: 1
    memory: 1
    history:
      cpu: [50%, null,
        0.25]
      memory:
        - gap
        - 1
rules: [never_move: [y]]`)
	must(t, err)
	gap := float32(math.NaN())
	same(t, s.VMs[0].History, cluster.History{CPU: []float32{0.25}, Memory: []float32{0.25}})
	same(t, s.VMs[3].History, cluster.History{CPU: []float32{0.5, gap, 0.25}, Memory: []float32{gap, 1}})
	same(t, []any{s.VMs[0].Speed, s.Hosts[0].KeepOn, s.VMs[1].Fixed != "", s.Migration, s.Step, len(warnings)},
		[]any{2500.0, false, true, cluster.LiveMigration(), 5 * time.Minute, 1})
}

var faults = map[string]string{
	"version: 2":      "install a newer one",
	"time: yesterday": "s.yaml:8:7: time: expected a date",
	"  - {id: x, host: a, cpu: 1, memory: 1}":                                           `8:10: vms.3.id: an earlier VM has the id "x"`,
	"  - {id: w, history: {cpu: [0.125, 0.25,\n    null]}, host: c, cpu: 1, memory: 1}": `9:19: vms.3.host: there is no host "c"`,
	"  - {id: w, host: a, cpu: 1, memory: 1, history: {cpu: [0.125, 0.125, -1]}}":       `8:71: vms.3.history.cpu.2: "-1" is negative`,
	"  - {id: w, host: a, cpu: 1, memory: 1, history: {cpu: [lifted_7]}}":               `"lifted_7" is not a share`,
	"rules: [apart: [x, q]]":                                                    `8:20: rules.0.apart.1: there is no VM "q"`,
	"rules: [apart: [x, x]]":                                                    "named twice",
	"rules: [{apart: [x, y], across: rak}]":                                     `no host has the label "rak"`,
	"rules: [{spare_hosts: 1, across: rack}]":                                   `rules.0.across: no host has the label "rack"`,
	"rules: [{spread: [x, y]}]":                                                 `needs "at_least"`,
	"rules: [{apart: [x, y], at_least: 2}]":                                     `takes no "at_least"`,
	"rules: [{pin: [x], where: {rack: r9}}]":                                    "no host has those labels",
	"rules: [apart: {app: db}]":                                                 "8:16: rules.0.apart: no VM has the labels app=db",
	"rules: [apart: {}]":                                                        "at least one label",
	"  - {id: w, host: a, cpu: 1, memory: 1, gpu: 1.5}":                         "vms.3: gpu must be a share of one device, or a whole number",
	"  - {id: w, host: a, cpu: 1, memory: 1, gpu: 1, gpu_devices: [0]}":         "must be its host's",
	"  - {id: w, host: a, cpu: 1, memory: 1, resources: {memory: 1}}":           "has a key of its own",
	"  - {id: w, host: a, cpu: 1, memory: 1, resources: {a: -1}}":               "resources.a: it must be 0, or from",
	"  - {id: w, host: a, cpu: 1, memory: 1, labels: [a=1, a=2]}":               `8:55: vms.3.labels: "a" is repeated`,
	"  - {id: w, host: a, cpu: 1, memory: 1, labels: {a=1}}":                    "write name: value",
	"  - {id: w, host: a, cpu: 1}":                                              `the key "memory" is missing`,
	"rules: [pin: [x]]":                                                         `needs "hosts"`,
	"rules: [{apart: [x, y], spare_hosts: 1}]":                                  "exactly one",
	"rules: [apart: [x, z], together: [x, y], together: [z, y]]":                "8:9: rules.0: apart (x, z) contradicts together (x, y) with together (z, y)",
	"rules: [{pin: [x], hosts: [a]}, {pin: [x], hosts: [b]}]":                   "rules.1: pin (x) to b contradicts pin (x) to a",
	"rules: [{pin: [x], hosts: [a]}, {pin: [y], hosts: [b]}, together: [x, y]]": "no host is left for y",
	"rules: [apart: [x, y], {pin: [x, y], hosts: [a]}]":                         "x and y may both run only on a",
	"moving: [{vm: x, from: b, to: a}]":                                         "does not take a VM from its host",
}

func TestFaults(t *testing.T) {
	for text, want := range faults {
		if _, _, err := parse("s.yaml", small+text); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestPlanRoundTrip(t *testing.T) {
	want := Plan{
		Plan: cluster.Plan{
			PowerOn: []int{1}, PowerOff: []int{0}, InTurn: true, Blocked: []cluster.Blocked{{VM: 2, Reason: "stuck"}},
			Moves: []cluster.Move{{VM: 1, To: 2}, {VM: 3, From: 2, Reason: "why"}, {VM: 7, To: 1, After: []int{0}}},
		},
		Goal: "energy", Drain: []int{3}, Basis: randomSnapshot(1, 8, 4), OutOfMoves: true, Notes: []string{"note"},
		After: &Figures{Imbalance: 1e-9, Hosts: []HostUse{{"00", 0.1, 0.2, 3, true}}},
	}
	var text strings.Builder
	must(t, WritePlan(&text, &want))
	got, err := parsePlan("p.json", text.String(), nil)
	must(t, err)
	for i := range want.Basis.VMs {
		want.Basis.VMs[i].History = cluster.History{}
	}
	if !reflect.DeepEqual(*got, want) {
		t.Errorf("got %+v from\n%s", got, &text)
	}
}

func TestHandWrittenMovesGoInTurn(t *testing.T) {
	s, _, err := parse("s.yaml", small)
	must(t, err)
	p, err := parsePlan("p.yaml", "moves: [{vm: y, to: b}, {vm: z, to: a, after: []}, {vm: y, to: a}]", s)
	must(t, err)
	same(t, p.Moves, []cluster.Move{{VM: 1, To: 1}, {VM: 2, From: 1}, {VM: 1, From: 1, After: []int{0, 1}}})
}

func FuzzRead(f *testing.F) {
	var text, plan strings.Builder
	must(f, Write(&text, randomSnapshot(2, 3, 4)))
	must(f, WritePlan(&plan, &Plan{Basis: randomSnapshot(2, 3, 4), Plan: cluster.Plan{Moves: []cluster.Move{{To: 1}}}}))
	f.Add(text.String())
	f.Add(plan.String())
	for text := range faults {
		f.Add(small + text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parsePlan("p", text, nil); err == nil {
			_ = cluster.Check(p.Drained(p.Basis), p.Plan) // It must not panic.
		}
		s, _, err := parse("s", text)
		if err != nil {
			if !fault.IsInput(err) {
				t.Fatal(err)
			}
			return
		}
		var first, second strings.Builder
		must(t, Write(&first, s))
		again, _, err := parse("again", first.String())
		must(t, err)
		must(t, Write(&second, again))
		same(t, second.String(), first.String())
	})
}

// BenchmarkMonth reads 10,000 VMs, each with a month of CPU samples 5 minutes apart.
func BenchmarkMonth(b *testing.B) {
	s := randomSnapshot(1, 10_000, 0)
	month := randomSnapshot(1, 3, 8640).VMs[0].History.CPU
	for i, share := range month {
		month[i] = float32(math.Round(float64(share)*1000) / 1000)
	}
	for i := range s.VMs {
		s.VMs[i].History.CPU = month
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "month.json"))
	must(b, err)
	must(b, Write(file, s))
	size, _ := file.Seek(0, io.SeekCurrent)
	must(b, file.Close())
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		_, _, err := Read(file.Name())
		must(b, err)
	}
}
