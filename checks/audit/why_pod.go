package audit

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

func (e *explainer) explainScheduled(x *Explanation, pod *cluster.Pod) {
	x.Summary = "is on " + pod.Node
	switch {
	case pod.Terminating:
		x.Notes = append(x.Notes, "it is being deleted")
	case pod.Waiting != "":
		x.Notes = append(x.Notes, "it has a node but is not Ready: "+pod.Waiting)
	}
	var taints []corev1.Taint
	if node := e.snapshot.Node(pod.Node); node != nil {
		taints = node.Spec.Taints
		x.Taints = matchTaints(pod.Spec, []*corev1.Node{node})
		x.Summary += whyAdmitted(pod, node)
		e.explainPinning(x, pod, node)
	} else if len(e.index.nodes) > 0 {
		x.Summary += ", which no longer exists"
	}
	x.Removal = removalOf(pod.Spec, taints, e.now)
}

// whyAdmitted says what let the pod onto the node.
func whyAdmitted(pod *cluster.Pod, node *corev1.Node) string {
	hard := hardTaints(node.Spec.Taints)
	matching := matchingTolerations(pod.Spec, hard)
	switch {
	case pod.Mirror:
		return ", whose kubelet runs it from a file"
	case len(hard) == 0:
		return ", which has no taint that keeps pods off"
	case matching == nil && pod.Spec.NodeName != "":
		return ", which it names, and so passed the scheduler by"
	case matching == nil:
		return fmt.Sprintf(" without tolerating %s: it came before the taint, or named the node", taintNames(untoleratedOf(pod.Spec, hard)))
	case slices.ContainsFunc(matching, toleration.Keyless):
		return ", let in by a toleration that names no key"
	default:
		return ", whose taints it tolerates"
	}
}

// explainPinning says whether it would come back to the node's pool, and what if it could not.
func (e *explainer) explainPinning(x *Explanation, pod *cluster.Pod, node *corev1.Node) {
	p := e.index.poolOf[node.Name]
	if len(p.hard) > 0 && !pod.Daemon() && !pod.Mirror && matchingTolerations(pod.Spec, p.hard) != nil {
		x.Notes = append(x.Notes, map[Pinning]string{
			PinnedYes:       "it is pinned to such nodes, by a selector, affinity, volume or device",
			PinnedPreferred: "it prefers such nodes, by its node affinity",
			PinnedNo:        "nothing draws it to this node: the scheduler found room here",
			PinnedUnknown:   "its devices may draw it to this node: it is not known which nodes have them",
			PinnedElsewhere: "the node no longer matches what it selects",
		}[e.index.pinning(pod, p)])
	}
	next := e.snapshot.Replacement(pod)
	if next == nil || len(untoleratedOf(next.Spec, p.hard)) == 0 {
		return
	}
	if pod.Daemon() {
		x.Notes = append(x.Notes, "once deleted, it would not come back to this node")
		x.Remedies = append(x.Remedies, e.index.tolerate(next.Spec, untoleratedOf(next.Spec, p.hard)).fix(""))
		return
	}
	e.model.Remove(pod)
	defer e.model.Bind(pod, pod.Node)
	verdict := e.model.Fit(next)
	if verdict.Node != "" {
		x.Notes = append(x.Notes, "its replacement could not come back here, and would fit on "+verdict.Node)
		return
	}
	x.Notes = append(x.Notes, "no node would take its replacement")
	e.explainRefusals(x, next, verdict)
}

// removalOf says what the node's NoExecute taints do to the pod, then what the likely next ones would.
func removalOf(spec *cluster.Spec, taints []corev1.Taint, now time.Time) []string {
	var present, possible []string
	has := func(key string) bool {
		return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Key == key && t.Effect == corev1.TaintEffectNoExecute })
	}
	would := func(key, value string) string {
		return removalText(spec.Toleration(corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoExecute}))
	}
	for _, taint := range taints {
		switch {
		case taint.Effect == corev1.TaintEffectNoExecute:
			present = append(present, fmt.Sprintf("%s  by %s, which the node has%s", would(taint.Key, taint.Value), taint.ToString(), timeLeft(spec, taint, now)))
		case conventions.RoleOfTaint(taint.Key) != conventions.RoleCondition && !has(taint.Key):
			possible = append(possible, fmt.Sprintf("%s  if %s became NoExecute", would(taint.Key, taint.Value), plan.Taint{Key: taint.Key, Value: taint.Value}))
		}
	}
	notReady, unreachable := would(corev1.TaintNodeNotReady, ""), would(corev1.TaintNodeUnreachable, "")
	switch {
	case has(corev1.TaintNodeNotReady) || has(corev1.TaintNodeUnreachable):
	case notReady == unreachable:
		possible = append(possible, notReady+"  if the node became not ready or unreachable")
	default:
		possible = append(possible, notReady+"  if the node became not ready", unreachable+"  if the node became unreachable")
	}
	// Only a keyless toleration matches a taint with no key.
	return slices.Concat(present, slices.Compact(possible), []string{would("", "") + "  by a NoExecute taint that it does not name"})
}

func removalText(t *corev1.Toleration) string {
	switch {
	case t == nil, t.TolerationSeconds != nil && *t.TolerationSeconds <= 0:
		return "at once"
	case t.TolerationSeconds == nil:
		return "never"
	default:
		return "after " + secondsText(*t.TolerationSeconds)
	}
}

// timeLeft estimates from timeAdded, which only controllers set. The real timer starts when the eviction controller sees the taint.
func timeLeft(spec *cluster.Spec, taint corev1.Taint, now time.Time) string {
	t := spec.Toleration(taint)
	if t == nil || t.TolerationSeconds == nil {
		return ""
	}
	if taint.TimeAdded == nil {
		return "; the taint does not say since when"
	}
	left := *t.TolerationSeconds - int64(max(now.Sub(taint.TimeAdded.Time), 0)/time.Second)
	if left <= 0 {
		return "; that time is up"
	}
	return "; about " + secondsText(left) + " left"
}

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
	if len(e.index.nodes) == 0 {
		x.Summary = state + ", and the cluster has no nodes"
		if e.snapshot.Lacks(cluster.Nodes) {
			x.Summary = state
		}
		return
	}
	equipped := e.index.devices.Locate(device.EquipmentOf(e.snapshot, pod.Namespace, pod.Spec))
	asked := slices.DeleteFunc(slices.Clone(e.index.nodes), func(node *corev1.Node) bool {
		return !placement.Selects(pod.Spec, node) || !equipped.Has(node)
	})
	x.Taints = matchTaints(pod.Spec, asked)
	unmodelled := e.model.Unchecked(pod)
	if len(unmodelled) > 0 {
		e.audit.add(&auditedWorkload{Workload: e.workload}, checks.Finding{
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
			showGates := remedy.Kubectl("get", "pod", pod.Name, "--namespace", pod.Namespace, "-o", "jsonpath={.spec.schedulingGates}")
			x.Remedies = []*remedy.Fix{remedy.New("find the controller that its gates name, and what it waits for.", showGates)}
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
	if next := e.snapshot.Replacement(pod); x.State == PodPending && next != nil && next.Spec != pod.Spec && e.model.Fit(next).Node != "" {
		advice := fmt.Sprintf("delete this pod: %s has changed since, and its replacement would fit.", e.workload.Ref)
		x.Remedies = []*remedy.Fix{remedy.New(advice, remedy.Kubectl("delete", "pod", pod.Name, "--namespace", pod.Namespace))}
	}
}

// missing counts the replicas that do not exist at all, as when a quota or a webhook refuses them.
func (e *explainer) missing() int {
	missing := e.workload.DesiredReplicas
	for _, pod := range e.snapshot.PodsOf(e.workload.Ref) {
		if !pod.Finished() {
			missing--
		}
	}
	return missing
}
