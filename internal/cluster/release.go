package cluster

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// ReleasedAnnotation holds the Release of a pod, as JSON.
	ReleasedAnnotation = "taintctl/released"
	// SurgeAnnotation on a Deployment has its pods evicted before they are replaced, if it is "false".
	SurgeAnnotation = "taintctl/surge"
	// WithdrawnReason is that of the Ready condition of a pod which a drain has taken out of its Services.
	WithdrawnReason = "TaintctlLeaving"
)

// Release is what a pod says of having been taken from its ReplicaSet, so that this would start a replacement.
// It has all that is needed to give the pod back or to finish its move. It is stored in the cluster, and later releases must read it.
type Release struct {
	Plan string    `json:"plan"`
	Run  string    `json:"run"`
	At   time.Time `json:"at"`
	// Owner is the pod's reference to its ReplicaSet.
	Owner metav1.OwnerReference `json:"owner"`
	// Hash is the pod-template-hash label, if that was dropped.
	Hash string `json:"hash,omitempty"`
	// Available is how many other replicas must be available before the pod may go.
	Available int `json:"available"`
	// EndpointDelay is how long it must be out of its Services first, and GracePeriod replaces its own.
	EndpointDelay metav1.Duration  `json:"endpointDelay"`
	GracePeriod   *metav1.Duration `json:"gracePeriod,omitempty"`
}

// ReleaseOf returns nil unless the pod is released. One whose annotation is damaged has an empty Release: it can still be moved, but not given back.
func ReleaseOf(pod metav1.Object) *Release {
	text, annotated := pod.GetAnnotations()[ReleasedAnnotation]
	controller := metav1.GetControllerOfNoCopy(pod)
	if !annotated || controller == nil || controller.Kind != KindDeployment {
		return nil
	}
	var release Release
	if err := json.Unmarshal([]byte(text), &release); err != nil {
		return &Release{}
	}
	return &release
}

// Released reports whether the pod still runs, and its ReplicaSet no longer counts it.
func (p *Pod) Released() bool { return p.Release != nil && !p.Terminating && !p.Finished() }

// Withdrawn reports whether the pod is not Ready only because a drain has said so.
func (p *Pod) Withdrawn() bool { return p.Waiting == WithdrawnReason }

// MarkedWithdrawn is Pod.Withdrawn for an API object.
func MarkedWithdrawn(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse && c.Reason == WithdrawnReason
	})
}

// ReleasedPods lists the pods that are released, by any plan.
func (s *Snapshot) ReleasedPods() []*Pod {
	var pods []*Pod
	for pod := range s.Pods() {
		if pod.Released() {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, comparePods)
	return pods
}

// ReplicaSet is how the ReplicaSet stands that a pod belongs to, or was released from.
type ReplicaSet struct {
	DesiredReplicas int
	Pods            []*Pod
	// CreateFailure is why it cannot make a pod, or empty.
	CreateFailure string
	// Shrinking says that it is being scaled down, and that its controller has yet to count what is left.
	// That may have chosen the pods to delete while it still counted on one that has been released since.
	Shrinking bool
}

// ReplicaSetOf returns the zero value if the released pod's ReplicaSet is gone.
func (s *Snapshot) ReplicaSetOf(pod *Pod) ReplicaSet {
	set := s.ownerOf(pod)
	if pod.Release != nil {
		set = s.controllerWithUID(Ref{KindReplicaSet, pod.Namespace, pod.Release.Owner.Name}, pod.Release.Owner.UID)
	}
	if set == nil || set.deleting {
		return ReplicaSet{}
	}
	return ReplicaSet{
		DesiredReplicas: set.desiredReplicas, Pods: s.podsByOwner.list(set.ref), CreateFailure: set.createFailure,
		Shrinking: set.countedReplicas > set.desiredReplicas,
	}
}
