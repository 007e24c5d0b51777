package harness

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// The marks of LeaderWorkerSet.
const (
	groupSetLabel       = "leaderworkerset.sigs.k8s.io/name"
	groupKeyLabel       = "leaderworkerset.sigs.k8s.io/group-key"
	groupSizeAnnotation = "leaderworkerset.sigs.k8s.io/size"
)

// Groups plays a LeaderWorkerSet with the default restart policy, and waits until its groups are whole. [On] places its leaders.
// Like the real controller, it restarts a group only for a pod that it has seen terminating, so the pods need a [StopsIn].
func (c *Cluster) Groups(name string, groups, size int, options ...Option) {
	c.t.Helper()
	meta := objectMeta(name)
	options = append(options, PodLabels(groupSetLabel+"="+meta.Name), PodAnnotations(groupSizeAnnotation+"="+strconv.Itoa(size)))
	c.StatefulSet(name, groups, append(options, OwnedBy(c.CustomResource("LeaderWorkerSet", name)), Edit(func(s *appsv1.StatefulSet) {
		s.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	}))...)
	template := c.newWorkload(name, options).template
	c.Reconcile(func(ctx context.Context) { c.reconcileGroups(ctx, meta, template, size) })
	c.Eventually("the groups of "+name+" to be whole", func() bool { return c.Now().WholeGroups(name) == groups })
}

// reconcileGroups leaves what fails to its next round.
func (c *Cluster) reconcileGroups(ctx context.Context, set metav1.ObjectMeta, template corev1.PodTemplateSpec, size int) {
	pods := c.Client.CoreV1().Pods(set.Namespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: groupSetLabel + "=" + set.Name})
	if err != nil {
		return
	}
	for _, members := range groupsAmong(list.Items) {
		leader, broken := members[0], false
		for _, pod := range members {
			broken = broken || pod.DeletionTimestamp != nil
		}
		switch {
		case leader.DeletionTimestamp != nil:
		case broken:
			_ = pods.Delete(ctx, leader.Name, metav1.DeleteOptions{
				PropagationPolicy: new(metav1.DeletePropagationForeground), Preconditions: &metav1.Preconditions{UID: &leader.UID},
			})
		case len(members) == 1:
			own := labels.Merge(template.Labels, labels.Set{groupKeyLabel: string(leader.UID)})
			workers := &appsv1.StatefulSet{
				ObjectMeta: metav1.ObjectMeta{Name: leader.Name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(leader, corev1.SchemeGroupVersion.WithKind("Pod"))}},
				Spec: appsv1.StatefulSetSpec{
					Replicas: new(int32(size - 1)), Ordinals: &appsv1.StatefulSetOrdinals{Start: 1}, PodManagementPolicy: appsv1.ParallelPodManagement,
					Selector: &metav1.LabelSelector{MatchLabels: maps.Clone(own)}, Template: template,
				},
			}
			workers.Spec.Template.Labels = own
			_, _ = c.Client.AppsV1().StatefulSets(set.Namespace).Create(ctx, workers, metav1.CreateOptions{})
		}
	}
}

// groupsAmong sorts the pods of one set into groups, each with its leader first. It leaves out the workers of an earlier leader.
func groupsAmong(pods []corev1.Pod) map[string][]*corev1.Pod {
	groups := map[string][]*corev1.Pod{}
	for i := range pods {
		if leader := &pods[i]; metav1.GetControllerOf(leader).Name == leader.Labels[groupSetLabel] {
			groups[leader.Name] = []*corev1.Pod{leader}
		}
	}
	for i := range pods {
		worker, name := &pods[i], metav1.GetControllerOf(&pods[i]).Name
		if group := groups[name]; group != nil && worker.Labels[groupKeyLabel] == keyOf(group[0]) && !worker.CreationTimestamp.Before(&group[0].CreationTimestamp) {
			groups[name] = append(group, worker)
		}
	}
	return groups
}

// keyOf returns the key that the leader's workers have. The real controller's webhook labels the leader with it.
func keyOf(leader *corev1.Pod) string {
	return cmp.Or(leader.Labels[groupKeyLabel], string(leader.UID))
}

// WholeGroups counts the groups of a LeaderWorkerSet in which every pod is Ready.
func (s State) WholeGroups(set string) (whole int) {
	var pods []corev1.Pod
	for _, pod := range s.Pods {
		if pod.Namespace+"/"+pod.Labels[groupSetLabel] == set && metav1.GetControllerOf(pod) != nil {
			pods = append(pods, *pod)
		}
	}
	for _, members := range groupsAmong(pods) {
		ready := len(slices.DeleteFunc(slices.Clone(members), func(pod *corev1.Pod) bool { return !PodReady(pod) }))
		if strconv.Itoa(ready) == members[0].Annotations[groupSizeAnnotation] {
			whole++
		}
	}
	return whole
}

// Selected counts the Ready pods in the namespace that have these labels.
func (s State) Selected(namespace string, selector labels.Set) (ready int) {
	for _, pod := range s.Pods {
		if pod.Namespace == namespace && selector.AsSelector().Matches(labels.Set(pod.Labels)) && PodReady(pod) {
			ready++
		}
	}
	return ready
}

// Lowest returns the least that count comes to at any moment, and for how long in all it is 0.
func (o *Observer) Lowest(count func(State) int) (lowest int, atZero time.Duration) {
	o.c.t.Helper()
	lowest = math.MaxInt
	var zeroSince time.Time
	o.Replay(func(s State) {
		if !zeroSince.IsZero() {
			atZero += s.Seen.Sub(zeroSince)
		}
		now := count(s)
		lowest, zeroSince = min(lowest, now), time.Time{}
		if now == 0 {
			zeroSince = s.Seen
		}
	})
	return lowest, atZero
}
