package cluster

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/conventions"
)

// Role is what a pod is to its owner, and so what can be expected once it has left.
type Role int

const (
	// Unmanaged is replaced by no one, or only on its own node: a bare, mirror or DaemonSet pod, or one whose owner is gone.
	Unmanaged Role = iota
	// Replica is replaced, and its workload is short of a pod until then.
	Replica
	// RunOnce is meant to finish. It may be tried again, but nothing is missing while it is not.
	RunOnce
	// PerNode is a custom controller's pod for one node. It comes back only there.
	PerNode
	// Dependent belongs to a pod on the same node, and goes with it.
	Dependent
	// Spare only holds room for other pods. It is not missed, and its replacement need find no node.
	Spare
)

// OnlyForItsNode reports whether a pod in this role is of no use on any other node, so that no other need take its replacement.
func (p *Pod) OnlyForItsNode(role Role) bool {
	return role == PerNode || role == RunOnce && p.Pinned != ""
}

// RoleOf says what the pod is. The snapshot need not hold it.
func (s *Snapshot) RoleOf(pod *Pod) Role {
	custom := pod.customOwner()
	switch owner := s.OwnerPod(pod); {
	case pod.Mirror || pod.Daemon():
		return Unmanaged
	case owner != nil && owner.Node == pod.Node && pod.Node != "":
		return Dependent
	case custom && s.servesItsNode(pod):
		return PerNode
	// Operators that restart pods themselves use restartPolicy Never. A budget shows that such a pod is meant to stay up.
	case pod.Owner.Kind == KindJob, (pod.RunsOnce || custom && s.inGang(pod)) && (!custom || len(s.BudgetsOf(pod)) == 0):
		return RunOnce
	case !s.WorkloadOf(pod).Replicated():
		return Unmanaged
	case pod.Idle && len(s.BudgetsOf(pod)) == 0:
		return Spare
	}
	return Replica
}

// servesItsNode recognises an agent among a custom controller's pods. A pinned pod with a claim holds data, and is a replica with nowhere
// else to go. One that runs once, and that the scheduler has placed, is a pipeline's step or a virtual machine that asked for that node.
func (s *Snapshot) servesItsNode(pod *Pod) bool {
	return pod.Pinned != "" && len(pod.PVCs) == 0 && (!pod.RunsOnce || pod.placedByOwner) && !s.sharesPin(pod)
}

// sharesPin reports whether the owner keeps another pod like this one for the same node. They are then replicas, and not that node's own.
func (s *Snapshot) sharesPin(pod *Pod) bool {
	for _, node := range []string{pod.Pinned, ""} {
		for other := range cmp.Or(s.podsByNode[node], &podGroup{}).members {
			if other.Pinned == pod.Pinned && other.Name != pod.Name && other.Like(pod) && !other.Terminating && !other.Finished() && !pod.Terminating {
				return true
			}
		}
	}
	return false
}

// Like reports whether two pods have the same owner and images. A custom controller may also keep pods that do other work, such as a database's pooler.
func (p *Pod) Like(other *Pod) bool {
	return p.Owner == other.Owner && maps.Equal(p.images, other.images)
}

// OwnerPod returns the pod that controls this one, as a Spark driver does its executors, or nil.
func (s *Snapshot) OwnerPod(pod *Pod) *Pod {
	if pod.Owner.Kind != kindDriver {
		return nil
	}
	return s.Pod(pod.Namespace, pod.Owner.Name)
}

// LostOwnerPod reports whether the workload is the pods of a pod that has gone. The garbage collector removes them.
func (s *Snapshot) LostOwnerPod(workload Ref) bool {
	owner := s.Pod(workload.Namespace, workload.Name)
	return workload.Kind == kindDriver && (owner == nil || owner.Terminating || owner.Finished())
}

// ReplicasOf lists the workload's unfinished pods whose role is Replica. Each of its groups is one pod, as from ReplicaOf.
func (s *Snapshot) ReplicasOf(workload Ref) []*Pod {
	if leaders := s.leadersOf(workload); leaders != nil {
		var groups []*Pod
		for _, leader := range slices.DeleteFunc(s.podsByOwner.list(leaders.ref), (*Pod).Finished) {
			groups = append(groups, s.ReplicaOf(leader))
		}
		return groups
	}
	return slices.DeleteFunc(s.PodsOf(workload), func(pod *Pod) bool { return pod.Finished() || s.RoleOf(pod) != Replica })
}

// Available reports whether the pod has been Ready for the workload's minReadySeconds.
func (w *Workload) Available(pod *Pod, now time.Time) bool {
	// A condition's time is cut to the second, so it can be up to that much too early.
	return pod.Serving() && (w.MinReady == 0 || now.Sub(pod.ReadyChanged) >= w.MinReady+time.Second)
}

// customOwner reports whether the pod's direct controller is none of Kubernetes' own.
func (p *Pod) customOwner() bool { return customKind(p.Owner.Kind) }

// selectedNode returns the one node that the pod's selector or affinity allows, or "".
func selectedNode(p *corev1.Pod) string {
	if host := cmp.Or(p.Spec.NodeSelector[corev1.LabelHostname], onlyHost(p.Spec.Affinity)); host != "" {
		return cmp.Or(p.Spec.NodeName, host)
	}
	return ""
}

// placedByOwner reports whether the owner made the pod for its node. One that sets nodeName may choose another
// next time, unless the pod is named or labelled after this one. KubeVirt labels a machine with wherever it happens to run.
func placedByOwner(p *corev1.Pod, owner Ref) bool {
	node := p.Spec.NodeName
	named := func(name string) bool { return name == node || strings.HasSuffix(name, "-"+node) }
	labelled := slices.Contains(slices.Collect(maps.Values(p.Labels)), node) && !conventions.VirtualMachine(p.Labels)
	return node != "" && (named(p.Name) || named(owner.Name) || labelled) && bypassedScheduler(p)
}

// onlyHost returns the name or hostname to which a required node affinity confines a pod, or "".
func onlyHost(a *corev1.Affinity) string {
	required := requiredNodeAffinity(a)
	if required == nil || len(required.NodeSelectorTerms) != 1 {
		return ""
	}
	term := required.NodeSelectorTerms[0]
	for _, r := range slices.Concat(term.MatchFields, term.MatchExpressions) {
		if (r.Key == metav1.ObjectNameField || r.Key == corev1.LabelHostname) && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
			return r.Values[0]
		}
	}
	return ""
}

// bypassedScheduler reports whether the pod was created with its nodeName. Only then does the field have a
// manager, since a binding records none. kubectl get hides managed fields, so for a saved pod it cannot be ruled out.
func bypassedScheduler(p *corev1.Pod) bool {
	return len(p.ManagedFields) == 0 || slices.ContainsFunc(p.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
}
