package cluster

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// Update is how a workload's own rolling update stands.
type Update struct {
	// Active says that the controller is replacing pods, or waits for the last new ones. A paused or stalled update is not active.
	Active bool
	// Unavailable is how many replicas the update may have down while it has old pods left, and 0 otherwise.
	Unavailable int
}

// UpdateOf says whether a Deployment, a StatefulSet or a custom controller of ReplicaSets is replacing its pods.
func (s *Snapshot) UpdateOf(w *Workload) Update {
	c := s.controller(w.Ref)
	switch {
	case w.Grouped:
		return s.groupsUpdate(w)
	case c == nil:
		// A custom controller's canary may rest at two revisions for days, so only a pod that is not Ready shows that it moves.
		return Update{Active: s.revisionsInUse(w.Ref) > 1 && slices.ContainsFunc(s.ReplicasOf(w.Ref), func(pod *Pod) bool { return !pod.Ready })}
	case c.declared || !c.update.rolls:
		return Update{}
	}
	outdated := s.hasOutdatedPods(c)
	unfinished := c.update.unfinished && (c.ref.Kind != KindDeployment || len(s.children[c.ref]) > 1)
	u := Update{Active: !c.update.stalled && (outdated || unfinished || c.update.unobserved)}
	if outdated {
		u.Unavailable = c.update.unavailable
	}
	return u
}

// updateStatus is what a controller's own spec and status say of its rolling update.
type updateStatus struct {
	// rolls says that the controller replaces outdated pods by itself, and unavailable how many at a time.
	rolls       bool
	unavailable int
	// unobserved says that the controller has yet to see the spec, and unfinished that it has yet to call its last update complete.
	unobserved, unfinished, stalled bool
}

func deploymentUpdate(d *appsv1.Deployment) updateStatus {
	u := updateStatus{rolls: !d.Spec.Paused, unobserved: d.Status.ObservedGeneration > 0 && d.Status.ObservedGeneration < d.Generation}
	for _, c := range d.Status.Conditions {
		progressing := c.Type == appsv1.DeploymentProgressing
		u.stalled = u.stalled || progressing && c.Status == corev1.ConditionFalse || c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue
		u.unfinished = u.unfinished || progressing && c.Reason != "NewReplicaSetAvailable"
	}
	return u
}

func (s *Snapshot) hasOutdatedPods(c *controller) bool {
	if c.ref.Kind == KindDeployment {
		newest := s.newestReplicaSet(c.ref)
		return slices.ContainsFunc(s.members(c.ref)[1:], func(ref Ref) bool {
			set := s.controller(ref)
			return set != nil && set.revisionNumber < newest.revisionNumber && set.desiredReplicas > 0
		})
	}
	return slices.ContainsFunc(s.PodsOf(c.ref), func(pod *Pod) bool {
		return differs(pod.Labels[c.revisionKey], c.revision) && (!c.partitioned || ordinal(pod) >= c.firstOrdinal+c.partition)
	})
}

// differs is false where either revision is unknown.
func differs(a, b string) bool { return a != "" && b != "" && a != b }

func (s *Snapshot) revisionsInUse(workload Ref) (n int) {
	for ref := range s.children[workload] {
		if ref.Kind != KindJob && s.WorkloadRef(ref) == workload && s.controller(ref).desiredReplicas > 0 {
			n++
		}
	}
	return n
}

func (s *Snapshot) newestReplicaSet(deployment Ref) (newest *controller) {
	for ref := range s.children[deployment] {
		if set := s.controller(ref); newest == nil || set.revisionNumber > newest.revisionNumber {
			newest = set
		}
	}
	return newest
}

// RevisionChange is the other template that a pod's replacement would have.
type RevisionChange struct {
	// Images has a phrase for each container whose image would change. It is empty if the change is elsewhere, or its images are unknown.
	Images []string
	// Pods are the unfinished ones that have that template already.
	Pods []*Pod
}

// RevisionChangeOf returns what would change if the pod were replaced. It is nil if nothing would.
func (s *Snapshot) RevisionChangeOf(pod *Pod) *RevisionChange {
	direct := s.ownerOf(pod)
	if direct == nil || pod.Release != nil || pod.Declared || direct.declared || pod.Daemon() || pod.Owner.Kind == KindJob {
		return nil
	}
	workload := s.WorkloadRef(pod.Owner)
	change := func(from, to map[string]string, has func(*Pod) bool) *RevisionChange {
		pods := slices.DeleteFunc(s.PodsOf(workload), func(other *Pod) bool { return other.Finished() || other.Terminating || !has(other) })
		return &RevisionChange{Images: imageChanges(from, to), Pods: pods}
	}
	if direct.ref.Kind == KindStatefulSet {
		// Whatever its update strategy, a StatefulSet makes a missing pod from its newest template, but for those below its partition.
		revision, images := direct.revision, direct.template.images
		if s.heldBack(direct, pod) {
			revision, images = direct.previousRevision, nil
		}
		if differs(pod.Labels[direct.revisionKey], revision) {
			return change(pod.images, images, func(other *Pod) bool { return other.Labels[direct.revisionKey] == revision })
		}
	}
	// Admission may rewrite images, so a difference counts only where the pod or the template has been edited.
	editedTemplate := direct.revisionKey == "" && direct.owner == (Ref{}) && !direct.neverEdited
	if images := direct.template.images; (pod.generation > 1 || editedTemplate) && !s.heldBack(direct, pod) && len(imageChanges(pod.images, images)) > 0 {
		return change(pod.images, images, func(other *Pod) bool { return len(other.images) > 0 && len(imageChanges(other.images, images)) == 0 })
	}
	return nil
}

func imageChanges(from, to map[string]string) (phrases []string) {
	for _, container := range slices.Sorted(maps.Keys(to)) {
		if differs(from[container], to[container]) {
			phrases = append(phrases, container+" runs "+from[container]+", and would start "+to[container])
		}
	}
	return phrases
}

// images has the image of each container, by its name.
func (in *interner) images(spec *corev1.PodSpec) map[string]string {
	images := map[string]string{}
	for i := range spec.Containers {
		images[spec.Containers[i].Name] = spec.Containers[i].Image
	}
	return in.labels(images)
}
