package main

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
)

// drainer knows that each pod's label app names its budget, and that a budget allows one eviction at a time.
type drainer struct {
	client                kubernetes.Interface
	podWatch, budgetWatch watch.Interface
	pods                  map[string]*corev1.Pod
	budgets               map[string]*policyv1.PodDisruptionBudget
	// spent has, by budget, the pod whose eviction the budget's watch has yet to show.
	spent   map[string]string
	evicted map[string]bool
}

// drain empties the nodes, a batch at a time. A batch is done when its pods are gone and every budget is whole again.
func drain(ctx context.Context, client kubernetes.Interface, nodes []corev1.Node, batch int) error {
	d := &drainer{
		client: client, pods: map[string]*corev1.Pod{}, budgets: map[string]*policyv1.PodDisruptionBudget{},
		spent: map[string]string{}, evicted: map[string]bool{},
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
			if err := errors.Join(d.evict(ctx, wave), d.await()); err != nil {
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

func (d *drainer) evict(ctx context.Context, wave []corev1.Node) error {
	for name, pod := range d.pods {
		if !on(pod, wave) || d.evicted[name] || !d.allows(pod) {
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
