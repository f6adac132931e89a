package script_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func needPython(t *testing.T) {
	t.Helper()
	testenv.Python(t)
	t.Chdir(testenv.Root(t))
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// everything makes each choice hang on every field of every object, so one stale value in the other process changes the result.
const everything = `
state = [1]
def mix(x):
    if x == None:
        x = 7
    elif type(x) == type(""):
        x = len(x)
    elif type(x) == type({}):
        x = [[k, x[k]] for k in x]
    elif type(x) == type(True):
        x = 1 if x else 2
    elif hasattr(x, "cores"):
        x = x.id
        return mix(x)
    if type(x) == type([]):
        for item in x[:5] + x[5:][-5:]:
            mix(item)
        x = len(x)
    state[0] = (state[0] * 31 + int(x * 4096) + (1 if type(x) == type(0.5) else 0)) % 1000003

def look(things):
    for thing in things:
        for name in dir(thing):
            if name in ("price_at", "carbon_at"):
                mix(getattr(thing, name)(7200))
            elif name[0] != "_" and name not in ("fits", "usage_with"):
                mix(getattr(thing, name))

def one_of(items):
    mix(random())
    return items[state[0] % len(items)]

def consolidate(hosts, vms):
    look(hosts + vms)
    mix(now())
    keep_on(one_of(hosts))
    for _ in range(2 if vms else 0):
        vm = one_of(vms)
        mix([h.usage_with(vm) for h in hosts])
        room = [h for h in hosts if h.fits(vm)]
        if room:
            move(vm, one_of(room))
            mix([[h.usage_with(vm), h.fits(vm)] for h in hosts])
            if one_of([False, False, True]):
                undo()
            look(hosts + [vm])
            hosts[0].vms.append(vm)

def place(vm, hosts):
    look([vm] + hosts)
    return one_of(hosts)

def admit(request, hosts):
    look([request] + hosts)
    return one_of(hosts + [None])

def pick(jobs, cluster):
    look([cluster] + cluster.waiting + cluster.hosts)
    job = one_of(jobs)
    start_on(one_of([h for h in cluster.hosts if h.fits(job)]))
    return job
`

func TestPythonAndStarlarkDecideAlike(t *testing.T) {
	testenv.Long(t)
	needPython(t)
	churn := saveAs(t, "churn.yaml", `version: 1
hosts: [{name: h, count: 3, cpu: 8, memory: 32GiB, gpus: 2, gpu_model: T4, resources: {seats: 4}, labels: {rack: a}}]
vms:
  - {name: web, cpu: 2, memory: 4GiB, labels: {tier: web}}
  - {name: early, count: 2, cpu: 1, memory: 1GiB, gpu: 0.5, gpu_models: [T4], leave: 2h}
  - {name: late, count: 2, cpu: 1, memory: 1GiB, resources: {seats: 1}, where: {rack: a}, arrive: 1h}
duration: 3h
`)
	// In so many samples a history loses some at its front.
	traced := saveAs(t, "traced.yaml", `version: 1
hosts: [{name: h, count: 2, cpu: 8, memory: 32GiB}]
vms: [{name: web, cpu: 2, memory: 4GiB}]
usage: {generate: {vms: 2, duration: 26h}}
`)
	jobs := "schedule " + saveAs(t, "jobs.csv", strings.Join(strings.Split(read(t, "examples/jobs.csv"), "\n")[:25], "\n"))
	for _, command := range []string{
		"simulate " + traced, "simulate " + churn, "simulate " + churn + " --set placement=SELF", planning, admitting, placing, jobs,
		"place examples/vms.csv --hosts examples/vms-hosts.csv --online",
	} {
		// Starlark refuses a name that the decider does not offer, even if it is never used.
		absent := "move, undo, keep_on, now, start_on = [None] * 5"
		if strings.HasPrefix(command, "simulate") && !strings.Contains(command, "SELF") || command == planning {
			absent = "start_on = None"
		} else if command == jobs {
			absent = "move, undo, keep_on, now = [None] * 4"
		}
		star, python := save(t, absent+everything), saveAs(t, "mine.py", absent+everything)
		result := func(policy, seed string) string {
			consolidation := policy
			if strings.Contains(command, "SELF") {
				consolidation = "thr-mmt"
			}
			code, stdout, stderr := run(t, strings.ReplaceAll(command, "SELF", policy)+" --json --seed "+seed, consolidation)
			if code != 0 {
				t.Fatalf("%s: exit %d, %s", command, code, stderr)
			}
			return regexp.MustCompile(`"seed": \d+|"(created|time|taken)": "[^"]*"`).ReplaceAllString(strings.ReplaceAll(stdout, policy, "POLICY"), "")
		}
		if want, got := result(star, "1"), result(python, "1"); got != want {
			t.Errorf("%s:\nPython %.900s\nStarlark %.900s", command, got, want)
		} else if result(star, "2") == want {
			t.Errorf("%s: the result does not show the policy's choices", command)
		}
	}
}

func TestFaultsOfProgramsExitWithTwo(t *testing.T) {
	needPython(t)
	const ready = "#!/bin/sh\nread -r hello\necho '{\"ready\":1}'\nread -r call\n"
	for _, c := range [][4]string{
		{placing, "mine.py", "def f():\n  1 / 0\ndef place(vm, hosts):\n  f()", `(?s)mine.py:2: ZeroDivisionError.*Traceback.*line 4, in place.*line 2, in f`},
		{placing, "mine.py", "\ndef place(vm hosts): pass", `mine.py:2: SyntaxError`},
		{placing, "mine.py", "from tonnage.policy import move\ndef consolidate(hosts, vms): pass", `needs def place\(vm, hosts\)`},
		{placing, "mine.py", "\ndef place(vm, hosts): return vm", `mine.py:2: place returned vm\(`},
		{placing, "mine.py", "def place(vm, hosts): return hosts", `returned a list`},
		{placing, "mine.py", "def place(vm, hosts): return 'x' * 2**21", `more than 1 MiB`},
		{placing, "mine.py", "def place(vm, hosts): vm.cores = 1", `mine.py:1: .*cannot be set`},
		{placing, "mine.py", "k = []\ndef place(vm, hosts):\n  k.append(vm)\n  k[0].cores", `mine.py:4: .*from an earlier call`},
		{placing, "mine.py", "import os\ndef place(vm, hosts): os._exit(3)", `mine.py:2: it ended without an answer \(exit status 3\)`},
		{placing, "mine.py:hihg=1", "setting('high', 1)\ndef place(vm, hosts): pass", `unknown setting "hihg"`},
		{placing, "mine.py:high=0.5", "setting('high', 1)\ndef place(vm, hosts): pass", `mine.py:1: setting: high: `},
		{placing, "mine.py", "import copy\ndef place(vm, hosts): copy.deepcopy(hosts)", `mine.py:2: .*a host cannot be copied`},
		{planning, "mine.py", "def consolidate(hosts, vms): move(vm=vms[0])", `move\(\) got an unexpected keyword`},
		{admitting, "mine.py", "def admit(request, hosts): return True", `admit returned true`},
		{scheduling, "mine.py", "import sys\ndef pick(jobs, cluster): sys.exit()", `mine.py:2: SystemExit`},
		{simulating, "mine.py", "def consolidate(hosts, vms):\n  for vm in vms: move(vm, hosts[0])", `mine.py:2: move: .*ask host.fits`},
		{planning, "mine.py", "def consolidate(hosts, vms): move(hosts[0], vms[0])", `mine.py:1: move: got host, want a vm`},
		{placing, "mine", ready + "echo hello there", `"hello there", which is no message`},
		{placing, "mine", ready + `echo '{"return":{"ref":9999}}'`, `returned a thing that is gone`},
		{placing, "mine", "#!/bin/sh\necho '{\"ready\":2}'", `version of the protocol`},
	} {
		name, settings, _ := strings.Cut(c[1], ":")
		policy := saveAs(t, name, c[2]) + ":" + settings
		if name == "mine" {
			policy = "exec:" + policy
		}
		if code, _, stderr := run(t, c[0], policy); code != 2 || !regexp.MustCompile(c[3]).MatchString(stderr) {
			t.Errorf("%q: exit %d, %s", c[2], code, stderr)
		}
	}
}

func TestAPolicyThatFailedStartsAfresh(t *testing.T) {
	needPython(t)
	size := cluster.Resources{cluster.CPU: 4 * cluster.Core, cluster.Memory: 8 * cluster.GiB}
	s := &cluster.Snapshot{Hosts: []cluster.Host{{ID: "a", Size: size}, {ID: "b", Size: size}}, VMs: []cluster.VM{{ID: "v", Size: cluster.Resources{cluster.Core, cluster.GiB}}}}
	policy, err := consolidate.New(saveAs(t, "mine.py", `rounds = []
def consolidate(hosts, vms):
    move(hosts[0].vms[0], hosts[1])
    rounds.append(1)
    assert len(rounds) < 2
`), 1)
	if err != nil {
		t.Fatal(err)
	}
	for round, fails := range []bool{false, true, false, true} {
		if plan, err := policy.Plan(s); (err != nil) != fails || !fails && len(plan.Moves) != 1 {
			t.Fatalf("round %d: %+v, %v", round, plan, err)
		}
	}
}

func TestTheStubAndTheManualNameEveryField(t *testing.T) {
	t.Chdir(testenv.Root(t))
	saved := filepath.Join(t.TempDir(), "hello")
	program := "exec:" + saveAs(t, "mine", fmt.Sprintf("#!/bin/sh\nhead -n 1 >%q", saved))
	offered := map[string][]string{}
	for _, command := range []string{simulating, admitting, placing, scheduling} {
		run(t, command, program)
		var hello struct {
			Functions []string
			Kinds     map[string]struct{ Fields, Methods []string }
		}
		if err := json.Unmarshal([]byte(read(t, saved)), &hello); err != nil {
			t.Fatal(err)
		}
		offered[""] = append(offered[""], hello.Functions...)
		for kind, has := range hello.Kinds {
			offered[kind] = slices.Concat(offered[kind], has.Fields, has.Methods)
		}
	}
	typed, class := map[string][]string{}, ""
	entries := regexp.MustCompile(`(?m)^class (\w+)(?:\((\w+)\))?|^    (?:def )?(\w+)[:(]|^def (\w+)`)
	for _, m := range entries.FindAllStringSubmatch(strings.ToLower(read(t, "python/src/tonnage/policy.pyi")), -1) {
		switch {
		case m[1] != "":
			class = m[1]
			if m[2] != "" {
				typed[class] = slices.Clone(typed[m[2]])
			}
		case m[3] != "":
			typed[class] = append(typed[class], m[3])
		default:
			typed[""] = append(typed[""], m[4])
		}
	}
	manual := read(t, "docs/researcher/own-policy.md")
	for _, kind := range slices.Sorted(maps.Keys(offered)) {
		want, got := slices.Compact(slices.Sorted(slices.Values(offered[kind]))), slices.Sorted(slices.Values(typed[kind]))
		if !slices.Equal(got, want) {
			t.Errorf("the stub of %q has %v, want %v", kind, got, want)
		}
		for _, name := range want {
			if !regexp.MustCompile("[`.]" + name + "[`(]").MatchString(manual) {
				t.Errorf("the manual lacks %s.%s", kind, name)
			}
		}
	}
}
