package kubernetes_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/driver/kubernetes"
	"github.com/tonnage/tonnage/internal/testkit/kubetest"
)

// through makes tonnage reach the cluster by a proxy, and returns a driver that does too.
func (s scene) through(intercept func(http.ResponseWriter, *http.Request) bool) *kubernetes.Cluster {
	path := s.Kubeconfig(s.Proxy(s.T, intercept), s.token)
	kubetest.Use(s.T, path)
	return s.open(path)
}

func (s scene) open(kubeconfig string) *kubernetes.Cluster {
	c, err := kubernetes.New(kubernetes.Config{Kubeconfig: kubeconfig})
	must(s.T, err)
	s.Cleanup(func() { must(s.T, c.Close()) })
	return c
}

func answer(w http.ResponseWriter, code int, reason string) bool {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": %q, "message": %[1]q, "code": %d}`, reason, code)
	return true
}

func isEviction(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/eviction") }

func liftsCordonsWhenInterrupted(s scene) {
	s.crowd()
	ctx, interrupt := context.WithCancel(s.Context())
	defer interrupt()
	var cordoned atomic.Int64
	s.through(func(w http.ResponseWriter, r *http.Request) bool {
		if !isEviction(r) || ctx.Err() != nil {
			return false
		}
		cordoned.Store(int64(len(s.cordons())))
		interrupt()
		return answer(w, http.StatusTooManyRequests, "TooManyRequests")
	})
	tonnageUntil(ctx, s.T, -1, "apply plan.json --yes --to "+live, "interrupted")
	if s.wantCordons(nil); cordoned.Load() != 2 {
		s.Errorf("%d nodes were cordoned at the first eviction", cordoned.Load())
	}
	tonnage(s.T, 0, "apply plan.json --yes --to "+live)
	if s.nodesInUse() != 1 {
		s.Errorf("the second run left %d nodes in use", s.nodesInUse())
	}
}

func pages(s scene) {
	s.AddNodes(s.T, 5, 8)
	s.Deploy(s.T, "Deployment", "web", 7, "1")
	var requests atomic.Int64
	c := s.through(func(w http.ResponseWriter, r *http.Request) bool {
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "limit=500", "limit=2", 1)
		if r.URL.Query().Get("continue") == "" {
			return false
		}
		switch requests.Add(1) {
		case 1:
			w.Header().Set("Retry-After", "0")
			return answer(w, http.StatusTooManyRequests, "TooManyRequests")
		case 5: // among the pods
			return answer(w, http.StatusGone, "Expired")
		}
		return false
	})
	got, err := c.Snapshot(s.Context(), 0)
	must(s.T, err)
	if len(got.Hosts) != 5 || len(got.VMs) != 7 || requests.Load() < 10 {
		s.Errorf("%d hosts and %d VMs, after %d further pages", len(got.Hosts), len(got.VMs), requests.Load())
	}
}

func meetsRefusals(s scene) {
	s.AddNodes(s.T, 2, 8)
	s.Deploy(s.T, "StatefulSet", "db", 2, "1")
	s.Deploy(s.T, "StatefulSet", "lone", 1, "1")
	var before atomic.Pointer[func()]
	c := s.through(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet {
			if change := before.Swap(nil); change != nil {
				(*change)()
			}
		}
		return false
	})
	refuses := func(ctx context.Context, pod, cause string) {
		s.Helper()
		at, err := c.Locate(s.Context(), pod)
		must(s.T, err)
		if err := c.Move(ctx, pod, at.Host, ""); !errors.Is(err, driver.ErrNotEvicted) || !strings.Contains(err.Error(), cause) {
			s.Errorf("%s: got %v, and wanted %q", pod, err, cause)
		}
	}
	s.Record()
	refuses(s.Context(), "default/lone-0", "only ready replica")

	// 409: the node changes between the read and the write, and someone else cordons it.
	before.Store(new(func() { s.Do(s.T, "PATCH", "/api/v1/nodes/node-1", `{"metadata": {"labels": {"a": "b"}}}`) }))
	must(s.T, c.Cordon(s.Context(), "node-1", driver.Emptying))
	before.Store(new(func() { s.Do(s.T, "PATCH", "/api/v1/nodes/node-2", `{"spec": {"unschedulable": true}}`) }))
	must(s.T, c.Cordon(s.Context(), "node-2", driver.Emptying))
	s.wantCordons(map[string]string{"node-1": "emptying", "node-2": "other"})
	must(s.T, errors.Join(c.Cordon(s.Context(), "node-1", driver.Open), c.Cordon(s.Context(), "node-2", driver.Open)))
	s.wantCordons(map[string]string{"node-2": "other"})

	// 409: another pod has taken the name.
	const path = "/api/v1/namespaces/default/pods/db-1"
	before.Store(new(func() {
		s.Do(s.T, "DELETE", path+"?gracePeriodSeconds=0", nil)
		kubetest.Await(s.T, "the new pod", func() bool { text, _ := s.Try("GET", path, nil); return strings.Contains(string(text), `"Running"`) })
	}))
	refuses(s.Context(), "default/db-1", "UID")

	// 429: a budget appears after the plan.
	s.Create(s.T, `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db, namespace: default}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: db}}}}`)
	ctx, giveUp := context.WithCancel(s.Context())
	defer giveUp()
	var evictions atomic.Int64
	c = s.through(func(_ http.ResponseWriter, r *http.Request) bool {
		if !isEviction(r) && evictions.Load() == 2 {
			giveUp()
		} else if isEviction(r) {
			evictions.Add(1)
		}
		return false
	})
	refuses(ctx, "default/db-0", "disruption budget")
	tonnage(s.T, 3, "plan "+live+" --drain node-1,node-2", "its disruption budget default/db allows no eviction now")
	if evicted := s.Record().Evicted; len(evicted) > 0 {
		s.Errorf("%v were evicted", evicted)
	}
}

func meetsBadCredentials(s scene) {
	s.crowd()
	expired := s.Token(s.T, "tonnage", "tonnage", time.Now().Add(-time.Hour))
	kubetest.Use(s.T, s.Kubeconfig(s.URL(), expired))
	if text := tonnage(s.T, 1, "snapshot "+live, "may have expired"); strings.Contains(text, expired) {
		s.Error("the error shows the token")
	}

	// They expire with the nodes cordoned, which only a later run can then undo.
	var late atomic.Bool
	s.through(func(_ http.ResponseWriter, r *http.Request) bool {
		if late.CompareAndSwap(false, isEviction(r)); late.Load() {
			r.Header.Set("Authorization", "Bearer "+expired)
		}
		return false
	})
	tonnage(s.T, 1, "apply plan.json --yes --state state --to "+live, "may have expired")
	if len(s.cordons()) != 2 {
		s.Errorf("the cordons are %v", s.cordons())
	}
	kubetest.Use(s.T, s.Kubeconfig(s.URL(), s.token))
	tonnage(s.T, 0, "watch "+live+" --goal repair --once --apply --state state")
	s.wantCordons(nil)

	s.Create(s.T, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader, namespace: tonnage}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader},
 roleRef: {kind: ClusterRole, name: tonnage-read}, subjects: [{kind: ServiceAccount, name: reader, namespace: tonnage}]}`)
	reader := s.Token(s.T, "tonnage", "reader", time.Now().Add(time.Hour))
	c := s.open(s.Kubeconfig(s.URL(), reader))
	kubetest.Await(s.T, "the binding", func() bool { _, err := c.Snapshot(s.Context(), 0); return err == nil })
	kubetest.Use(s.T, s.Kubeconfig(s.URL(), reader))
	if text := tonnage(s.T, 0, "snapshot kubernetes:// --json", "default/web-"); strings.Contains(text, reader) {
		s.Error("the snapshot holds the token")
	}
	tonnage(s.T, 1, "apply plan.json --yes --to "+live, "forbidden", "rbac.yaml")
	if s.wantCordons(nil); len(s.Record().Evicted) > 0 {
		s.Error("a pod was evicted")
	}
}

func readsMetrics(s scene) {
	s.AddNodes(s.T, 1, 8)
	s.Deploy(s.T, "StatefulSet", "db", 2, "1")
	got, err := s.open(os.Getenv("KUBECONFIG")).Snapshot(s.Context(), 0)
	must(s.T, err)
	if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "no metrics API") {
		s.Errorf("the warnings are %q", got.Warnings)
	}
	got, err = s.through(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/apis/metrics.k8s.io/v1beta1/pods" {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"items": [
			{"metadata": {"namespace": "default", "name": "db-0"}, "containers": [{"usage": {"cpu": "200000000n", "memory": "262144Ki"}}, {"usage": {"cpu": "50m"}}]},
			{"metadata": {"namespace": "default", "name": "db-1"}, "containers": [{"usage": {"cpu": "5", "memory": "1Gi"}}]}]}`)
		return true
	}).Snapshot(s.Context(), 0)
	must(s.T, err)
	if use := fmt.Sprint(got.VMs[0].History, got.VMs[1].History); use != "{[0.25] [0.25]} {[2] [1]}" || got.Hosts[0].OwnCPU != 3*cluster.Core {
		s.Errorf("the use is %s, and the host's own CPU %d", use, got.Hosts[0].OwnCPU)
	}
}
