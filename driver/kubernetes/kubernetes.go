// Package kubernetes reads a cluster's nodes as hosts and its pods as VMs, and moves pods by
// cordon and eviction. What a pod asks of the scheduler becomes rules of the model, and a pod
// that asks anything else is fixed in place.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
)

func init() {
	driver.Register(driver.Driver{
		Name: "kubernetes", Schemes: []string{"kubernetes"},
		Form: "kubernetes://[CONTEXT]", Summary: "Kubernetes, by the kubeconfig that kubectl would use",
		Can: []driver.Capability{driver.Evict}, Exporter: "kubernetes", SelfContained: true,
		Open: func(_ context.Context, o driver.Options) (driver.Source, string, error) {
			_, name, ok := strings.Cut(o.Address, "://")
			if !ok {
				return nil, "", fault.Inputf("write kubernetes://CONTEXT, or kubernetes:// for the current context")
			}
			c, err := New(Config{Context: name})
			if err != nil {
				return nil, "", err
			}
			return c, "kubernetes://" + c.server, nil
		},
	})
}

// Config says which cluster to reach. The zero value is the one that kubectl would, or
// the one that the program runs in.
type Config struct {
	// Kubeconfig is a file to read in place of those of KUBECONFIG.
	Kubeconfig string
	Context    string
}

// Cluster is a [driver.Evictor].
type Cluster struct {
	*client
	// successors holds, by the id of a pod that was evicted, the location of its replacement until it is asked for.
	successors sync.Map
}

// New reads the kubeconfig, and connects to nothing yet.
func New(config Config) (*Cluster, error) {
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	return &Cluster{client: c}, nil
}

// lists holds where each kind of object that a snapshot needs is listed.
var lists = []struct{ kind, path string }{
	{"Node", "/api/v1/nodes"},
	{"Namespace", "/api/v1/namespaces"},
	{"PersistentVolume", "/api/v1/persistentvolumes"},
	{"PersistentVolumeClaim", "/api/v1/persistentvolumeclaims"},
	{"CSINode", "/apis/storage.k8s.io/v1/csinodes"},
	{"Pod", "/api/v1/pods"},
	{"ReplicaSet", "/apis/apps/v1/replicasets"},
	{"StatefulSet", "/apis/apps/v1/statefulsets"},
	{"PodDisruptionBudget", "/apis/policy/v1/poddisruptionbudgets"},
}

// Snapshot implements [driver.Source]. Kubernetes keeps no history.
func (c *Cluster) Snapshot(ctx context.Context, _ time.Duration) (*cluster.Snapshot, error) {
	// The server forgets where a list had got to after some minutes.
	const tries = 3
	inv, err := c.inventory(ctx)
	for try := 1; try < tries && apierrors.IsResourceExpired(err); try++ {
		inv, err = c.inventory(ctx)
	}
	if err != nil {
		return nil, err
	}
	unmeasured := c.list(ctx, "/apis/metrics.k8s.io/v1beta1/pods", "", "PodMetrics", inv.add)
	s, err := inv.snapshot()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	if apierrors.IsNotFound(unmeasured) {
		s.Warnings = append(s.Warnings, "the cluster has no metrics API, so it tells of requests alone")
	} else if unmeasured != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the use of pods is not known: %v", unmeasured))
	}
	s.Source, s.Time = "kubernetes://"+c.context, time.Duration(time.Now().UnixNano())
	return s, nil
}

func (c *Cluster) inventory(ctx context.Context) (*inventory, error) {
	inv := newInventory()
	for _, l := range lists {
		if err := c.list(ctx, l.path, "", l.kind, inv.add); err != nil {
			return nil, err
		}
		inv.listed[l.kind] = true
	}
	return inv, nil
}

// Close implements [driver.Source].
func (c *Cluster) Close() error {
	c.api.Client.CloseIdleConnections()
	return nil
}
