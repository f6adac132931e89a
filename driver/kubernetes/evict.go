package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tonnage/tonnage/driver"
)

const (
	firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	// patience is how long a budget may refuse an eviction, or the scheduler a replacement
	// whose predecessor has gone. The scheduler's own back-off is up to ten seconds.
	patience = 30 * time.Second
	// budgetLag is how long a budget is given to count a replacement.
	budgetLag = 5 * time.Second
)

// poll calls done, ever less often, until it is true or ctx ends.
func poll(ctx context.Context, done func() bool) {
	for pause := firstPause; !done(); pause = min(pause*3/2, longestPause) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func podPath(id string) string {
	namespace, name, _ := strings.Cut(id, "/")
	return "/api/v1/namespaces/" + namespace + "/pods/" + name
}

// Move implements [driver.Evictor].
func (c *Cluster) Move(ctx context.Context, vm, from, _ string) error {
	var old *corev1.Pod
	var before []corev1.Pod
	var err error
	began := time.Now()
	poll(ctx, func() bool {
		p, replicas, attempt := c.evict(ctx, vm, from)
		// The end of ctx between two tries says less than the budget's refusal.
		if err == nil || ctx.Err() == nil || !errors.Is(attempt, driver.ErrNotEvicted) {
			old, before, err = p, replicas, attempt
		}
		return !apierrors.IsTooManyRequests(attempt) || time.Since(began) > patience
	})
	if err != nil {
		return err
	}
	next, err := c.follow(ctx, old, before)
	if err != nil {
		return err
	}
	c.successors.Store(vm, driver.Location{Host: next.Spec.NodeName, As: idOf(&next.ObjectMeta)})
	c.awaitBudget(ctx, next)
	return nil
}

// evict judges a pod afresh, and asks for the eviction of that very pod. It returns it, and its workload's pods beforehand.
func (c *Cluster) evict(ctx context.Context, vm, from string) (p *corev1.Pod, replicas []corev1.Pod, err error) {
	refusal := func(cause error) error { return fmt.Errorf("%w: %w", driver.ErrNotEvicted, cause) }
	p = new(corev1.Pod)
	if err := c.get(ctx, podPath(vm), p); err != nil {
		return nil, nil, refusal(err)
	} else if p.Spec.NodeName != from {
		return nil, nil, refusal(fmt.Errorf("it no longer runs on %s", from))
	} else if why := leaveAlone(p); why != "" {
		return nil, nil, refusal(errors.New(why))
	}
	if replicas, err = c.replicas(ctx, p); err != nil {
		return nil, nil, refusal(err)
	} else if !isOptedIn(p) && !slices.ContainsFunc(replicas, func(other corev1.Pod) bool { return other.UID != p.UID && isReady(&other) }) {
		return nil, nil, refusal(errors.New(onlyReplica))
	}
	eviction := policyv1.Eviction{
		TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"}, ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &p.UID}},
	}
	_, err = c.do(ctx, c.api.Post().AbsPath(podPath(vm), "eviction").Body([]byte(keyOf(eviction))).MaxRetries(0))
	// After any other failure, only the answer may have been lost.
	if answer := new(apierrors.StatusError); errors.As(err, &answer) && answer.ErrStatus.Code < 500 {
		return nil, nil, refusal(err)
	}
	return p, replicas, err
}

// replicas returns the pods that have the same controller as one.
func (c *Cluster) replicas(ctx context.Context, p *corev1.Pod) ([]corev1.Pod, error) {
	selector, owner := "", metav1.GetControllerOfNoCopy(p)
	if hash := p.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" {
		selector = appsv1.DefaultDeploymentUniqueLabelKey + "=" + hash
	}
	pods, err := listOf[corev1.Pod](ctx, c.client, "/api/v1/namespaces/"+p.Namespace+"/pods", selector)
	return slices.DeleteFunc(pods, func(other corev1.Pod) bool {
		its := metav1.GetControllerOfNoCopy(&other)
		return its == nil || its.UID != owner.UID
	}), err
}

// follow waits until an evicted pod has gone, and returns its replacement once every new replica is ready.
func (c *Cluster) follow(ctx context.Context, old *corev1.Pod, before []corev1.Pod) (next *corev1.Pod, err error) {
	hopeful := time.Now()
	err = errors.New("no replacement was seen")
	poll(ctx, func() bool {
		pods, unread := c.replicas(ctx, old)
		if unread != nil {
			if ctx.Err() == nil {
				err = unread
			}
			return apierrors.IsUnauthorized(unread)
		}
		lingers := slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.UID == old.UID })
		pods = slices.DeleteFunc(pods, func(p corev1.Pod) bool {
			return p.DeletionTimestamp != nil || isFinished(&p) || slices.ContainsFunc(before, func(was corev1.Pod) bool { return was.UID == p.UID })
		})
		switch late := slices.IndexFunc(pods, func(p corev1.Pod) bool { return !isReady(&p) }); {
		case lingers:
			err = errors.New("it is still terminating")
		case len(pods) == 0:
			err = errors.New("no replacement was seen")
		case late < 0:
			next, err = &pods[0], nil
			return true
		case isUnschedulable(&pods[late]):
			err = fmt.Errorf("its replacement, %s, has no node: %s", pods[late].Name, refusalOf(&pods[late]).Message)
			return time.Since(hopeful) > patience
		default:
			err = fmt.Errorf("its replacement, %s, is not ready", pods[late].Name)
		}
		hopeful = time.Now()
		return false
	})
	if err != nil {
		return nil, fmt.Errorf("it was evicted, but %w", err)
	}
	return next, nil
}

// awaitBudget keeps the next snapshot from showing a budget that is spent only on this move.
func (c *Cluster) awaitBudget(ctx context.Context, p *corev1.Pod) {
	ctx, cancel := context.WithTimeout(ctx, budgetLag)
	defer cancel()
	poll(ctx, func() bool {
		budgets, err := listOf[policyv1.PodDisruptionBudget](ctx, c.client, "/apis/policy/v1/namespaces/"+p.Namespace+"/poddisruptionbudgets", "")
		return err != nil || !slices.ContainsFunc(budgets, func(b policyv1.PodDisruptionBudget) bool {
			selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
			return err == nil && b.Status.DisruptionsAllowed < 1 && selector.Matches(labels.Set(p.Labels))
		})
	})
}

// Locate implements [driver.Evictor].
func (c *Cluster) Locate(ctx context.Context, vm string) (driver.Location, error) {
	if at, replaced := c.successors.LoadAndDelete(vm); replaced {
		return at.(driver.Location), nil
	}
	var p corev1.Pod
	err := c.get(ctx, podPath(vm), &p)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%s: %w", vm, driver.ErrMissing)
	}
	return driver.Location{Host: p.Spec.NodeName, Moving: p.DeletionTimestamp != nil}, err
}
