// Package cluster reads a cluster, or a file saved from one, into a trimmed and indexed Snapshot.
package cluster

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// Snapshot is what taintctl knows of a cluster. What its methods return is
// never modified, by the caller or by a watch: an update replaces the object.
// Lookups return nil for what does not exist. Lists come sorted by namespace and name.
type Snapshot struct{}

// FromObjects builds a snapshot from typed API objects.
func FromObjects(objects ...runtime.Object) *Snapshot { panic("contract") }

// Resource is the plural, lower-case name of an API resource, such as "pods".
type Resource string

// Gap is a resource that the snapshot lacks.
type Gap struct {
	Resource Resource
	// Forbidden is true when RBAC refused it, and false when a file did not hold it.
	Forbidden bool
}

// Gaps lists the resources that could not be read.
func (s *Snapshot) Gaps() []Gap { panic("contract") }

// Nodes keep their name, UID, resourceVersion, labels, annotations, spec, allocatable, Ready condition and boot ID.
func (s *Snapshot) Nodes() []*corev1.Node         { panic("contract") }
func (s *Snapshot) Node(name string) *corev1.Node { panic("contract") }

// Ready reports whether the node's Ready condition is True.
func Ready(node *corev1.Node) bool { panic("contract") }

// Pods yields every pod, in no order.
func (s *Snapshot) Pods() iter.Seq[*Pod]            { panic("contract") }
func (s *Snapshot) Pod(namespace, name string) *Pod { panic("contract") }
func (s *Snapshot) PodsOn(node string) []*Pod       { panic("contract") }

// Unscheduled lists the pods that have no node.
func (s *Snapshot) Unscheduled() []*Pod { panic("contract") }

// Workloads lists every workload, with or without pods. A bare pod is a workload of kind Pod.
func (s *Snapshot) Workloads() []*Workload     { panic("contract") }
func (s *Snapshot) Workload(ref Ref) *Workload { panic("contract") }

// WorkloadOf is never nil.
func (s *Snapshot) WorkloadOf(pod *Pod) *Workload { panic("contract") }
func (s *Snapshot) PodsOf(workload Ref) []*Pod    { panic("contract") }

// Replacement is the pod that the owner would create in place of this one: the
// owner's template plus what admission added to the running pod (sidecars,
// tolerations, overhead, labels, a StatefulSet's claims). With no known template it is
// the pod's own spec. It has no node unless the template sets nodeName, and
// is nil for a bare pod, a mirror pod or a deleted owner. Equal specs are shared.
func (s *Snapshot) Replacement(pod *Pod) *Pod { panic("contract") }

// BudgetsOf lists the PodDisruptionBudgets that select the pod.
func (s *Snapshot) BudgetsOf(pod *Pod) []*Budget { panic("contract") }

func (s *Snapshot) NamespaceLabels(name string) labels.Set                     { panic("contract") }
func (s *Snapshot) Claim(namespace, name string) *corev1.PersistentVolumeClaim { panic("contract") }
func (s *Snapshot) Volume(name string) *corev1.PersistentVolume                { panic("contract") }
func (s *Snapshot) StorageClass(name string) *storagev1.StorageClass           { panic("contract") }
func (s *Snapshot) CSINode(name string) *storagev1.CSINode                     { panic("contract") }

// AttachedTo names the PersistentVolumes that have a VolumeAttachment on the node.
func (s *Snapshot) AttachedTo(node string) []string { panic("contract") }

// EventsAbout lists, oldest first, the FailedScheduling, FailedCreate and autoscaler
// events about a pod (kind Pod) or a workload. Those of a ReplicaSet or Job count for its workload.
func (s *Snapshot) EventsAbout(ref Ref) []Event { panic("contract") }
