package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
)

// drainer starts each replacement first, as many at once as the Deployment's maxSurge allows.
// It knows that each pod's label app names its Deployment and its budget.
type drainer struct {
	client                kubernetes.Interface
	podWatch, budgetWatch watch.Interface
	pods                  map[string]*corev1.Pod
	budgets               map[string]*policyv1.PodDisruptionBudget
	// spent has, by budget, the pod whose eviction the budget's watch has yet to show.
	spent             map[string]string
	deployments       map[string]*appsv1.Deployment
	released, evicted map[string]bool
}

// drain empties the nodes, a batch at a time. A batch is done when its pods are gone and every budget is whole again.
func drain(ctx context.Context, client kubernetes.Interface, nodes []corev1.Node, batch int) error {
	d := &drainer{
		client: client, pods: map[string]*corev1.Pod{}, budgets: map[string]*policyv1.PodDisruptionBudget{},
		spent: map[string]string{}, deployments: map[string]*appsv1.Deployment{}, released: map[string]bool{}, evicted: map[string]bool{},
	}
	deployments, err := client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range deployments.Items {
		d.deployments[deployments.Items[i].Name] = &deployments.Items[i]
	}
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range pods.Items {
		d.pods[pods.Items[i].Name] = &pods.Items[i]
	}
	d.podWatch, err = client.CoreV1().Pods("").Watch(ctx, metav1.ListOptions{ResourceVersion: pods.ResourceVersion})
	if err != nil {
		return err
	}
	defer d.podWatch.Stop()
	d.budgetWatch, err = client.PolicyV1().PodDisruptionBudgets("").Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	defer d.budgetWatch.Stop()
	for wave := range slices.Chunk(nodes, batch) {
		if err := taint(ctx, client, wave, corev1.TaintEffectNoSchedule); err != nil {
			return err
		}
		for !d.done(wave) {
			if err := errors.Join(d.evict(ctx), d.release(ctx, wave), d.await()); err != nil {
				return err
			}
		}
	}
	return nil
}

func on(pod *corev1.Pod, nodes []corev1.Node) bool {
	return slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Name == pod.Spec.NodeName })
}

func (d *drainer) done(wave []corev1.Node) bool {
	for _, pod := range d.pods {
		if on(pod, wave) || !d.allows(pod) {
			return false
		}
	}
	return true
}

func (d *drainer) allows(pod *corev1.Pod) bool {
	budget := d.budgets[pod.Labels["app"]]
	return budget != nil && budget.Status.DisruptionsAllowed > 0 && d.spent[budget.Name] == ""
}

// count counts the Deployment's pods that match and have not been evicted.
func (d *drainer) count(app string, match func(*corev1.Pod) bool) int {
	count := 0
	for name, pod := range d.pods {
		if pod.Labels["app"] == app && !d.evicted[name] && match(pod) {
			count++
		}
	}
	return count
}

func ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// release hands pods from their ReplicaSets to their Deployments, so that replacements start.
func (d *drainer) release(ctx context.Context, wave []corev1.Node) error {
	var group errgroup.Group
	group.SetLimit(inFlight)
	for name, pod := range d.pods {
		if !on(pod, wave) || d.released[name] {
			continue
		}
		owner := d.deployments[pod.Labels["app"]]
		maxSurge, err := intstr.GetScaledValueFromIntOrPercent(owner.Spec.Strategy.RollingUpdate.MaxSurge, int(*owner.Spec.Replicas), true)
		if err != nil {
			return err
		}
		if d.count(owner.Name, func(other *corev1.Pod) bool { return d.released[other.Name] }) >= maxSurge {
			continue
		}
		d.released[name] = true
		patch := fmt.Appendf(nil, `{"metadata":{"labels":{"pod-template-hash":null},
			"ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":%q,"uid":%q,"controller":true}]}}`, owner.Name, owner.UID)
		group.Go(func() error {
			_, err := d.client.CoreV1().Pods(pod.Namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		})
	}
	return group.Wait()
}

// evict takes each released pod whose Deployment has a Ready pod to spare.
func (d *drainer) evict(ctx context.Context) error {
	for name, pod := range d.pods {
		if !d.released[name] || d.evicted[name] || !d.allows(pod) {
			continue
		}
		owner := d.deployments[pod.Labels["app"]]
		if d.count(owner.Name, ready) <= int(*owner.Spec.Replicas) {
			continue
		}
		err := d.client.CoreV1().Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name}})
		switch {
		case err == nil:
			d.evicted[name], d.spent[pod.Labels["app"]] = true, name
		case !apierrors.IsTooManyRequests(err):
			return err
		}
	}
	return nil
}

// await takes in one change.
func (d *drainer) await() error {
	var event watch.Event
	select {
	case event = <-d.podWatch.ResultChan():
	case event = <-d.budgetWatch.ResultChan():
	}
	switch object := event.Object.(type) {
	case *corev1.Pod:
		d.pods[object.Name] = object
		if event.Type == watch.Deleted {
			delete(d.pods, object.Name)
		}
	case *policyv1.PodDisruptionBudget:
		d.budgets[object.Name] = object
		if _, shown := object.Status.DisruptedPods[d.spent[object.Name]]; shown {
			delete(d.spent, object.Name)
		}
	default:
		return errors.New("a watch ended")
	}
	return nil
}
