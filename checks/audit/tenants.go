package audit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/internal/words"
)

// judgeStays enters the workload in its pools' tables, and reports where it sits uninvited or is invited for nothing.
func (a *auditor) judgeStays(w *auditSubject, stays []*poolStay) {
	var camps, loose []*poolStay
	for _, stay := range stays {
		camper := w.application() && stay.camps()
		stay.view.Tenants = append(stay.view.Tenants, stay.tenant(w, camper))
		switch {
		case camper:
			camps = append(camps, stay)
		case w.application() && stay.pinning == PinnedNo && stay.pool.dedicated() && a.reachOf(w.next.Spec).open &&
			passesOf(toleration.Keyed(w.next.Spec), stay.pool.hard) != nil:
			loose = append(loose, stay)
		}
	}
	if len(camps) > 0 {
		a.raiseCamper(w, camps)
	}
	if len(loose) > 0 {
		a.raiseNotPinned(w, loose)
	}
}

// camps reports whether a pod sits on nodes that are kept for others: it names none of their keys, and does not ask for them.
func (s *poolStay) camps() bool {
	if s.view.changing || s.pinning == PinnedYes || s.pinning == PinnedPreferred || !s.pool.dedicated() && !s.pool.has(roleSystem) {
		return false
	}
	return slices.ContainsFunc(s.pods, func(pod *cluster.Pod) bool {
		// A pod that passes for NoSchedule by name was invited, whatever lets it outlast NoExecute.
		return len(untoleratedOf(toleration.Keyed(pod.Spec), s.pool.hard)) == len(s.pool.hard)
	})
}

func (s *poolStay) holding() string {
	text := fmt.Sprintf("%s  on %s", words.Count(len(s.pods), "pod"), s.pool.name)
	if held := shares(s.held, s.view.Allocatable); held != "" {
		text += ", holding " + held
	}
	return text
}

func (a *auditor) raiseCamper(w *auditSubject, camps []*poolStay) {
	var nodes, details []string
	var passes []corev1.Toleration
	for _, stay := range camps {
		details = append(details, stay.holding())
		for _, pod := range stay.pods {
			nodes = append(nodes, pod.Node)
		}
		if passesOf(toleration.Keyed(w.next.Spec), stay.pool.hard) == nil {
			passes = append(passes, passesOf(w.next.Spec, stay.pool.hard)...)
		}
	}
	slices.Sort(nodes)
	f := checks.Finding{Code: checks.Camper, Nodes: slices.Compact(nodes)}
	how := "through a toleration that names no key"
	switch {
	case slices.ContainsFunc(passes, toleration.Keyless):
		f.Fix = a.keylessFix(w)
	case w.Kind == cluster.KindPod:
		how, f.Fix = "without tolerating their taint", "delete the pod when it can be spared; nothing will bring it back."
	default:
		how = "with pods from before the taint, or before its own last change"
		f.Fix = "replace those pods: restart the workload, or run a plan with a drain step on these nodes."
	}
	f.Message = fmt.Sprintf("%s sits on nodes that are kept for others, %s\n%s", w.Top, how, strings.Join(details, "\n"))
	a.raise(w, f)
}

// keylessFix says how to do without the keyless tolerations, and keeps the workload schedulable.
func (a *auditor) keylessFix(w *auditSubject) string {
	var blankets []string
	for _, t := range w.next.Spec.Tolerations {
		if toleration.Keyless(t) && t.Effect != corev1.TaintEffectPreferNoSchedule {
			blankets = append(blankets, toleration.Text(t))
		}
	}
	reach, keyed := a.reachOf(w.next.Spec), toleration.Keyed(w.next.Spec)
	if len(reach.homes) == 0 || slices.ContainsFunc(reach.homes, func(p *nodePool) bool { return len(untoleratedOf(keyed, p.hard)) == 0 }) {
		return "remove this toleration and roll it out; tolerate by its key any taint that it does need.\n- " + strings.Join(blankets, "\n- ")
	}
	home := slices.MaxFunc(reach.homes, func(x, y *nodePool) int { return len(reach.in[x]) - len(reach.in[y]) })
	return fmt.Sprintf("every node that it asks for is tainted, so replace %s with this and roll it out.\n%s",
		strings.Join(blankets, " and "), toleration.ForAll(untoleratedOf(keyed, home.hard)))
}

func (a *auditor) raiseNotPinned(w *auditSubject, loose []*poolStay) {
	var nodes, details []string
	on := 0
	for _, stay := range loose {
		nodes, on = append(nodes, stay.view.Nodes...), on+len(stay.pods)
		if len(stay.pods) > 0 {
			details = append(details, stay.holding())
		}
	}
	if away := len(w.pods) - on; away > 0 {
		details = append(details, words.Count(away, "pod")+"  elsewhere")
	}
	names := make([]string, len(loose))
	for i, stay := range loose {
		names[i] = stay.pool.name
	}
	fix := "if it belongs there, give those nodes a label of their own and select it; if not, remove the toleration."
	if label, ok := a.labelOf(loose[0].pool); ok {
		fix = fmt.Sprintf("if it belongs there, add this to its pod template; if not, remove the toleration.\nnodeSelector: {%s: %s}",
			words.YAML(label.key), words.YAML(label.value))
	}
	slices.Sort(nodes)
	a.raise(w, checks.Finding{
		Code: checks.NotPinned, Nodes: nodes, Fix: fix,
		Message: strings.Join(append([]string{fmt.Sprintf("%s tolerates %s, but nothing draws it to those nodes", w.Top, words.Some(names))}, details...), "\n"),
	})
}

// labelOf finds a label that all of the pool has, and no node that is there for everyone.
// One that names a pool or echoes a taint will be on the pool's future nodes too, so it comes first.
func (f *fleet) labelOf(p *nodePool) (nodeLabel, bool) {
	var found []nodeLabel
	for key, value := range p.nodes[0].Labels {
		if key != corev1.LabelHostname {
			found = append(found, nodeLabel{key, value})
		}
	}
	found = slices.DeleteFunc(found, func(l nodeLabel) bool {
		reach := f.reachOfLabel(l)
		return len(reach.in[p]) < len(p.nodes) || !reach.narrow || reach.open
	})
	if len(found) == 0 {
		return nodeLabel{}, false
	}
	rank := func(l nodeLabel) string {
		if namesPool(l.key) || len(f.byKey[l.key]) > 0 {
			return "0" + l.key
		}
		return "1" + l.key
	}
	return slices.MinFunc(found, func(x, y nodeLabel) int { return strings.Compare(rank(x), rank(y)) }), true
}
