package kubernetes_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tonnage/tonnage/internal/cli"
	"github.com/tonnage/tonnage/internal/testkit/kubetest"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

const live = "kubernetes://" + kubetest.Context

// scene is an empty cluster, which tonnage reaches with the rights of the shipped role.
type scene struct {
	*testing.T
	*kubetest.Plane
	token string
}

func TestRealControlPlane(t *testing.T) {
	p, examples := kubetest.Start(t), filepath.Join(testenv.Root(t), "examples", "kubernetes")
	p.CreateFile(t, filepath.Join(examples, "rbac.yaml"))
	manifest, err := os.ReadFile(filepath.Join(examples, "watch.yaml"))
	must(t, err)
	p.Do(t, "POST", "/apis/apps/v1/namespaces/tonnage/deployments?dryRun=All&fieldValidation=Strict", string(manifest))
	token := p.Token(t, "tonnage", "tonnage", time.Now().Add(time.Hour))
	tests := map[string]func(scene){
		"frees seven of twelve nodes": freesNodes, "watch frees and wakes": watchFreesAndWakes, "maintain": maintains, "rules": keepsRulesWhileFreeing,
		"failed replacement": stopsAtAFailedReplacement, "cordons after a kill": liftsOnlyItsOwnCordons, "interrupt": liftsCordonsWhenInterrupted,
		"paging": pages, "refusals": meetsRefusals, "credentials": meetsBadCredentials, "metrics": readsMetrics, "agreement": agreesWithTheScheduler,
	}
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		t.Run(name, func(t *testing.T) {
			p.Clear(t)
			kubetest.Use(t, p.Kubeconfig(p.URL(), token))
			t.Setenv("XDG_STATE_HOME", t.TempDir())
			t.Chdir(t.TempDir())
			tests[name](scene{t, p, token})
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tonnageUntil(ctx context.Context, t *testing.T, code int, line string, wanted ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	got := cli.Run(ctx, strings.Fields(line), &stdout, &stderr)
	all := strings.Join(strings.Fields(stdout.String()+stderr.String()), " ")
	if code >= 0 && got != code || slices.ContainsFunc(wanted, func(text string) bool { return !strings.Contains(all, text) }) {
		t.Fatalf("%s: exit code %d, and wanted %d with %q:\n%s%s", line, got, code, wanted, &stdout, &stderr)
	}
	return stdout.String() + stderr.String()
}

func tonnage(t *testing.T, code int, line string, wanted ...string) string {
	t.Helper()
	return tonnageUntil(t.Context(), t, code, line, wanted...)
}

// cordons returns the purpose of each node's cordon, which is "other" if it has no annotation.
func (s scene) cordons() map[string]string {
	cordons := map[string]string{}
	for _, n := range kubetest.Get[corev1.NodeList](s.T, s.Plane, "/api/v1/nodes").Items {
		if why, own := n.Annotations["tonnage/cordon"]; n.Spec.Unschedulable && own {
			cordons[n.Name] = why
		} else if n.Spec.Unschedulable {
			cordons[n.Name] = "other"
		}
	}
	return cordons
}

func (s scene) wantCordons(want map[string]string) {
	s.Helper()
	if got := s.cordons(); !maps.Equal(got, want) {
		s.Fatalf("the cordons are %v, not %v", got, want)
	}
}

func (s scene) nodesInUse() int {
	used := map[string]bool{}
	for _, p := range s.Pods(s.T) {
		used[p.Spec.NodeName] = true
	}
	return len(used)
}

func freesNodes(s scene) {
	s.AddNodes(s.T, 12, 16)
	apps := map[string]string{"a": "2", "b": "1500m", "c": "1", "d": "1", "e": "500m", "f": "250m"} // 75 cores of 80
	for _, app := range slices.Sorted(maps.Keys(apps)) {
		s.Deploy(s.T, "Deployment", app, 12, apps[app])
		s.Budget(s.T, app)
	}
	first := s.Pods(s.T)
	if s.Record(); s.nodesInUse() != 12 {
		s.Fatalf("the scheduler used %d nodes", s.nodesInUse())
	}
	tonnage(s.T, 0, "plan "+live+" --goal pack --out plan.json", "each an eviction and a restart", "That frees 7 hosts", "the fewest possible")
	tonnage(s.T, 0, "apply plan.json --to "+live, "Nothing was changed")
	if s.wantCordons(nil); len(s.Record().Evicted) > 0 {
		s.Fatal("a dry run evicted pods")
	}
	tonnage(s.T, 0, "apply plan.json --to "+live+" --yes --parallel 4")
	record := s.Record()
	for uid, name := range record.Evicted {
		if !slices.ContainsFunc(first, func(p corev1.Pod) bool { return p.UID == uid }) {
			s.Errorf("%s, a replacement, was evicted", name)
		}
	}
	for app := range apps {
		if record.FewestReady[app] != 11 {
			s.Errorf("%s had as few as %d ready pods", app, record.FewestReady[app])
		}
	}
	cordons := s.cordons()
	if s.nodesInUse() != 5 || len(cordons) != 7 || slices.ContainsFunc(slices.Collect(maps.Values(cordons)), func(why string) bool { return why != "freed" }) {
		s.Errorf("%d nodes are in use, with the cordons %v", s.nodesInUse(), cordons)
	}
	s.Logf("%d evictions", len(record.Evicted))
	tonnage(s.T, 0, "apply plan.json --to "+live+" --yes", "done before")
	var next struct {
		Moves    []any
		PowerOff []any `json:"power_off"`
	}
	tonnage(s.T, 0, "plan "+live+" --goal pack --cooldown 0 --out next.json", "Nothing is worth moving", "holds it: no other host that stays can take it")
	text, err := os.ReadFile("next.json")
	must(s.T, err)
	must(s.T, json.Unmarshal(text, &next))
	if len(next.Moves)+len(next.PowerOff)+len(s.Record().Evicted) > 0 {
		s.Errorf("the next round has more to do: %v", next)
	}
}

func keepsRulesWhileFreeing(s scene) {
	s.AddNodes(s.T, 6, 8)
	for i := 1; i <= 6; i++ {
		s.Do(s.T, "PATCH", fmt.Sprint("/api/v1/nodes/node-", i), fmt.Sprintf(`{"metadata": {"labels": {"zone": "z%d"}}}`, i%2))
	}
	for _, app := range []struct {
		name     string
		replicas int
		terms    string
	}{
		{"far", 3, "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: far}}}]}}"},
		{"even", 6, "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: even}}}]"},
	} {
		s.Create(s.T, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: default}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
			template: {metadata: {labels: {app: %[1]s}}, spec: {%[3]s, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}}}`, app.name, app.replicas, app.terms))
		kubetest.Await(s.T, app.name, func() bool { return s.Ready(app.name) == app.replicas })
	}
	tonnage(s.T, 0, "watch "+live+" --goal pack --once --apply")
	kubetest.Await(s.T, "the replacements", func() bool { return s.Ready("far")+s.Ready("even") == 9 })
	if s.nodesInUse() != 3 || len(s.cordons()) != 3 {
		s.Errorf("%d nodes are in use, with the cordons %v", s.nodesInUse(), s.cordons())
	}
}

func watchFreesAndWakes(s scene) {
	s.AddNodes(s.T, 2, 4)
	s.Deploy(s.T, "StatefulSet", "db", 2, "1")
	const watch = "watch " + live + " --goal pack --once"
	tonnage(s.T, 0, watch, "advice")
	s.wantCordons(nil)
	tonnage(s.T, 0, watch+" --apply")
	if len(s.cordons()) != 1 || s.nodesInUse() != 1 || s.Ready("db") == 0 {
		s.Fatalf("%d nodes are in use, with the cordons %v", s.nodesInUse(), s.cordons())
	}
	s.Create(s.T, `{apiVersion: v1, kind: Pod, metadata: {name: big, namespace: default, labels: {app: big}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 3}}}]}}`)
	kubetest.Await(s.T, "the scheduler's refusal", func() bool {
		return strings.Contains(string(s.Do(s.T, "GET", "/api/v1/namespaces/default/pods/big", nil)), "Unschedulable")
	})
	tonnage(s.T, 0, watch+" --apply")
	s.wantCordons(nil)
	kubetest.Await(s.T, "the pod that waited", func() bool { return s.Ready("big") == 1 })
}

func maintains(s scene) {
	s.AddNodes(s.T, 3, 4)
	s.Deploy(s.T, "Deployment", "web", 6, "1")
	s.Budget(s.T, "web")
	s.Record()
	// The command fails for as long as the file is missing, which leaves the first wave to be seen.
	const line = "maintain " + live + " --run ./patch --settle 0 --yes"
	must(s.T, os.WriteFile("patch", []byte("#!/bin/sh\ntest -e go && echo $1 >> done\n"), 0o700))
	tonnage(s.T, 1, line, "stays drained")
	cordons := s.cordons()
	for _, p := range s.Pods(s.T) {
		if len(cordons) != 1 || cordons[p.Spec.NodeName] != "" {
			s.Fatalf("%s is on %s, with the cordons %v", p.Name, p.Spec.NodeName, cordons)
		}
	}
	must(s.T, os.WriteFile("go", nil, 0o600))
	tonnage(s.T, 0, line)
	done, err := os.ReadFile("done")
	must(s.T, err)
	if s.wantCordons(nil); len(strings.Fields(string(done))) != 3 || s.Record().FewestReady["web"] != 5 {
		s.Errorf("the command ran for %q, or the budget was broken", done)
	}
}

// crowd plans to free two of three nodes.
func (s scene) crowd() {
	s.AddNodes(s.T, 3, 8)
	s.Deploy(s.T, "Deployment", "web", 6, "1")
	tonnage(s.T, 0, "plan "+live+" --goal pack --out plan.json", "That frees 2 hosts")
	s.Record()
}

func stopsAtAFailedReplacement(s scene) {
	s.crowd()
	s.Hold(true)
	tonnage(s.T, 1, "apply plan.json --yes --move-timeout 2s --to "+live, "it was evicted, but", "held back")
	if s.wantCordons(nil); len(s.Record().Evicted) != 1 {
		s.Error("it did not stop at the first eviction")
	}
}

func liftsOnlyItsOwnCordons(s scene) {
	s.AddNodes(s.T, 4, 8)
	const killed = `{"metadata": {"annotations": {"tonnage/cordon": "emptying"}}, "spec": {"unschedulable": true}}`
	s.Do(s.T, "PATCH", "/api/v1/nodes/node-1?fieldManager=tonnage", killed)
	s.Do(s.T, "PATCH", "/api/v1/nodes/node-2?fieldManager=kubectl", `{"spec": {"unschedulable": true}}`)
	s.Do(s.T, "PATCH", "/api/v1/nodes/node-3?fieldManager=tonnage", killed)
	s.Do(s.T, "PATCH", "/api/v1/nodes/node-3?fieldManager=kubectl", `{"spec": {"unschedulable": null}}`)
	s.Do(s.T, "PATCH", "/api/v1/nodes/node-3?fieldManager=kubectl", `{"spec": {"unschedulable": true}}`)
	tonnage(s.T, 0, "watch "+live+" --goal repair --once --apply")
	s.wantCordons(map[string]string{"node-2": "other", "node-3": "emptying"})
}
