package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// Settled is Current once the terminating pods have gone.
func Settled(s *cluster.Snapshot, plan string) (*Model, Queue) {
	m, queue := Current(s, plan)
	for pod := range s.Pods() {
		if pod.Terminating && pod.Node != "" && !pod.Finished() {
			m.Remove(pod)
		}
	}
	return m, queue
}

// Current returns the cluster without the steering taint of the named plan, and the scheduler's queue, whose pods have no node yet.
func Current(s *cluster.Snapshot, plan string) (*Model, Queue) {
	m := New(s)
	refused := map[kind]bool{}
	pending := slices.DeleteFunc(slices.Clone(s.Unscheduled()), func(pod *cluster.Pod) bool {
		if pod.Terminating || pod.Finished() || pod.Gated || pod.Declared || pod.Idle || len(m.Unchecked(pod)) > 0 {
			return true
		}
		if pod.Unschedulable == "" || pod.Nominated || refused[kindOf(pod)] {
			return false
		}
		// If the scheduler refuses what the model would place, it knows of something else that holds the pod.
		m.load()
		refused[kindOf(pod)] = m.feasible(pod).empty()
		return !refused[kindOf(pod)]
	})
	steering := mark.SteeringTaint(plan)
	for _, node := range s.Nodes() {
		if i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&steering) }); i >= 0 {
			unsteered := *node
			unsteered.Spec.Taints = slices.Delete(slices.Clone(node.Spec.Taints), i, i+1)
			m.SetNode(&unsteered)
		}
	}
	return m, pending
}

// kind is shared by pods that the same nodes would take.
type kind struct {
	spec  *cluster.Spec
	owner cluster.Ref
	// name sets apart a pod with volumes or labels of its own.
	name string
}

func kindOf(pod *cluster.Pod) kind {
	if len(pod.PVCs) > 0 || pod.Owner == (cluster.Ref{}) {
		return kind{pod.Spec, pod.Owner, pod.ID()}
	}
	return kind{spec: pod.Spec, owner: pod.Owner}
}

// Queue has the Pending pods that the scheduler would place if they had room. They are ahead of any pod that has yet to be made.
type Queue []*cluster.Pod

// Admit binds those of the pods that would get a node now. One that it has put on any of the nodes to be emptied looks for another.
func (q Queue) Admit(m *Model, emptied ...string) {
	if len(q) == 0 {
		return
	}
	m.load()
	refused := map[kind]bool{}
	leave := m.rules.named(m.nodes.none(), emptied...)
	for _, pod := range q {
		r := m.info(pod)
		if r.node != noNode && leave.has(r.node) {
			m.move(r, noNode)
		}
		if refused[kindOf(pod)] || r.node != noNode {
			continue
		}
		node, next := m.choose(pod, m.feasible(pod))
		refused[kindOf(pod)] = node == noNode
		if node != noNode {
			m.nextNode = next
			m.move(r, node)
		}
	}
}

// Admitted lists those of the pods that have a node in the model.
func (q Queue) Admitted(m *Model) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(q), func(pod *cluster.Pod) bool { return m.info(pod).node == noNode })
}
