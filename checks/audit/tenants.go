package audit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// checkPoolUse enters the workload in its pools' tables, and reports where it runs without being meant to, or tolerates a pool that it does not select.
func (a *auditor) checkPoolUse(w *auditedWorkload, uses []*poolUse) {
	var camping, unpinned, unintended []*poolUse
	for _, use := range uses {
		camper := use.judges(w) && use.isCamper()
		use.view.Tenants = append(use.view.Tenants, use.tenant(w, camper))
		switch {
		case camper:
			camping = append(camping, use)
		case use.excepts(w) || w.excused:
		case len(unintendedTaints(w, use)) > 0:
			unintended = append(unintended, use)
		case w.application() && use.pinning == PinnedNo && use.pool.dedicated() && a.index.selectedBy(w.next).open &&
			matchingTolerations(toleration.Keyed(w.next.Spec), use.pool.hard) != nil:
			unpinned = append(unpinned, use)
		}
	}
	if len(camping) > 0 {
		a.reportCamper(w, camping)
	}
	if len(unintended) > 0 {
		a.add(w, notIntended(w, unintended))
	}
	if len(unpinned) > 0 {
		a.reportNotPinned(w, unpinned)
	}
}

func (s *poolUse) excepts(w *auditedWorkload) bool {
	return slices.ContainsFunc(s.view.Taints, func(r TaintRecord) bool { return w.Named(plan.Globs(r.Exceptions).Match) })
}

// judges reports whether the workload needs a reason to be on the pool.
func (s *poolUse) judges(w *auditedWorkload) bool { return w.application() && !s.excepts(w) }

func (s *poolUse) isCamper() bool { return s.uninvited() && s.pinning != PinnedUnknown }

// uninvited reports whether a pod runs on nodes that are kept for others: it names none of their keys, and is not known to ask for them.
func (s *poolUse) uninvited() bool {
	if s.view.changing || s.pinning == PinnedYes || s.pinning == PinnedPreferred || !s.pool.dedicated() && !s.pool.has(conventions.RoleSystem) {
		return false
	}
	return slices.ContainsFunc(s.pods, func(pod *cluster.Pod) bool {
		// A pod that tolerates NoSchedule by its key is meant to be there, however it tolerates NoExecute.
		return len(untoleratedOf(toleration.Keyed(pod.Spec), s.pool.hard)) == len(s.pool.hard)
	})
}

func (s *poolUse) holding() string {
	text := fmt.Sprintf("%s  on %s", words.Count(len(s.pods), "pod"), s.pool.name)
	if held := shares(s.held, s.view.Allocatable); held != "" {
		text += ", holding " + held
	}
	return text
}

func (a *auditor) reportCamper(w *auditedWorkload, camping []*poolUse) {
	var nodes, details []string
	var matching []corev1.Toleration
	for _, use := range camping {
		details = append(details, use.holding())
		for _, pod := range use.pods {
			nodes = append(nodes, pod.Node)
		}
		if matchingTolerations(toleration.Keyed(w.next.Spec), use.pool.hard) == nil {
			matching = append(matching, matchingTolerations(w.next.Spec, use.pool.hard)...)
		}
	}
	slices.Sort(nodes)
	f := checks.Finding{Code: checks.Camper, Nodes: slices.Compact(nodes)}
	how := "through a toleration that names no key"
	switch {
	case slices.ContainsFunc(matching, toleration.Keyless):
		f.Fix = a.keylessFix(w)
	case w.Kind == cluster.KindPod:
		how, f.Fix = "without tolerating their taint", "delete the pod when it can be spared; nothing will bring it back."
	default:
		how = "with pods from before the taint, or before its own last change"
		f.Fix = "replace those pods: restart the workload, or run a plan with a drain step on these nodes."
	}
	f.Message = fmt.Sprintf("%s sits on nodes that are kept for others, %s\n%s", w.Top, how, words.Lines(details...))
	a.add(w, f)
}

// keylessFix says how to do without the keyless tolerations, and keeps the workload schedulable.
func (a *auditor) keylessFix(w *auditedWorkload) string {
	var keyless []string
	for _, t := range w.next.Spec.Tolerations {
		if toleration.Keyless(t) && t.Effect != corev1.TaintEffectPreferNoSchedule {
			keyless = append(keyless, toleration.Text(t))
		}
	}
	selection, keyed := a.index.selectedBy(w.next), toleration.Keyed(w.next.Spec)
	if len(selection.pools) == 0 || slices.ContainsFunc(selection.pools, func(p *nodePool) bool { return len(untoleratedOf(keyed, p.hard)) == 0 }) {
		return "remove this toleration and roll it out; tolerate by its key any taint that it does need.\n- " + strings.Join(keyless, "\n- ")
	}
	pool := slices.MaxFunc(selection.pools, func(x, y *nodePool) int { return len(selection.in[x]) - len(selection.in[y]) })
	return fmt.Sprintf("every node that it asks for is tainted, so replace %s with this and roll it out.\n%s",
		strings.Join(keyless, " and "), toleration.ForAll(untoleratedOf(keyed, pool.hard)))
}

func (a *auditor) reportNotPinned(w *auditedWorkload, unpinned []*poolUse) {
	var nodes, names, details []string
	on := 0
	for _, use := range unpinned {
		nodes, on = append(nodes, use.view.Nodes...), on+len(use.pods)
		names = append(names, use.pool.name)
		if len(use.pods) > 0 {
			details = append(details, use.holding())
		}
	}
	if away := len(w.pods) - on; away > 0 {
		details = append(details, words.Count(away, "pod")+"  elsewhere")
	}
	fix := "if it belongs there, give those nodes a label of their own and select it; if not, remove the toleration."
	if label, ok := a.index.labelOf(unpinned[0].pool); ok {
		fix = fmt.Sprintf("if it belongs there, add this to its pod template; if not, remove the toleration.\nnodeSelector: {%s: %s}",
			words.YAML(label.key), words.YAML(label.value))
	}
	slices.Sort(nodes)
	a.add(w, checks.Finding{
		Code: checks.NotPinned, Nodes: nodes, Fix: fix,
		Message: words.Lines(append([]string{fmt.Sprintf("%s tolerates %s, but nothing draws it to those nodes", w.Top, words.Some(names))}, details...)...),
	})
}

// labelOf finds a label that all of the pool has, and no node that is open to all pods.
// One that names a pool or has a taint's key will be on the pool's future nodes too, so it comes first.
func (f *poolIndex) labelOf(p *nodePool) (nodeLabel, bool) {
	var found []nodeLabel
	for key, value := range p.nodes[0].Labels {
		if key == corev1.LabelHostname {
			continue
		}
		if selection := f.selectedWith(&cluster.Spec{NodeSelector: map[string]string{key: value}}, device.Equipment{}); len(selection.in[p]) == len(p.nodes) && selection.narrow && !selection.open {
			found = append(found, nodeLabel{key, value})
		}
	}
	if len(found) == 0 {
		return nodeLabel{}, false
	}
	rank := func(l nodeLabel) string {
		if conventions.NamesPool(l.key) || len(f.byKey[l.key]) > 0 {
			return "0" + l.key
		}
		return "1" + l.key
	}
	return slices.MinFunc(found, func(x, y nodeLabel) int { return strings.Compare(rank(x), rank(y)) }), true
}
