package cluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Pod is the part of a pod that scheduling and eviction depend on.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	// Labels and Marks may be shared between pods.
	Labels map[string]string
	// Marks holds only the annotations by which pods ask not to be evicted or declare volumes disposable.
	Marks map[string]string
	// Owner is the direct controller, or zero.
	Owner Ref
	// Node is where the pod is bound.
	Node string
	Spec *Spec
	// Claims names its PersistentVolumeClaims, those of ephemeral volumes included.
	Claims []string

	Phase       corev1.PodPhase
	Ready       bool
	Mirror      bool
	Terminating bool
	// Unschedulable is the message of a PodScheduled=False condition with that reason, or empty.
	Unschedulable string
	// Waiting says why a scheduled pod is not Ready, such as ImagePullBackOff, or is empty.
	Waiting          string
	Created, Started time.Time
}

// ID is "namespace/name".
func (p *Pod) ID() string { return p.Namespace + "/" + p.Name }

// Finished reports whether the pod has run to its end.
func (p *Pod) Finished() bool { return p.Phase == corev1.PodSucceeded || p.Phase == corev1.PodFailed }

// Serving reports whether the pod counts as a Ready replica.
func (p *Pod) Serving() bool { return p.Ready && !p.Terminating && !p.Finished() }

// Spec is what decides where a pod may run. Pods with equal specs share one
// *Spec, so the pointer is a cache key.
type Spec struct {
	// NodeName is set only by a template that bypasses the scheduler.
	NodeName     string
	Tolerations  []corev1.Toleration
	NodeSelector map[string]string
	Affinity     *corev1.Affinity
	Spread       []corev1.TopologySpreadConstraint
	// Requests is the total that the scheduler counts: init containers, sidecars, overhead and pod-level requests included.
	Requests  corev1.ResourceList
	HostPorts []corev1.ContainerPort
	// EmptyDirs names the disk-backed emptyDir volumes.
	EmptyDirs      []string
	SchedulerName  string
	ResourceClaims bool
	Priority       int32
	PriorityClass  string
	NeverPreempts  bool
}

// Toleration returns the first toleration that matches the taint, which is the one that decides tolerationSeconds, or nil.
func (s *Spec) Toleration(taint corev1.Taint) *corev1.Toleration { panic("contract") }

// Critical reports whether the pod has a system-critical priority.
func (s *Spec) Critical() bool { panic("contract") }
