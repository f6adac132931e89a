package kubernetes_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/kubetest"
	"github.com/tonnage/tonnage/snapshot"
)

var clusters = flag.Int("clusters", 5, "how many random clusters to ask the scheduler about")

const (
	randomNodes, randomApps = 5, 5
	podsPath                = "/api/v1/namespaces/default/pods"
)

type dice struct{ *rand.Rand }

func (d dice) of(choices ...string) string { return choices[d.IntN(len(choices))] }

// oneIn returns a text once in n times, and otherwise nothing.
func (d dice) oneIn(n int, text string) string {
	if d.IntN(n) == 0 {
		return text
	}
	return ""
}

// node has a resource that no other has, by which a probe asks for it without changing any other filter's answer.
func (d dice) node(name string, i int) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, zone: z%d, disk: %s}}, spec: {%s%s},
		status: {allocatable: {cpu: %s, memory: 16Gi, pods: %s, ephemeral-storage: 10Gi, hugepages-2Mi: %s, nvidia.com/gpu: %s, probe.example.org/%[1]s: 1}, conditions: [{type: Ready, status: "True"}]}}`,
		name, i%3, d.of("ssd", "ssd", "hdd"), d.oneIn(4, "taints: [{key: team, value: a, effect: "+d.of("NoSchedule", "NoExecute", "PreferNoSchedule")+"}], "),
		d.oneIn(15, "unschedulable: true"), d.of("4", "8", "8"), d.of("3", "110", "110", "110"), d.of("0", "1Gi", "1Gi"), d.of("0", "4", "4"))
}

// app returns the spec of an app's pods, in which PROBE stands for further limits and CLAIM for a claim of the pod's own.
func (d dice) app(i int) string {
	term := func(app int) string {
		return fmt.Sprintf("{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: app-%d}}}]}, ", d.of("zone", corev1.LabelHostname, corev1.LabelHostname), app)
	}
	return fmt.Sprintf("containers: [{name: c, image: i, ports: [%s], resources: {limits: {PROBE cpu: %s, %s}}}], initContainers: [%s%s], affinity: {%s%s%s}, %s%s%s%s",
		d.oneIn(6, "{containerPort: 80, hostPort: 80, "+d.of("", "protocol: UDP", "hostIP: 127.0.0.1", "hostIP: 127.0.0.2")+"}"),
		d.of("250m", "500m", "1"), d.of("", "", "memory: 6Gi", "nvidia.com/gpu: 1", "ephemeral-storage: 4Gi", "hugepages-2Mi: 512Mi"),
		d.oneIn(4, "{name: side, image: i, restartPolicy: Always, resources: {requests: {cpu: 500m}}}, "), d.oneIn(4, "{name: init, image: i, resources: {requests: {cpu: 1500m}}}"),
		d.oneIn(5, "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: NotIn, values: [z0]}]}, {matchExpressions: [{key: disk, operator: In, values: [hdd]}]}]}}, "),
		d.oneIn(4, "podAntiAffinity: "+term([]int{i, d.IntN(randomApps)}[d.IntN(2)])), d.oneIn(8, "podAffinity: "+term(d.IntN(i+1))),
		d.oneIn(6, "nodeSelector: {disk: ssd}, "), d.oneIn(2, "tolerations: [{key: team, operator: Exists}], "),
		d.oneIn(3, fmt.Sprintf("topologySpreadConstraints: [{topologyKey: %s, maxSkew: %s, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: app-%d}}, %s}], ",
			d.of("zone", corev1.LabelHostname), d.of("1", "1", "2"), i, d.of("", "minDomains: 4", "nodeAffinityPolicy: Ignore", "nodeTaintsPolicy: "+string(corev1.NodeInclusionPolicyHonor), "matchLabelKeys: [half]"))),
		d.oneIn(6, "volumes: [{name: v, persistentVolumeClaim: {claimName: CLAIM}}], "))
}

type randomPod struct{ name, labels, spec string }

// create has an owner that no controller answers for, so that a pod which is deleted stays away.
func (s scene) create(p randomPod, name, limits, more string) {
	s.Create(s.T, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: default, labels: {%s}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"},
		ownerReferences: [{apiVersion: example.org/v1, kind: Test, name: t, uid: t, controller: true}]}, spec: {%s %s}}`,
		name, p.labels, strings.NewReplacer("PROBE", limits, "CLAIM", p.name).Replace(p.spec), more))
}

// verdict returns the node that the scheduler gives a pod, or else its reason.
func (s scene) verdict(name string) (node, reason string) {
	kubetest.Await(s.T, "the scheduling of "+name, func() bool {
		p := kubetest.Get[corev1.Pod](s.T, s.Plane, podsPath+"/"+name)
		for _, c := range p.Status.Conditions {
			if c.Reason == corev1.PodReasonUnschedulable {
				reason = c.Message
			}
		}
		node = p.Spec.NodeName
		return node+reason != ""
	})
	return node, reason
}

func (s scene) remove(name string) {
	s.Do(s.T, "DELETE", podsPath+"/"+name+"?gracePeriodSeconds=0", nil)
}

// settle returns once the scheduler's cache has a node and a claim, and so those made before them.
func (s scene) settle(node, claim string) {
	s.Create(s.T, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: canary, namespace: default}, spec: {tolerations: [{operator: Exists}], nodeSelector: {kubernetes.io/hostname: %s},
		volumes: [{name: v, persistentVolumeClaim: {claimName: %s}}], containers: [{name: c, image: %s}]}}`, node, claim, kubetest.NeverStarts))
	kubetest.Await(s.T, "the canary", func() bool { return kubetest.Get[corev1.Pod](s.T, s.Plane, podsPath+"/canary").Spec.NodeName != "" })
	s.remove("canary")
}

func (s scene) addVolume(name, zones string) {
	s.Create(s.T, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: disk.example.org, volumeHandle: %[1]s},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [%s]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %[1]s, namespace: default, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
		spec: {volumeName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, name, zones))
}

// populate lets the scheduler place a random cluster's pods, and returns those that it found a node for.
func (s scene) populate(seed int, d dice) (placed []randomPod) {
	var node string
	for i := range randomNodes {
		node = fmt.Sprintf("node-%d-%d", seed, i)
		s.Create(s.T, fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %s}, spec: {drivers: [{name: disk.example.org, nodeID: id, allocatable: {count: %s}}]}}`, node, d.of("1", "4")))
		s.Create(s.T, d.node(node, i))
	}
	var pods []randomPod
	for app := range randomApps {
		spec := d.app(app)
		for replica := range 2 + d.IntN(3) {
			p := randomPod{fmt.Sprintf("pod-%d-%d-%d", seed, app, replica), fmt.Sprintf("app: app-%d, half: h%d", app, replica/3), spec}
			if pods = append(pods, p); strings.Contains(spec, "CLAIM") {
				s.addVolume(p.name, d.of("z0", "z1, z2", "z0, z1"))
			}
		}
	}
	s.addVolume(fmt.Sprint("last-", seed), "z0, z1, z2")
	s.settle(node, fmt.Sprint("last-", seed))
	for _, p := range pods {
		s.create(p, p.name, "", "")
		if node, _ := s.verdict(p.name); node == "" {
			s.remove(p.name)
		} else {
			placed = append(placed, p)
		}
	}
	return placed
}

// agreesWithTheScheduler asks tonnage, through a snapshot file, where some pods could move. It then
// takes each away, and asks the scheduler about its replacement on every other node.
func agreesWithTheScheduler(s scene) {
	c, verdicts := s.open(os.Getenv("KUBECONFIG")), map[string]int{}
	for seed := range *clusters {
		s.Clear(s.T)
		d := dice{rand.New(rand.NewPCG(uint64(seed), 17))}
		pods := s.populate(seed, d)
		d.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
		for _, p := range pods[:min(len(pods), 5)] {
			kubetest.Await(s.T, "the pods", func() bool {
				return !slices.ContainsFunc(s.Pods(s.T), func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning })
			})
			taken, err := c.Snapshot(s.Context(), 0)
			must(s.T, err)
			var file bytes.Buffer
			must(s.T, snapshot.Write(&file, taken))
			must(s.T, os.WriteFile("snapshot.json", file.Bytes(), 0o600))
			read, _, err := snapshot.Read("snapshot.json")
			must(s.T, err)
			vm, ledger := slices.IndexFunc(read.VMs, func(vm cluster.VM) bool { return vm.ID == "default/"+p.name }), cluster.NewLedger(read)
			s.remove(p.name)
			for host, h := range read.Hosts {
				if host == read.VMs[vm].Host {
					continue
				}
				probe := p.name + "-on-" + h.ID
				s.create(p, probe, "probe.example.org/"+h.ID+": 1,", "")
				node, reason := s.verdict(probe)
				s.remove(probe)
				switch obstacle := ledger.Obstacle(vm, host, cluster.Checked); {
				case obstacle == "" && node != "":
					verdicts["both take"]++
				case obstacle != "" && node == "":
					verdicts["both refuse"]++
				case strings.Contains(obstacle, "place beside pods"):
					verdicts["kept as company"]++ // The scheduler would let others' affinity lapse.
				default:
					s.Errorf("%s: tonnage says %q, and the scheduler %q\n%s", probe, obstacle, node+reason, p.spec)
				}
			}
			s.create(p, p.name, "", "nodeName: "+read.Hosts[read.VMs[vm].Host].ID)
		}
	}
	if s.Log(verdicts); min(verdicts["both take"], verdicts["both refuse"]) < 3**clusters {
		s.Errorf("the clusters are too one-sided to show much: %v", verdicts)
	}
}
