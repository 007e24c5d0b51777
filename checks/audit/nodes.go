package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/words"
)

// Past these, no one can tell from memory which pod may run where.
const (
	mostTaintsOnNode  = 5
	mostKeysInCluster = 20
)

// judgeNodes reports what is wrong with the taints themselves.
func (a *auditor) judgeNodes() {
	for _, p := range a.pools {
		if view := a.views[p]; view != nil {
			a.judgePool(p, view)
		}
	}
	a.judgeKeys()
	reported := map[string]bool{}
	for _, label := range a.groups() {
		a.judgeGroup(label, reported)
	}
	a.judgeMarks()
}

func (a *auditor) judgePool(p *nodePool, view *poolView) {
	// The NoSchedule and NoExecute stages of one taint are one decision.
	keys := slices.CompactFunc(slices.Clone(p.taints), func(x, y corev1.Taint) bool { return x.Key == y.Key })
	if len(keys) > mostTaintsOnNode {
		a.raise(nil, checks.Finding{
			Code: TooManyTaints, Nodes: view.Nodes,
			Message: fmt.Sprintf("%d taint keys are on %s, and a pod must tolerate them all\n%s", len(keys), words.Some(view.Nodes), p.name),
			Fix:     "keep one taint for whom the nodes are for, and describe the rest with labels.",
		})
	}
}

func (a *auditor) judgeKeys() {
	var own []string
	for _, key := range slices.Sorted(maps.Keys(a.taints)) {
		if roleOf(key) == roleDedication {
			own = append(own, key)
		}
		successor := successorOf(key)
		if successor == "" || !a.covers(key) {
			continue
		}
		var nodes []string
		for _, node := range a.nodes {
			if a.selected(node) && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key }) {
				nodes = append(nodes, node.Name)
			}
		}
		if len(nodes) > 0 {
			a.raise(nil, checks.Finding{
				Code: DeprecatedKey, Nodes: nodes,
				Message: fmt.Sprintf("The taint %s is on %s, and Kubernetes has replaced it with %s", key, words.Some(nodes), successor),
				Fix:     "make sure that the nodes have the new taint where it applies and that their pods tolerate it, then remove the old one.",
			})
		}
	}
	if len(own) > mostKeysInCluster && a.TaintKey == "" && a.Nodes == nil {
		a.raise(nil, checks.Finding{
			Code:    TooManyKeys,
			Message: fmt.Sprintf("The cluster uses %d taint keys of its own, more than %d\n%s", len(own), mostKeysInCluster, words.Some(own)),
			Fix:     "share one key between pools and tell them apart by value, as in dedicated=batch and dedicated=gpu.",
		})
	}
}

// judgeGroup compares the nodes that have the label. Two labels often name the same nodes, so reported has what was said.
func (a *auditor) judgeGroup(label nodeLabel, reported map[string]bool) {
	siblings := a.byLabel[label]
	if !slices.ContainsFunc(siblings, a.selected) {
		return
	}
	sides := map[*nodePool][]string{}
	for _, node := range siblings {
		p := a.poolOf[node.Name]
		if view := a.views[p]; view != nil && view.changing {
			return
		}
		sides[p] = append(sides[p], node.Name)
	}
	pools := slices.SortedFunc(maps.Keys(sides), func(x, y *nodePool) int {
		return cmp.Or(cmp.Compare(len(sides[y]), len(sides[x])), cmp.Compare(y.name, x.name))
	})
	disputed := func(t corev1.Taint) bool {
		// A label that only echoes a taint speaks for that taint alone, and one pool may mix spot nodes or architectures.
		return a.covers(t.Key) && roleOf(t.Key) != roleCaution && (namesPool(label.key) || t.Key == label.key) &&
			slices.ContainsFunc(pools, func(p *nodePool) bool { return !slices.Contains(p.taints, t) })
	}
	if !slices.ContainsFunc(pools, func(p *nodePool) bool { return slices.ContainsFunc(p.taints, disputed) }) {
		return
	}
	var odd, details []string
	for i, p := range pools {
		details = append(details, fmt.Sprintf("%s  %s: %s", words.Count(len(sides[p]), "node"), cmp.Or(p.name, "no taint"), words.Some(sides[p])))
		if i > 0 {
			odd = append(odd, sides[p]...)
		}
	}
	slices.Sort(odd)
	if key := strings.Join(odd, " "); !reported[key] {
		reported[key] = true
		a.raise(nil, checks.Finding{
			Code: UnevenPool, Nodes: odd,
			Message: fmt.Sprintf("The nodes with %s disagree about their taints\n%s", label, strings.Join(details, "\n")),
			Fix:     a.evenFix(label, siblings),
		})
	}
}

func (a *auditor) evenFix(label nodeLabel, siblings []*corev1.Node) string {
	for _, node := range siblings {
		for _, taint := range a.poolOf[node.Name].taints {
			if record, run := authorOf(node, taint); run != nil {
				return fmt.Sprintf("if %s is meant for them all, run the plan %s on them, and have new nodes register with the taint.", record.Taint, record.Plan)
			}
		}
	}
	return fmt.Sprintf("if the taint is meant for them all, run a plan that selects %s, and have new nodes register with it; if not, remove it or relabel the odd nodes.", label)
}
