package kubernetes

import (
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
)

func FuzzSaved(f *testing.F) {
	const pod = `{"kind": "Pod", "metadata": {"name": "NAME", "labels": {"a": "b"}}, "spec": {"nodeName": "n", "containers": [{"ports": [{"hostPort": 1}], "resources": {"requests": {"nvidia.com/gpu": "1"}}}],
		"topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "z", "labelSelector": {"matchLabels": {"a": "b"}}}],
		"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "z", "labelSelector": {}}]},
		"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "z", "labelSelector": {}}]}}}}`
	f.Add(`{"items": [{"kind": "Node", "metadata": {"name": "n", "labels": {"z": "1"}}, "status": {"allocatable": {"cpu": "1"}}}, ` + pod + `, ` + strings.Replace(pod, "NAME", "b", 1) + `]}`)
	f.Add(`{"items": null, "metadata": {}} {"items": [{"kind": "CSINode"}, {"kind": "PodDisruptionBudget"}, {"kind": "Node"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := readSaved(strings.NewReader(text)); err == nil {
			if err := cluster.Check(s, cluster.Plan{}); err != nil {
				t.Fatal(err)
			}
		}
	})
}
