package kubernetes_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/testkit/kubetest"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

func node(name, metadata, spec string) string {
	return fmt.Sprintf(`{kind: Node, metadata: {name: %s, %s}, spec: {%s},
		status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110, nvidia.com/gpu: 2}, conditions: [{type: Ready, status: "True"}]}}`, name, metadata, spec)
}

const replicaSet = "apiVersion: apps/v1, kind: ReplicaSet, uid: web"

func pod(name, node, owner, metadata, spec string) string {
	if owner != "" {
		metadata += "ownerReferences: [{name: o, controller: true, " + owner + "}]"
	}
	return fmt.Sprintf(`{kind: Pod, metadata: {name: %s, namespace: ns, labels: {app: %[1]s}, %[3]s}, status: {conditions: [{type: Ready, status: "True"}]},
		spec: {nodeName: %[2]s, containers: [{name: c, resources: {requests: {cpu: 1, memory: 1Gi}}}], %[4]s}}`, name, node, metadata, spec)
}

// save writes objects as kubectl would.
func save(t *testing.T, objects ...string) string {
	items := make([]any, len(objects))
	for i, object := range objects {
		must(t, yaml.Unmarshal([]byte(object), &items[i]))
	}
	text, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	must(t, err)
	path := filepath.Join(t.TempDir(), "cluster.json")
	must(t, os.WriteFile(path, text, 0o600))
	return path
}

func read(t *testing.T, objects ...string) *cluster.Snapshot {
	source, err := site.Open(t.Context(), save(t, objects...), site.Options{})
	must(t, err)
	s, err := source.Snapshot(t.Context(), 0)
	must(t, err)
	return s
}

func TestPodsThatAreLeftAlone(t *testing.T) {
	const optIn = `annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}, `
	const scratch, claim = "volumes: [{name: v, emptyDir: {}}]", "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]"
	budget := func(name string, allowed int) string {
		return fmt.Sprintf("{kind: PodDisruptionBudget, metadata: {name: %s, namespace: ns}, spec: {selector: {matchLabels: {app: a}}}, status: {disruptionsAllowed: %d}}", name, allowed)
	}
	volume := func(spec string) []string {
		return []string{"{kind: PersistentVolumeClaim, metadata: {name: c, namespace: ns}, spec: {volumeName: pv}}", "{kind: PersistentVolume, metadata: {name: pv}, spec: {" + spec + "}}"}
	}
	for _, c := range []struct {
		want, owner, metadata, spec string
		more                        []string
	}{
		{owner: replicaSet},
		{want: "no controller", metadata: optIn},
		{want: "only ready replica", owner: "apiVersion: apps/v1, kind: ReplicaSet, uid: lone"},
		{owner: "apiVersion: apps/v1, kind: ReplicaSet, uid: lone", metadata: optIn},
		{want: "lose its progress", owner: "kind: Job, uid: web"},
		{want: "whether its Rollout", owner: "kind: Rollout, uid: web"},
		{want: "terminating", owner: replicaSet, metadata: `deletionTimestamp: "2026-01-01T00:00:00Z", `},
		{want: "safe-to-evict=false", owner: replicaSet, metadata: strings.Replace(optIn, "true", "false", 1)},
		{want: "do-not-disrupt", owner: replicaSet, metadata: `annotations: {karpenter.sh/do-not-disrupt: "true"}, `},
		{want: "prefer-no-eviction", owner: replicaSet, metadata: `annotations: {descheduler.alpha.kubernetes.io/prefer-no-eviction: ""}, `},
		{want: "its scheduler, volcano", owner: replicaSet, spec: "schedulerName: volcano"},
		{want: "resource claims", owner: replicaSet, spec: "resourceClaims: [{name: gpu}]"},
		{want: "system-critical", owner: replicaSet, spec: "priority: 2000000000"},
		{want: "tolerates a cordon", owner: replicaSet, spec: "tolerations: [{operator: Exists}]"},
		{want: "lose the data", owner: replicaSet, spec: scratch},
		{owner: replicaSet, spec: scratch, metadata: "annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: v}, "},
		{want: "understand its volume", owner: replicaSet, spec: "volumes: [{name: v, iscsi: {}}]"},
		{want: "is not known", owner: replicaSet, spec: claim},
		{want: "is local", owner: replicaSet, spec: claim, more: volume("local: {path: /a}")},
		{owner: replicaSet, spec: claim, more: volume("csi: {driver: d}")},
		{want: "shares the attached volume", owner: replicaSet, spec: claim, more: append(volume("csi: {driver: d}"), pod("c", "n1", replicaSet, "", claim))},
		{want: "no other node suits it, for its node affinity", owner: replicaSet, spec: "nodeSelector: {disk: ssd}"},
		{want: "which pods its affinity selects", owner: replicaSet, spec: "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k, namespaceSelector: {matchLabels: {a: b}}}]}}"},
		{want: "template names a node", owner: replicaSet, more: []string{"{kind: ReplicaSet, metadata: {uid: web}, spec: {template: {spec: {nodeName: n1}}}}"}},
		{want: "is gone", owner: replicaSet, more: []string{"{kind: ReplicaSet, metadata: {uid: other}}"}},
		{owner: replicaSet, more: []string{budget("one", 1)}},
		{want: "allows no eviction", owner: replicaSet, more: []string{budget("one", 0)}},
		{want: "two disruption budgets", owner: replicaSet, more: []string{budget("one", 1), budget("two", 1)}},
	} {
		s := read(t, append(c.more, node("n1", "", ""), node("n2", "", ""), pod("a", "n1", c.owner, c.metadata, c.spec), pod("b", "n2", replicaSet, "", ""))...)
		if got := s.VMs[0].Fixed; !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestDaemonsAreOverheadAndRequestsAreTrue(t *testing.T) {
	const port = "ports: [{hostPort: 80}], resources:"
	s := read(t, node("n1", "", ""), node("n2", "", ""), node("n3", "", ""), pod("b", "n1", replicaSet, "", ""),
		strings.Replace(pod("agent", "n2", "kind: DaemonSet", "", ""), "resources:", port, 1),
		strings.Replace(pod("done", "n1", replicaSet, "", ""), "status: {", "status: {phase: Succeeded, ", 1),
		strings.Replace(pod("a", "n1", replicaSet, "", `overhead: {cpu: 100m}, initContainers: [
			{restartPolicy: Always, resources: {requests: {cpu: 500m, nvidia.com/gpu: 1}}}, {resources: {requests: {cpu: 2}}}]`), "resources:", port, 1))
	h, a, ledger := s.Hosts[1], s.VMs[0], cluster.NewLedger(s)
	if h.Size[cluster.CPU] != 7*cluster.Core || h.Reserved != cluster.GiB || h.Named.Of("pods") != 109*cluster.Whole || h.GPUs != 2 {
		t.Errorf("the daemon's host is %+v", h)
	}
	if len(s.VMs) != 2 || a.Size[cluster.CPU] != 2_600_000 || a.Needs.GPU != cluster.Whole {
		t.Errorf("the first of %d VMs is %+v", len(s.VMs), a)
	}
	if obstacle := ledger.Obstacle(0, 1, 0); !strings.Contains(obstacle, "host port 80/TCP") || !ledger.Fits(0, 2) {
		t.Errorf("beside the daemon: %q", obstacle)
	}
}

func TestPlanSaysWhatHoldsEachNode(t *testing.T) {
	s := read(t, node("n1", "", ""), node("n2", "", ""), node("n3", "labels: {node-role.kubernetes.io/control-plane: ''}", ""),
		node("n4", "", "taints: [{key: new, effect: NoSchedule}]"), pod("bare", "n1", "", "", ""), pod("a", "n2", replicaSet, "", ""), pod("b", "n4", replicaSet, "", ""))
	if findings := cluster.Findings(s); len(findings) > 0 {
		t.Errorf("a taint that came after its pods is a finding: %v", findings)
	}
	options := plan.DefaultOptions()
	options.Goal = plan.Pack
	r, err := plan.Make(t.Context(), s, options)
	must(t, err)
	want := []string{"n1 stays: ns/bare holds it: it must not move: it has no controller, and would not come back.", "n3 stays: it runs the control plane."}
	if len(r.Moves) != 2 || !slices.Equal(r.PowerOff, []int{1, 3}) || !slices.Equal(r.Notes[:2], want) {
		t.Errorf("got %+v with %q", r.Plan, r.Notes)
	}
}

func TestBadSources(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	kubetest.Use(t, "missing")
	tonnage(t, 2, "snapshot kubernetes://", "set KUBECONFIG")
	if text := tonnage(t, 2, "check kubernetes://user:hunter2@prod", "no context"); strings.Contains(text, "hunter2") {
		t.Error(text)
	}
	for text, want := range map[string]string{
		`{"apiVersion": "v1", "items": []}`:                                    "it has no nodes",
		`{"apiVersion": "v1", "kind": "Node"}`:                                 "is no list",
		`{"kind": "PodList", "items": [{}]}`:                                   `item 1 has no "kind"`,
		`{"items": [{"kind": "Node", "status": {"allocatable": {"cpu": "x"}}}`: "item 1, a Node",
		`{"items": [{"kind": "Node"`:                                           "unexpected EOF",
		`{"items": [], "metadata": {"continue": "a"}}`:                         "first page",
	} {
		must(t, os.WriteFile("bad.json", []byte(text), 0o600))
		tonnage(t, 2, "plan bad.json", "bad.json", want)
	}
	saved := save(t, node("n1", "", ""))
	tonnage(t, 0, "plan "+saved+" --out plan.json")
	tonnage(t, 2, "apply plan.json --yes --to "+saved, "can only be read")
}

func TestSizeAndReplayTakeACluster(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	const spread = "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}]"
	objects := []string{
		node("n1", "labels: {zone: a}", ""), node("n2", "labels: {zone: b}", ""), node("n3", "labels: {zone: b}", ""), node("n4", "labels: {zone: a}", "taints: [{key: k, effect: NoSchedule}]"),
		pod("a", "n1", replicaSet, "", spread), pod("b", "n2", replicaSet, "", spread), pod("c", "n3", replicaSet, "", spread),
	}
	tonnage(t, 0, "size "+save(t, objects...)+" --host cpu=8,memory=32,resources.pods=110 --json", `"hosts": 2`)
	s := read(t, objects...)
	for i := range s.VMs {
		s.Step, s.VMs[i].History.CPU = 5*time.Minute, slices.Repeat([]float32{0.5}, 24)
	}
	var text bytes.Buffer
	must(t, snapshot.Write(&text, s))
	path := filepath.Join(t.TempDir(), "snapshot.json")
	must(t, os.WriteFile(path, text.Bytes(), 0o600))
	tonnage(t, 0, "replay "+path+" --goal pack", "best would have saved 40.0%")
}

func TestSizeCountsPodsAndSpreadsOverTheNewNodes(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	spreadBy := func(key string) string {
		spread := "topologySpreadConstraints: [{topologyKey: " + key + ", maxSkew: 1, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}]"
		var objects []string
		for i := range 4 {
			name := fmt.Sprint("n", i)
			objects = append(objects, node(name, fmt.Sprintf("labels: {kubernetes.io/hostname: %s, zone: z%d}", name, i), ""),
				pod("a"+name, name, replicaSet, "", spread), pod("b"+name, name, replicaSet, "", spread))
		}
		return save(t, objects...)
	}
	byNode := spreadBy("kubernetes.io/hostname")
	tonnage(t, 0, "size "+byNode+" --host cpu=4,memory=32", "It takes 2 hosts", "resources.pods=110, like those of today")
	tonnage(t, 0, "size "+byNode+" --host cpu=4,memory=32,resources.pods=3", "It takes 3 hosts")
	tonnage(t, 0, "size "+spreadBy("zone")+" --host cpu=4,memory=32", "It takes 4 hosts")
	tonnage(t, 0, "size "+byNode+" --vm cpu=0.01,memory=0.01", "take 432 more VMs")
}

func TestWhatHoldsANodeIsToldInFull(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	a, b := pod("a", "n1", replicaSet, "", ""), pod("b", "n1", replicaSet, "", "")
	bare := pod("bare", "n2", "", "", "")
	tonnage(t, 0, "plan --goal pack "+save(t, node("n1", "", ""), strings.Replace(node("n2", "", ""), "pods: 110", "pods: 2", 1), a, b, bare),
		"can take it as well as 1 more from there; n2 has 0 of pods left")
	tonnage(t, 0, "plan --goal pack "+save(t, node("n1", "", ""), node("n2", "", "taints: [{key: k, effect: NoSchedule}]"), node("n3", "", ""), a, b, bare),
		"can take it; on n2 it would break", "[tolerations]")
	tonnage(t, 0, "plan --goal pack "+save(t, node("n1", "", ""), strings.Replace(node("n2", "", ""), "True", "Unknown", 1), a, b, bare),
		"n1 stays: n2 cannot be reached, and what runs there may need the room.")
}

func TestSavedListsAsOtherToolsWriteThem(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	path := save(t, node("n1", "", ""))
	text, err := os.ReadFile(path)
	must(t, err)
	wide := []byte("\xff\xfe")
	for _, b := range text {
		wide = append(wide, b, 0)
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err = w.Write(text)
	must(t, errors.Join(err, w.Close()))
	for _, form := range [][]byte{append([]byte(`{"metadata": {},`), text[1:]...), append([]byte("\xef\xbb\xbf"), text...), wide, zipped.Bytes()} {
		must(t, os.WriteFile(path, form, 0o600))
		tonnage(t, 0, "snapshot "+path, "n1")
	}
}

func TestAFileOfOneNamespaceIsWarnedOf(t *testing.T) {
	objects := []string{node("n1", "", ""), pod("a", "n1", replicaSet, "", ""), "{kind: Namespace, metadata: {name: ns}}", "{kind: Namespace, metadata: {name: kube-system}}"}
	system := strings.Replace(pod("b", "n1", replicaSet, "", ""), "namespace: ns", "namespace: kube-system", 1)
	warns := func(s *cluster.Snapshot) bool { return strings.Contains(strings.Join(s.Warnings, ""), "-A") }
	if one, all := warns(read(t, objects...)), warns(read(t, append(objects, system)...)); !one || all {
		t.Errorf("warned of one namespace: %v, and of all: %v", one, all)
	}
}

func TestAnEndlessItemIsRefused(t *testing.T) {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	fmt.Fprint(w, `{"apiVersion": "v1", "items": [{"kind": "Pod", "x": "`, strings.Repeat("a", 65<<20))
	path := filepath.Join(t.TempDir(), "list.json.gz")
	if err := errors.Join(w.Close(), os.WriteFile(path, packed.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	s, err := site.Open(t.Context(), path, site.Options{})
	if err == nil {
		_, err = s.Snapshot(t.Context(), 0)
	}
	if !strings.Contains(fmt.Sprint(err), "item 1 is longer than 64 MiB") {
		t.Error(err)
	}
}
