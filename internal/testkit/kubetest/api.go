package kubetest

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
	corev1 "k8s.io/api/core/v1"
)

// Try makes a request as the administrator. The body is nil, text, or a value for JSON.
func (p *Plane) Try(method, path string, body any) (text []byte, err error) {
	if given, ok := body.(string); ok {
		text = []byte(given)
	} else if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	response, err := p.request(context.Background(), method, path, text)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if text, err = io.ReadAll(response.Body); err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("%s %s: %s", method, path, text)
	}
	return text, err
}

// Do is [Plane.Try] for what must succeed.
func (p *Plane) Do(t testing.TB, method, path string, body any) []byte {
	t.Helper()
	text, err := p.Try(method, path, body)
	must(t, err)
	return text
}

// Get returns the object at a path.
func Get[T any](t testing.TB, p *Plane, path string) (object T) {
	t.Helper()
	must(t, json.Unmarshal(p.Do(t, "GET", path, nil), &object))
	return object
}

// Pods returns those of every namespace.
func (p *Plane) Pods(t testing.TB) []corev1.Pod {
	return Get[corev1.PodList](t, p, "/api/v1/pods").Items
}

// Create makes the objects of some YAML documents.
func (p *Plane) Create(t testing.TB, documents string) {
	t.Helper()
	for document := range strings.SplitSeq(documents, "\n---\n") {
		var object struct {
			Version  string `yaml:"apiVersion"`
			Kind     string
			Metadata struct{ Namespace string }
		}
		must(t, yaml.Unmarshal([]byte(document), &object))
		path := "/apis/" + object.Version
		if object.Version == "v1" {
			path = "/api/v1"
		}
		if object.Metadata.Namespace != "" {
			path += "/namespaces/" + object.Metadata.Namespace
		}
		p.Do(t, "POST", path+"/"+strings.ToLower(object.Kind)+"s", document)
	}
}

// CreateFile is [Plane.Create] for a file.
func (p *Plane) CreateFile(t testing.TB, path string) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	p.Create(t, string(text))
}

// Token returns one for a service account, as the API server would have issued it.
func (p *Plane) Token(t testing.TB, namespace, name string, expires time.Time) string {
	account := Get[corev1.ServiceAccount](t, p, "/api/v1/namespaces/"+namespace+"/serviceaccounts/"+name)
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"ES256"}`)) + "." + encode(fmt.Appendf(nil,
		`{"iss":"test","aud":["test"],"sub":"system:serviceaccount:%s:%s","exp":%d,"kubernetes.io":{"namespace":%[1]q,"serviceaccount":{"name":%[2]q,"uid":%[4]q}}}`,
		namespace, name, expires.Unix(), account.UID))
	digest := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, p.key, digest[:])
	must(t, err)
	return signed + "." + encode(append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...))
}

// Dump returns what kubectl get -A -o json prints for some lists.
func (p *Plane) Dump(t testing.TB, paths ...string) []byte {
	items := []map[string]any{}
	for _, path := range paths {
		list := Get[struct {
			APIVersion, Kind string
			Items            []map[string]any
		}](t, p, path)
		for _, item := range list.Items {
			item["apiVersion"], item["kind"] = list.APIVersion, strings.TrimSuffix(list.Kind, "List")
			items = append(items, item)
		}
	}
	text, err := json.MarshalIndent(map[string]any{"apiVersion": "v1", "kind": "List", "items": items}, "", "    ")
	must(t, err)
	return text
}

// AddNodes makes ready nodes of some cores, with 4 GiB for each, named node-1 and so on.
func (p *Plane) AddNodes(t testing.TB, count, cores int) {
	for i := 1; i <= count; i++ {
		p.Create(t, fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: node-%d, labels: {kubernetes.io/hostname: node-%[1]d}},
			status: {allocatable: {cpu: %d, memory: %dGi, pods: 110}, conditions: [{type: Ready, status: "True"}]}}`, i, cores, 4*cores))
	}
}

// Deploy makes a Deployment or a StatefulSet in the namespace default, and waits until it is ready.
// Its pods have the label app=NAME.
func (p *Plane) Deploy(t testing.TB, kind, name string, replicas int, cpu string) {
	t.Helper()
	p.Create(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s, namespace: default}, spec: {replicas: %d, selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: %[4]q, memory: 1Gi}}}]}}}}`, kind, name, replicas, cpu))
	Await(t, name, func() bool { return p.Ready(name) == replicas })
}

// Budget lets one pod of an app be away at a time.
func (p *Plane) Budget(t testing.TB, app string) {
	t.Helper()
	p.Create(t, fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: default}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: %[1]s}}}}`, app))
	Await(t, "the budget of "+app, func() bool {
		return strings.Contains(string(p.Do(t, "GET", "/apis/policy/v1/namespaces/default/poddisruptionbudgets/"+app, nil)), `"disruptionsAllowed":1`)
	})
}

// Clear removes the nodes, the volumes, and what is in the namespace default.
func (p *Plane) Clear(t testing.TB) {
	const apps, core = "/apis/apps/v1/namespaces/default/", "/api/v1/namespaces/default/"
	// A controller may yet make something that it had decided on.
	for clean := 0; clean < 2; clean++ {
		for _, path := range []string{
			apps + "deployments", apps + "statefulsets", apps + "replicasets", "/apis/policy/v1/namespaces/default/poddisruptionbudgets",
			core + "pods", core + "persistentvolumeclaims", "/api/v1/persistentvolumes", "/apis/storage.k8s.io/v1/csinodes", "/api/v1/nodes",
		} {
			if strings.Contains(string(p.Do(t, "DELETE", path+"?gracePeriodSeconds=0", nil)), `"uid"`) {
				clean = 0
			}
		}
	}
	p.Hold(false)
}
