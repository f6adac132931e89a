package main

import (
	"os"
	"path/filepath"
	"strconv"
)

// kubernetes plans for a cluster of the largest size that Kubernetes supports, and weighs the command.
func kubernetes(b *bench) {
	const name = "5,000 nodes and 150,000 pods, "
	saved, stored := b.writeInput(b.scratch, "KUBECTL", 5000), filepath.Join(b.scratch, "snapshot.json")
	b.execute(nil, b.tonnage, "snapshot", saved, "--out", stored)
	for _, from := range [][2]string{{"from kubectl's JSON", saved}, {"from a snapshot", stored}} {
		used := b.run(1, nil, "plan", from[1], "--goal", "pack")
		b.atMost(name+from[0]+": CPU s", used.cpu, 10)
		b.atMost(name+from[0]+": peak MB", used.peakMB, 1000)
	}
	stripped := b.program("stripped")
	b.execute(nil, "go", "build", "-ldflags=-s -w", "-o", stripped, "github.com/tonnage/tonnage/cmd/tonnage")
	info, err := os.Stat(stripped)
	b.must(err)
	b.atMost("the stripped command: MB", float64(info.Size())/1e6, 80)
	b.atMost("tonnage version: CPU ms", 1000*b.measure(9, nil, stripped, "version").cpu, 40)
}

// kubectl writes half-full nodes in three zones, each with a daemon and 29 other pods. A tenth
// of the nodes are a tainted pool. Of the workloads, which have 25 pods, a fifth have
// anti-affinity, a fifth are spread over the zones, and half have a budget.
func (in input) kubectl(nodes int) {
	const replicas, perNode = 25, 29
	in.printf(`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}`)
	pod := func(name string, node int, kind, owner, cpu, terms string) {
		in.printf(`,
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "%s-%d", "namespace": "default", "labels": {"app": %[1]q}, "ownerReferences": [{"apiVersion": "apps/v1", "kind": %[3]q, "name": %[1]q, "uid": %[4]q, "controller": true}]},`+
			` "spec": {%[6]s"nodeName": "node-%[2]d", "containers": [{"name": "c", "image": "i", "resources": {"requests": {"cpu": %[5]q, "memory": "1Gi"}}}]},`+
			` "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`, name, node, kind, owner, cpu, terms)
	}
	for node := range nodes {
		pool, taints := "general", ""
		if node >= nodes*9/10 {
			pool, taints = "batch", `{"key": "batch", "effect": "NoSchedule"}`
		}
		in.printf(`,
{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-%d", "labels": {"kubernetes.io/hostname": "node-%[1]d", "zone": "z%d", "pool": %q}}, "spec": {"taints": [%s]},`+
			` "status": {"allocatable": {"cpu": "32", "memory": "128Gi", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}}`, node, node%3, pool, taints)
		pod("agent", node, "DaemonSet", "agent", "100m", "")
	}
	for app := range nodes * perNode / replicas {
		name, first, terms := "app-"+strconv.Itoa(app), app*replicas%nodes, ""
		selector := `{"matchLabels": {"app": "` + name + `"}}`
		switch in.IntN(5) {
		case 0:
			terms = `"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname", "labelSelector": ` + selector + `}]}}, `
		case 1:
			terms = `"topologySpreadConstraints": [{"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": ` + selector + `}], `
		}
		if first >= nodes*9/10 {
			terms += `"nodeSelector": {"pool": "batch"}, "tolerations": [{"key": "batch", "operator": "Exists"}], `
		}
		cpu := []string{"100m", "250m", "500m", "1", "1"}[in.IntN(5)]
		for replica := range replicas {
			pod(name, first+replica, "ReplicaSet", name, cpu, terms)
		}
		if app%2 == 0 {
			in.printf(`,
{"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": %q, "namespace": "default"}, "spec": {"selector": %s}, "status": {"disruptionsAllowed": 1}}`, name, selector)
		}
	}
	in.printf("]}\n")
}
