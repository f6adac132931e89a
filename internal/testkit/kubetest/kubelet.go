package kubetest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// kubelet starts the pods that are bound, ends those that are deleted, and keeps a record.
type kubelet struct {
	sync.Mutex
	holding bool
	held    []string
	// ready holds the app of each pod that is ready.
	ready  map[types.UID]string
	record Record
}

// Record is what has happened since [Plane.Record] was last called.
type Record struct {
	// Evicted holds the pods that went through the eviction API.
	Evicted map[types.UID]string
	// FewestReady holds, for each app that lost a ready pod, the fewest that it had.
	FewestReady map[string]int
}

const running = `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`

func (p *Plane) startKubelet() {
	p.kubelet = &kubelet{ready: map[types.UID]string{}}
	p.Record()
	ctx, stop := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	p.t.Cleanup(func() { stop(); watching.Wait() })
	response, err := p.request(ctx, "GET", "/api/v1/pods?watch=1&resourceVersion=0", nil)
	must(p.t, err)
	watching.Go(func() {
		defer response.Body.Close()
		for events := json.NewDecoder(response.Body); ; {
			var event struct {
				Type   string
				Object corev1.Pod
			}
			if err := events.Decode(&event); err != nil {
				if ctx.Err() == nil {
					p.t.Errorf("the kubelet's watch ended: %v", err)
				}
				return
			}
			// A request fails if the pod has gone meanwhile.
			if method, path, body := p.kubelet.see(&event.Object, event.Type == "DELETED"); method != "" {
				watching.Go(func() { _, _ = p.Try(method, path, body) })
			}
		}
	})
}

// see notes a change of a pod, and returns any request that a kubelet would make.
func (k *kubelet) see(pod *corev1.Pod, gone bool) (method, path, body string) {
	k.Lock()
	defer k.Unlock()
	has := func(kind corev1.PodConditionType) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
	}
	if has(corev1.DisruptionTarget) {
		k.record.Evicted[pod.UID] = pod.Name
	}
	if app, was := k.ready[pod.UID]; !gone && pod.DeletionTimestamp == nil && has(corev1.PodReady) {
		k.ready[pod.UID] = pod.Labels["app"]
	} else if was {
		delete(k.ready, pod.UID)
		if fewest, noted := k.record.FewestReady[app]; !noted || k.count(app) < fewest {
			k.record.FewestReady[app] = k.count(app)
		}
	}
	switch path = "/api/v1/namespaces/" + pod.Namespace + "/pods/" + pod.Name; {
	case gone || pod.Spec.NodeName == "":
	case pod.DeletionTimestamp != nil:
		return "DELETE", path, fmt.Sprintf(`{"gracePeriodSeconds": 0, "preconditions": {"uid": %q}}`, pod.UID)
	case pod.Status.Phase != corev1.PodPending || pod.Spec.Containers[0].Image == NeverStarts:
	case k.holding:
		k.held = append(k.held, path)
	default:
		return "PATCH", path + "/status", running
	}
	return "", "", ""
}

// NeverStarts is the image of a pod that stays pending on its node.
const NeverStarts = "never-starts"

func (k *kubelet) count(app string) int {
	return len(slices.DeleteFunc(slices.Collect(maps.Values(k.ready)), func(other string) bool { return other != app }))
}

// Ready counts the ready pods of an app.
func (p *Plane) Ready(app string) int {
	p.kubelet.Lock()
	defer p.kubelet.Unlock()
	return p.kubelet.count(app)
}

// Record returns the record, and begins a new one.
func (p *Plane) Record() Record {
	p.kubelet.Lock()
	defer p.kubelet.Unlock()
	old := p.kubelet.record
	p.kubelet.record = Record{map[types.UID]string{}, map[string]int{}}
	return old
}

// Hold keeps new pods from becoming ready, or lets them.
func (p *Plane) Hold(hold bool) {
	p.kubelet.Lock()
	held := p.kubelet.held
	p.kubelet.holding, p.kubelet.held = hold, nil
	p.kubelet.Unlock()
	for _, path := range held {
		_, _ = p.Try("PATCH", path+"/status", running) // It may have gone.
	}
}
