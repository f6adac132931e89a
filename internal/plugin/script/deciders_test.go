package script_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/cli"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func save(t *testing.T, text string) string { return saveAs(t, "mine.star", text) }

func saveAs(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func run(t *testing.T, command, policy string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = cli.Run(t.Context(), append(strings.Fields(command), "--policy", policy), &out, &errs)
	return code, out.String(), errs.String()
}

const (
	placing    = "place examples/vms.csv --hosts examples/vms-hosts.csv"
	admitting  = "admit examples/bookings.csv --hosts examples/bookings-hosts.csv"
	scheduling = "schedule examples/jobs.csv"
	simulating = "simulate examples/day-night.yaml"
	planning   = "plan examples/cluster.yaml --goal energy"
)

func TestScriptsMatchTheirTwinsInGo(t *testing.T) {
	t.Chdir(testenv.Root(t))
	for _, c := range [][3]string{
		{placing, "best-fit", "examples/policies/place.star"},
		{placing, "list", save(t, "def place(vm, hosts): return min(hosts, key = lambda h: h.booked)")},
		{admitting, "fcfs", save(t, "def admit(request, hosts): return ([h for h in hosts if h.delay == 0] + [None])[0]")},
		{scheduling, "sjf", save(t, "def pick(jobs, cluster): return min(jobs, key = lambda j: j.duration)")},
	} {
		_, want, _ := run(t, c[0]+" --json", c[1])
		code, got, stderr := run(t, c[0]+" --json", c[2])
		if code != 0 || !strings.Contains(got, c[2]) || strings.ReplaceAll(got, c[2], c[1]) != want {
			t.Errorf("%s: exit %d %s\ngot %.600s\nwant %.600s", c[1], code, stderr, got, want)
		}
	}
}

func TestFaultsExitWithTwo(t *testing.T) {
	t.Chdir(testenv.Root(t))
	const unsafe = "def consolidate(hosts, vms):\n  for vm in vms:\n    move(vm, hosts[0])"
	for _, c := range [][3]string{
		{placing, "def place(vm, hosts): return vm", "mine.star:1: place returned vm("},
		{placing, unsafe, "needs def place(vm, hosts)"},
		{scheduling, "def pick(jobs, cluster): return 0", "mine.star:1: pick returned 0"},
		{simulating, unsafe, "mine.star:3: move: "},
		{planning, unsafe, "mine.star:3: move: "},
		{simulating, "undo()\ndef consolidate(hosts, vms): pass", "mine.star:1: undo: it works only inside consolidate"},
		{simulating, "def consolidate(hosts, vms): undo()", "no move to take back"},
		{simulating, "def consolidate(hosts, vms): return []", "must return nothing"},
	} {
		if code, _, stderr := run(t, c[0], save(t, c[1])); code != 2 || !strings.Contains(stderr, c[2]) {
			t.Errorf("%q: exit %d, %s", c[1], code, stderr)
		}
	}
}

func TestAnyMoveThatFitsPassesTheChecker(t *testing.T) {
	t.Chdir(testenv.Root(t))
	restless := save(t, `
def any_of(items): return items[int(random() * len(items))]
def consolidate(hosts, vms):
    keep_on(any_of(hosts))
    for vm in [any_of(vms) for _ in range(3)] * 2:
        host = any_of(hosts)
        if host.fits(vm):
            move(vm, host)
            if random() < 0.3: undo()
`)
	for _, command := range []string{simulating, planning, planning + " --seed 2", planning + " --seed 3"} {
		if code, _, stderr := run(t, command, restless); code != 0 {
			t.Errorf("%s: exit %d, %s", command, code, stderr)
		}
	}
}

func TestMovesUpdateTheViewAndSwitchHosts(t *testing.T) {
	size := cluster.Resources{cluster.CPU: 4 * cluster.Core, cluster.Memory: 8 * cluster.GiB}
	s := &cluster.Snapshot{
		Hosts: []cluster.Host{{ID: "a", Size: size}, {ID: "b", Size: size, State: cluster.Off}, {ID: "c", Size: size}, {ID: "d", Size: size}},
		VMs:   []cluster.VM{{ID: "v", Size: cluster.Resources{2 * cluster.Core, 2 * cluster.GiB}, History: cluster.History{CPU: []float32{1, 0.5}}}},
	}
	policy, err := consolidate.New(save(t, `
def consolidate(hosts, vms):
    a, b, c, d = hosts
    v = vms[0]
    move(v, c)
    undo()
    move(v, b)
    keep_on(d)
    got = (v.host, b.vms, a.usage, b.usage, b.usage_with(v), c.usage_with(v), b.memory_promised, b.fits(v), v.history, v.cores, v.memory)
    if got != (b, [v], 0, 0.25, 0.25, 0.25, 0.25, False, [1, 0.5], 2, 2): fail(got)
`), 1)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := policy.Plan(s)
	if err != nil || cluster.Check(s, plan) != nil || len(plan.Moves) != 1 || !reflect.DeepEqual([][]int{plan.PowerOn, plan.PowerOff}, [][]int{{1}, {0, 2}}) {
		t.Errorf("%+v, %v", plan, err)
	}
}
