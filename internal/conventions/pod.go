package conventions

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The annotations that tell autoscalers whether a pod may be evicted.
const (
	DoNotDisrupt     = "karpenter.sh/do-not-disrupt"
	DoNotEvict       = "karpenter.sh/do-not-evict" // the older name
	SafeToEvict      = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	SafeLocalVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
)

// GovernsEviction reports whether the annotation is one of those.
func GovernsEviction(name string) bool {
	return name == DoNotDisrupt || name == DoNotEvict || name == SafeToEvict || name == SafeLocalVolumes
}

// OptOut returns the annotation, as key=value, by which a pod refuses eviction at that time, or "". The time started is zero for a pod that has not.
func OptOut(annotations map[string]string, started, now time.Time) string {
	if annotations[SafeToEvict] == "false" {
		return SafeToEvict + "=false"
	}
	if annotations[DoNotEvict] == "true" {
		return DoNotEvict + "=true"
	}
	value := annotations[DoNotDisrupt]
	if value == "" {
		return ""
	}
	// A duration counts from the pod's start, so one that has not started has all of it left.
	lasts, err := time.ParseDuration(value)
	if value == "true" || err == nil && lasts > 0 && (started.IsZero() || now.Before(started.Add(lasts))) {
		return DoNotDisrupt + "=" + value
	}
	return ""
}

// Undisturbed returns the annotations that keep a service mesh from giving a pod a sidecar, and an autoscaler from taking its node.
func Undisturbed() map[string]string {
	return map[string]string{"sidecar.istio.io/inject": "false", DoNotDisrupt: "true", SafeToEvict: "false"}
}

// DrainLabel is how a pod tells Cluster API's drain, and this one, to skip it or to wait for it.
const DrainLabel = "cluster.x-k8s.io/drain"

// Autosized reports whether the Vertical Pod Autoscaler's webhook has set the requests of a pod with these annotations.
func Autosized(annotations map[string]string) bool { return annotations["vpaUpdates"] != "" }

// AddedByAdmission reports whether an admission plugin or a controller gives the toleration to a pod with these requests:
// one for a node's condition, or for an extended resource that it asks for.
func AddedByAdmission(t corev1.Toleration, requests corev1.ResourceList) bool {
	_, extended := requests[corev1.ResourceName(t.Key)]
	condition := BuiltInTaint(t.Key) && t.Key != corev1.TaintNodeUnschedulable
	return t.Operator == corev1.TolerationOpExists && (extended || condition)
}

// VirtualMachine reports whether a pod with these labels runs one of KubeVirt's machines.
func VirtualMachine(labels map[string]string) bool { return labels["kubevirt.io"] == "virt-launcher" }

// RootCA is the ConfigMap that Kubernetes keeps in every namespace.
const RootCA = "kube-root-ca.crt"
