package cluster

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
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
	// Wants is how many replicas it asks for, or -1 where that is unknown or has no meaning.
	Wants int
	// MaxUnavailable is its own rolling-update pace, at least 1.
	MaxUnavailable int
	// Template is a pod as it would create one, or nil where that is unknown.
	// A DaemonSet's has the tolerations that its controller adds.
	Template *Pod
	// Deleted says that the owner is being deleted or is gone, so no pod will be replaced.
	Deleted bool
	// Surges says that a rollout restart of this Deployment starts the new pod before it stops the old.
	Surges bool
	// Declared says that it comes from manifests laid over the snapshot.
	Declared bool
}

// JobRetries returns how many more pod failures the pod's Job survives. It
// reports false if the pod has no Job, or the Job does not count disruptions.
func (s *Snapshot) JobRetries(pod *Pod) (int, bool) { panic("contract") }

// Budget is a PodDisruptionBudget.
type Budget struct {
	Namespace, Name string
	// Rule reads like "minAvailable 1".
	Rule string
	// Allowed, Healthy, Desired and Expected are its status.
	Allowed, Healthy, Desired, Expected int
	// Observed is false until its controller has seen the current spec.
	Observed bool
	// AlwaysAllowUnready is unhealthyPodEvictionPolicy: AlwaysAllow.
	AlwaysAllowUnready bool
	// Disrupted names the pods whose eviction the status already accounts for.
	Disrupted       []string
	ResourceVersion string
}

// Event is what the scheduler, a controller or an autoscaler said about an object.
type Event struct {
	UID             types.UID
	Reason, Message string
	// Time is the latest occurrence, by the cluster's clock.
	Time time.Time
	// AboutUID tells the events of a pod from those of an earlier one with its name.
	AboutUID   types.UID
	Autoscaler bool
}
