package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Ref names a namespaced object.
type Ref struct{ Kind, Namespace, Name string }

// ID is "namespace/name".
func (r Ref) ID() string { return r.Namespace + "/" + r.Name }

// String reads like "Deployment shop/checkout".
func (r Ref) String() string { return r.Kind + " " + r.ID() }

// Workload is a set of pods that stand in for one another: a Deployment,
// StatefulSet, DaemonSet, CronJob, a Job, ReplicaSet or ReplicationController with
// no owner, a custom controller of pods or ReplicaSets, or a bare pod.
type Workload struct {
	Ref
	// Top is the name that operators know it by: the custom resource that owns it, or else Ref.
	Top Ref
	// DesiredReplicas is how many replicas it asks for, or -1 where that is unknown or has no meaning.
	DesiredReplicas int
	// MaxUnavailable is its own rolling-update pace, at least 1.
	MaxUnavailable int
	// Template is a pod as it would create one, or nil where that is unknown or
	// it will create none. It lacks what admission adds; see Snapshot.Upcoming.
	// A DaemonSet's has the tolerations that its controller adds.
	Template *Pod
	// Deleted says that the owner is being deleted or is gone, so no pod will be replaced.
	Deleted bool
	// Surges says that a rollout restart of this Deployment starts the new pod before it stops the old.
	Surges bool
	// Declared says that manifests laid over the snapshot add or change it.
	Declared bool
}

// Replicated reports whether an evicted pod of the workload is expected to come back elsewhere. The workload may be nil.
func (w *Workload) Replicated() bool {
	return w != nil && !w.Deleted && !slices.Contains([]string{KindPod, KindNode, KindJob, KindCronJob, KindDaemonSet}, w.Kind)
}

// Named reports whether match accepts the namespace/name of the workload or of its top owner.
func (w *Workload) Named(match func(id string) bool) bool { return match(w.Top.ID()) || match(w.ID()) }

func compareRefs(a, b Ref) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind))
}

// Workloads lists every workload, with or without pods. A bare pod is a workload of kind Pod.
func (s *Snapshot) Workloads() []*Workload {
	refs := map[Ref]struct{}{}
	for owner := range s.podsByOwner {
		refs[s.workloadRef(owner)] = struct{}{}
	}
	for _, t := range s.controllers {
		for _, c := range t.items {
			refs[s.workloadRef(c.ref)] = struct{}{}
		}
	}
	all := make([]*Workload, 0, len(refs))
	for _, ref := range slices.SortedFunc(maps.Keys(refs), compareRefs) {
		all = append(all, s.workload(ref))
	}
	return all
}

// Workload looks up a workload. A ReplicaSet or Job that belongs to another is none.
func (s *Snapshot) Workload(ref Ref) *Workload {
	if s.workloadRef(ref) != ref || s.controller(ref) == nil && s.podsByOwner[ref] == nil && len(s.members(ref)) == 1 {
		return nil
	}
	return s.workload(ref)
}

// WorkloadOf is never nil.
func (s *Snapshot) WorkloadOf(pod *Pod) *Workload {
	w := s.workload(s.workloadRef(pod.ownerOrSelf()))
	if !w.Deleted && s.disowned(pod) {
		gone := *w
		gone.Deleted = true
		return &gone
	}
	return w
}

// disowned reports whether the pod is left from a deleted workload whose name a new one has taken.
func (s *Snapshot) disowned(pod *Pod) bool {
	ref, uid := pod.Owner, pod.ownerUID
	if workload := s.workloadRef(ref); workload != ref {
		c := s.controller(ref)
		if c == nil {
			return false
		}
		ref, uid = workload, c.ownerUID
	}
	return s.controller(ref) != nil && s.incarnation(ref, uid) == nil
}

// PodsOf lists the workload's pods, of every revision.
func (s *Snapshot) PodsOf(workload Ref) []*Pod {
	var pods []*Pod
	for _, member := range s.members(workload) {
		pods = append(pods, s.podsByOwner.list(member)...)
	}
	if !slices.IsSortedFunc(pods, comparePods) {
		slices.SortFunc(pods, comparePods)
	}
	return pods
}

func (s *Snapshot) workload(ref Ref) *Workload {
	s.workloadsMu.Lock()
	defer s.workloadsMu.Unlock()
	w := s.workloads[ref]
	if w == nil {
		w = s.describe(ref)
		s.workloads[ref] = w
	}
	return w
}

func (s *Snapshot) describe(ref Ref) *Workload {
	w := &Workload{Ref: ref, Top: s.top(ref), DesiredReplicas: -1, MaxUnavailable: 1}
	if c := s.controller(ref); c != nil {
		w.DesiredReplicas, w.MaxUnavailable, w.Deleted, w.Surges, w.Declared = c.wants, c.maxUnavailable, c.deleting, c.surges, c.declared
		if !c.finished {
			w.Template = s.templatePod(c)
		}
		return w
	}
	if pod := s.Pod(ref.Namespace, ref.Name); ref.Kind == KindPod && pod != nil && pod.applied {
		w.Declared, w.Template = true, pod
	}
	w.Deleted = s.visible(ref.Kind)
	// What a custom controller wants can be told from its ReplicaSets.
	var newest *controller
	for _, member := range s.members(ref)[1:] {
		if c := s.controller(member); c != nil && c.wants >= 0 {
			w.DesiredReplicas = max(0, w.DesiredReplicas) + c.wants
			if newest == nil || cmp.Or(c.sequence-newest.sequence, c.wants-newest.wants) > 0 {
				newest = c
			}
		}
	}
	if newest != nil && !w.Deleted {
		w.Template = s.templatePod(newest)
	}
	return w
}

func (s *Snapshot) templatePod(c *controller) *Pod {
	t := s.present(c, nil)
	pod := &Pod{
		Namespace: c.ref.Namespace, Name: c.ref.Name, Owner: c.ref, Phase: corev1.PodPending, Node: t.spec.NodeName,
		Labels: t.labels, Marks: t.marks, Claims: t.claims, source: t.source, Spec: t.spec, GraceSeconds: c.template.graceSeconds,
	}
	if t.spec.usesLabelKeys() {
		spec := t.source.decode()
		resolveLabelKeys(spec, t.labels)
		pod.source, pod.Spec = s.shared.spec(spec)
	}
	if c.ref.Kind == KindStatefulSet {
		// Claims outlive a scale to zero, and still bind the first pod when it returns.
		for _, name := range c.claimsFor(c.ref.Name + "-" + strconv.Itoa(c.firstOrdinal)) {
			if s.Claim(c.ref.Namespace, name) != nil {
				pod.Claims = append(slices.Clip(pod.Claims), name)
			}
		}
	}
	return pod
}
