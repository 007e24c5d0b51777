package audit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/words"
)

func (e *explainer) explainPending(x *Explanation, pod *cluster.Pod) {
	state := "is Pending"
	if x.State == PodAbsent {
		state = "has no pod"
		if missing := e.missing(); e.workload.DesiredReplicas == 0 {
			state = "is scaled to zero"
		} else if missing > 0 && missing < e.workload.DesiredReplicas {
			state = fmt.Sprintf("lacks %d of its %d pods", missing, e.workload.DesiredReplicas)
		}
	}
	if len(e.nodes) == 0 {
		x.Summary = state + ", and the cluster has no nodes"
		if e.Snapshot.Lacks(cluster.Nodes) {
			x.Summary = state
		}
		return
	}
	asked := slices.DeleteFunc(slices.Clone(e.nodes), func(node *corev1.Node) bool {
		return !placement.Selects(pod.Spec, node) || !placement.Equips(pod.Spec, node)
	})
	x.Taints = matchTaints(pod.Spec, asked)
	unmodelled := e.model.Unchecked(pod)
	if len(unmodelled) > 0 {
		e.raise(&auditSubject{Workload: e.workload}, checks.Finding{
			Code:    checks.Unchecked,
			Message: fmt.Sprintf("%s has %s, which taintctl does not model", e.workload.Top, words.Some(unmodelled)),
			Fix:     "go by the scheduler's event for that part.",
		})
	}

	if pod.Gated {
		x.Notes = append(x.Notes, "it has scheduling gates: the scheduler ignores it until the controller that set them lifts them")
	}

	verdict := e.model.Fit(pod)
	switch {
	case verdict.Node != "" && x.State == PodAbsent:
		x.Summary = fmt.Sprintf("%s; a new one would fit on %s", state, verdict.Node)
		return
	case verdict.Node != "":
		x.Summary = fmt.Sprintf("%s, though %s would take it now", state, verdict.Node)
		if pod.Gated {
			x.Fix = []string{fmt.Sprintf("find the controller that its gates name, and what it waits for.\nkubectl get pod %s --namespace %s -o 'jsonpath={.spec.schedulingGates}'",
				pod.Name, pod.Namespace)}
		} else if len(unmodelled) == 0 {
			x.Notes = append(x.Notes, "no taint is to blame: the scheduler has yet to try again, or a volume or plugin holds it")
		}
		return
	case x.State == PodAbsent:
		x.Summary = state + ", and no node would take a new one"
	default:
		x.Summary = state + ": no node takes it"
	}
	e.explainRefusals(x, pod, verdict)
	if verdict.Preempts {
		x.Notes = append(x.Notes, "it would fit by preempting pods of lower priority, which the scheduler may be doing")
	}
	// The template may have been put right already, with this pod left over from before.
	if next := e.Snapshot.Replacement(pod); x.State == PodPending && next != nil && next.Spec != pod.Spec && e.model.Fit(next).Node != "" {
		x.Fix = []string{fmt.Sprintf("delete this pod: %s has changed since, and its replacement would fit.\nkubectl delete pod %s --namespace %s",
			e.workload.Ref, pod.Name, pod.Namespace)}
	}
}

// missing counts the replicas that do not exist at all, as when a quota or a webhook refuses them.
func (e *explainer) missing() int {
	missing := e.workload.DesiredReplicas
	for _, pod := range e.Snapshot.PodsOf(e.workload.Ref) {
		if !pod.Finished() {
			missing--
		}
	}
	return missing
}
