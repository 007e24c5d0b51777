package cluster

import (
	"io"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Apply lays the manifests in a file or folder ("-" is stdin) over the snapshot, as if they had
// been applied and rolled out. Objects without a namespace go into the one given.
//
// Pods take on their workload's new template where they run. Those that it no longer
// allows there, and those that more replicas call for, become Declared pods with no node.
func (s *Snapshot) Apply(path string, stdin io.Reader, namespace string) error {
	manifests, skipped, err := readManifests(path, stdin, namespace)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(manifests, func(m manifest) bool {
		return s.controllers[m.kind.name] != nil || m.kind.resource == Pods || m.kind.resource == Budgets
	}) {
		s.unapplied = skipped
	}
	touched := map[key]bool{}
	touch := func(workload Ref) {
		for _, pod := range s.PodsOf(workload) {
			for _, b := range s.BudgetsOf(pod) {
				touched[key{b.Namespace, b.Name}] = true
			}
		}
	}
	for _, m := range manifests {
		k, o := m.kind, m.object
		ref := Ref{k.name, o.GetNamespace(), o.GetName()}
		touch(ref)
		switch {
		case s.controllers[k.name] != nil:
			s.applyController(k, o, ref)
		case k.resource == Pods:
			s.applyPod(s.shared.pod(o.(*corev1.Pod)))
		case k.resource == Budgets:
			k.put(s, o)
			touched[k.keyOf(o)] = true
		case k.resource == Namespaces:
			o.SetLabels(labels.Merge(s.NamespaceLabels(o.GetName()), o.GetLabels()))
			k.put(s, o)
		case k.resource == Claims, k.resource == Volumes, k.resource == StorageClasses:
			// One that exists has been bound since it was written, and what matters of it cannot change.
			if !k.shelf(s).has(k.keyOf(o)) {
				k.put(s, o)
			}
		}
		touch(ref)
	}
	s.recount(touched)
	s.judgeAbsent()
	return nil
}

// Unapplied lists the kinds that Apply skipped, if it found no workload or budget beside them.
func (s *Snapshot) Unapplied() []string { return s.unapplied }

func (s *Snapshot) applyPod(pod *Pod) {
	pod.Declared, pod.Ready, pod.Phase, pod.Node = true, true, corev1.PodRunning, ""
	if running := s.Pod(pod.Namespace, pod.Name); running != nil {
		// Of what matters here, a pod's labels and annotations can change, and its tolerations grow.
		next := *running
		next.Labels, next.Marks = labels.Merge(running.Labels, pod.Labels), pod.Marks
		spec := running.source.decode()
		spec.Tolerations = rebaseList(nil, pod.Spec.Tolerations, spec.Tolerations)
		next.source, next.Spec = s.shared.spec(spec)
		pod = &next
	}
	pod.applied = true
	s.pods.put(key{pod.Namespace, pod.Name}, pod)
	delete(s.workloads, pod.ownerOrSelf())
}

func (s *Snapshot) applyController(k kind, o object, ref Ref) {
	before, pods := s.controller(ref), s.PodsOf(ref)
	if before != nil && ref.Kind == KindJob && !before.finished {
		return // a Job's template cannot change
	}
	pods = slices.DeleteFunc(pods, (*Pod).Finished)
	origins := make([]*template, len(pods))
	for i, pod := range pods {
		origins[i] = s.origin(pod)
	}

	k.put(s, o)
	c := *s.controller(ref)
	c.declared, c.pristine, c.held, c.finished, c.partition, c.revision = true, true, false, false, 0, ""
	if before != nil {
		c.uid, c.owner, c.ownerUID = before.uid, before.owner, before.ownerUID
		if declaredReplicas(o) == nil {
			c.wants = before.wants
		}
	}
	s.controllers[ref.Kind].put(k.keyOf(o), &c)
	if ref.Kind == KindJob || ref.Kind == KindCronJob || len(pods) == 0 {
		return
	}

	owner := &c
	if ref.Kind == KindDeployment {
		owner = s.rollOutReplicaSet(&c)
	}
	for i, pod := range pods {
		pods[i] = s.rolledOut(pod, origins[i], owner)
		pods[i].GraceSeconds = c.template.graceSeconds
		if ref.Kind == KindDaemonSet && pods[i].Declared {
			s.pods.remove(key{pod.Namespace, pod.Name})
		} else {
			s.pods.put(key{pod.Namespace, pod.Name}, pods[i])
		}
	}
	if declaredReplicas(o) != nil && (before == nil || before.wants != c.wants) {
		s.scale(&c, slices.DeleteFunc(pods, func(p *Pod) bool { return p.Terminating }))
	}
}

// rollOutReplicaSet returns the Deployment's ReplicaSet for its present template, which it makes if need be.
func (s *Snapshot) rollOutReplicaSet(d *controller) *controller {
	if set := s.newReplicaSet(d, nil); set != nil {
		return set
	}
	t := s.present(d, nil)
	set := &controller{
		ref:   Ref{KindReplicaSet, d.ref.Namespace, d.ref.Name + "-" + t.labels[hashLabel]},
		owner: d.ref, ownerUID: d.uid, template: *t, wants: d.wants,
	}
	s.controllers[KindReplicaSet].put(key{set.ref.Namespace, set.ref.Name}, set)
	return set
}

// rolledOut is the pod after a rollout to its new owner's template.
func (s *Snapshot) rolledOut(pod *Pod, origin *template, owner *controller) *Pod {
	next, made := *pod, s.forecast(pod, origin, &owner.template, "")
	next.Owner, next.ownerUID, next.Labels, next.Marks = owner.ref, owner.uid, made.Labels, made.Marks
	next.Claims = slices.Concat(made.Claims, pod.Claims[len(pod.Claims)-pod.ephemeral:])
	spec := made.source.decode()
	spec.NodeName = ""
	next.source, next.Spec = s.shared.spec(spec)

	node := s.Node(pod.Node)
	if node != nil && next.source != pod.source && !admits(node, spec, next.Spec) {
		next.Node, next.Declared = "", true
	}
	return &next
}

func admits(node *corev1.Node, trimmed *corev1.PodSpec, spec *Spec) bool {
	selected, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *trimmed}).Match(node) // a broken term selects nothing
	return selected && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return Hard(t.Effect) && spec.Toleration(t) == nil
	})
}

// mostDeclared bounds the pods that one replica count can add to the snapshot.
const mostDeclared = 10_000

// scale drops the pods that the controller would drop first, or adds Declared ones.
func (s *Snapshot) scale(c *controller, pods []*Pod) {
	if len(pods) == 0 {
		return
	}
	slices.SortStableFunc(pods, func(a, b *Pod) int {
		switch {
		case c.ref.Kind == KindStatefulSet:
			return ordinal(a) - ordinal(b)
		case a.Ready == b.Ready:
			return a.Created.Compare(b.Created)
		case a.Ready:
			return -1
		}
		return 1
	})
	for _, pod := range pods[min(len(pods), c.wants):] {
		s.pods.remove(key{pod.Namespace, pod.Name})
	}
	model := pods[0]
	for i, missing := c.firstOrdinal, min(c.wants-len(pods), mostDeclared); missing > 0; i++ {
		name := c.ref.Name + "-" + strconv.Itoa(i)
		if s.Pod(model.Namespace, name) != nil {
			continue
		}
		s.pods.put(key{model.Namespace, name}, &Pod{
			Namespace: model.Namespace, Name: name, UID: types.UID(model.Namespace + "/" + name),
			Owner: model.Owner, ownerUID: model.ownerUID, Labels: model.Labels, Marks: model.Marks, Claims: c.template.claims,
			source: model.source, Spec: model.Spec, GraceSeconds: model.GraceSeconds, Phase: corev1.PodRunning, Ready: true, Declared: true,
		})
		missing--
	}
}
