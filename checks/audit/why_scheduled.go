package audit

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/toleration"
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
	if node := e.Snapshot.Node(pod.Node); node != nil {
		taints = node.Spec.Taints
		x.Taints = matchTaints(pod.Spec, []*corev1.Node{node})
		x.Summary += entryOf(pod, node)
		e.explainDraw(x, pod, node)
	} else if len(e.nodes) > 0 {
		x.Summary += ", which no longer exists"
	}
	x.Removal = removalOf(pod.Spec, taints, e.Now)
}

// entryOf says what let the pod onto the node.
func entryOf(pod *cluster.Pod, node *corev1.Node) string {
	hard := hardTaints(node.Spec.Taints)
	passes := passesOf(pod.Spec, hard)
	switch {
	case pod.Mirror:
		return ", whose kubelet runs it from a file"
	case len(hard) == 0:
		return ", which has no taint that keeps pods off"
	case passes == nil && pod.Spec.NodeName != "":
		return ", which it names, and so passed the scheduler by"
	case passes == nil:
		return fmt.Sprintf(" without tolerating %s: it came before the taint, or named the node", taintNames(untoleratedOf(pod.Spec, hard)))
	case slices.ContainsFunc(passes, toleration.Keyless):
		return ", let in by a toleration that names no key"
	default:
		return ", whose taints it tolerates"
	}
}

// explainDraw says whether it would come back to the node's pool, and what if it could not.
func (e *explainer) explainDraw(x *Explanation, pod *cluster.Pod, node *corev1.Node) {
	p := e.poolOf[node.Name]
	if len(p.hard) > 0 && !pod.Daemon() && !pod.Mirror && passesOf(pod.Spec, p.hard) != nil {
		x.Notes = append(x.Notes, map[Pinning]string{
			PinnedYes:       "it is pinned to such nodes, by a selector, affinity, volume or device",
			PinnedPreferred: "it prefers such nodes, by its node affinity",
			PinnedNo:        "nothing draws it to this node: the scheduler found room here",
			PinnedElsewhere: "the node no longer matches what it selects",
		}[e.pinning(pod, p)])
	}
	next := e.Snapshot.Replacement(pod)
	if next == nil || len(untoleratedOf(next.Spec, p.hard)) == 0 {
		return
	}
	if pod.Daemon() {
		x.Notes = append(x.Notes, "once deleted, it would not come back to this node")
		x.Fix = append(x.Fix, e.tolerate(next.Spec, untoleratedOf(next.Spec, p.hard)).fix(""))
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
		case roleOf(taint.Key) != roleCondition && !has(taint.Key):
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
