package cluster

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// kindDriver is the kind of a pod in its role as the controller of other pods, as a
// Spark driver is. It keeps them apart from the workload that the driver itself is.
const kindDriver = "Pod.v1"

// qualifiedKind adds the group to a custom kind that has a built-in's name.
func qualifiedKind(apiVersion, kind string) string {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		return kind
	}
	switch kind {
	case KindReplicaSet, KindDeployment, KindStatefulSet, KindDaemonSet:
		if group == appsv1.GroupName || group == "extensions" {
			return kind
		}
	case KindJob, KindCronJob:
		if group == batchv1.GroupName {
			return kind
		}
	case KindPod, KindReplicationController:
	default:
		return kind
	}
	return kind + "." + group
}

// owner returns the object's controller, or zero.
func (in *interner) owner(o metav1.Object) (Ref, types.UID) {
	ref := metav1.GetControllerOfNoCopy(o)
	if ref == nil {
		return Ref{}, ""
	}
	kind := qualifiedKind(ref.APIVersion, ref.Kind)
	if kind == KindPod {
		kind = kindDriver
	}
	return Ref{in.text(kind), in.text(o.GetNamespace()), in.text(ref.Name)}, types.UID(in.text(string(ref.UID)))
}

// impliedDeployment is the Deployment that a ReplicaSet's name implies: that name without its hash.
func impliedDeployment(replicaSet Ref) Ref {
	name := replicaSet.Name
	return Ref{KindDeployment, replicaSet.Namespace, name[:max(0, strings.LastIndexByte(name, '-'))]}
}
