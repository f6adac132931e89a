package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tonnage/tonnage/driver"
)

// cordonAnnotation holds the purpose of a cordon of tonnage's. It is set in the same write, so no kill can part them.
const cordonAnnotation = "tonnage/cordon"

// cordonOf returns the purpose of a node's cordon, if it is tonnage's.
func cordonOf(n *corev1.Node) driver.Purpose {
	// The annotation outlasts kubectl uncordon, but the next cordon then has another manager.
	others := slices.ContainsFunc(n.ManagedFields, func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager != manager && m.FieldsV1 != nil && strings.Contains(keyOf(m.FieldsV1), `"f:unschedulable"`)
	})
	if !n.Spec.Unschedulable || others {
		return driver.Open
	}
	return driver.Purpose(n.Annotations[cordonAnnotation])
}

// Cordons implements [driver.Evictor].
func (c *Cluster) Cordons(ctx context.Context) (map[string]driver.Purpose, error) {
	cordons := map[string]driver.Purpose{}
	return cordons, c.list(ctx, "/api/v1/nodes", "", "Node", func(_ string, text []byte) error {
		return decoded(text, func(n *corev1.Node) {
			if why := cordonOf(n); why != driver.Open {
				cordons[n.Name] = why
			}
		})
	})
}

// Cordon implements [driver.Evictor]. It writes only over the version of the node that it has judged.
func (c *Cluster) Cordon(ctx context.Context, host string, why driver.Purpose) (err error) {
	const tries = 5
	for range tries {
		if err = c.cordon(ctx, host, why); !apierrors.IsConflict(err) {
			break
		}
	}
	if err == nil || why == driver.Open && apierrors.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("cannot change the cordon of %s: %w", host, err)
}

func (c *Cluster) cordon(ctx context.Context, host string, why driver.Purpose) error {
	var n corev1.Node
	path := "/api/v1/nodes/" + host
	if err := c.get(ctx, path, &n); err != nil {
		return err
	}
	if now := cordonOf(&n); now == why || now == driver.Open && n.Spec.Unschedulable {
		return nil
	}
	var annotation, unschedulable any // null removes
	if why != driver.Open {
		annotation, unschedulable = why, true
	}
	patch := keyOf(map[string]any{
		"metadata": map[string]any{"resourceVersion": n.ResourceVersion, "annotations": map[string]any{cordonAnnotation: annotation}},
		"spec":     map[string]any{"unschedulable": unschedulable},
	})
	_, err := c.do(ctx, c.api.Patch(types.MergePatchType).AbsPath(path).Param("fieldManager", manager).Body([]byte(patch)))
	return err
}
