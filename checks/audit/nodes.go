package audit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
)

// Past these, no one can tell from memory which pod may run where.
const (
	mostTaintsOnNode  = 5
	mostKeysInCluster = 20
)

// checkNodes reports what is wrong with the taints themselves.
func (a *auditor) checkNodes() {
	for _, p := range a.index.pools {
		if view := a.views[p]; view != nil {
			a.checkPool(p, view)
		}
	}
	a.checkKeys()
	reported := map[string]bool{}
	for _, label := range a.index.groups() {
		a.checkGroup(label, reported)
	}
	a.checkMarks()
	a.checkPlaceholders()
}

func (a *auditor) checkPool(p *nodePool, view *poolView) {
	// The NoSchedule and NoExecute stages of one taint are one decision.
	keys := slices.CompactFunc(slices.Clone(p.taints), func(x, y corev1.Taint) bool { return x.Key == y.Key })
	if len(keys) > mostTaintsOnNode {
		a.add(nil, checks.Finding{
			Code: TooManyTaints, Nodes: view.Nodes,
			Message: fmt.Sprintf("%d taint keys are on %s, and a pod must tolerate them all\n%s", len(keys), words.Some(view.Nodes), p.name),
			Fix:     "keep one taint for whom the nodes are for, and describe the rest with labels.",
		})
	}
}

func (a *auditor) checkKeys() {
	var own []string
	for _, key := range slices.Sorted(maps.Keys(a.index.taints)) {
		if conventions.RoleOfTaint(key) == conventions.RoleDedication {
			own = append(own, key)
		}
		successor := conventions.SuccessorOf(key)
		if successor == "" || !a.covers(key) {
			continue
		}
		var nodes []string
		for _, node := range a.index.nodes {
			if a.selected(node) && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key }) {
				nodes = append(nodes, node.Name)
			}
		}
		if len(nodes) > 0 {
			a.add(nil, checks.Finding{
				Code: DeprecatedKey, Nodes: nodes,
				Message: fmt.Sprintf("The taint %s is on %s, and Kubernetes has replaced it with %s", key, words.Some(nodes), successor),
				Fix:     "make sure that the nodes have the new taint where it applies and that their pods tolerate it, then remove the old one.",
			})
		}
	}
	if len(own) > mostKeysInCluster && a.in.TaintKey == "" && a.in.Nodes == nil {
		a.add(nil, checks.Finding{
			Code:    TooManyKeys,
			Message: fmt.Sprintf("The cluster uses %d taint keys of its own, more than %d\n%s", len(own), mostKeysInCluster, words.Some(own)),
			Fix:     "share one key between pools and tell them apart by value, as in dedicated=batch and dedicated=gpu.",
		})
	}
}

// checkGroup compares the nodes that have the label. Two labels often name the same nodes, so reported has what was said.
func (a *auditor) checkGroup(label nodeLabel, reported map[string]bool) {
	group := a.index.byLabel[label]
	if !slices.ContainsFunc(group, a.selected) {
		return
	}
	nodesByPool := map[*nodePool][]string{}
	for _, node := range group {
		p := a.index.poolOf[node.Name]
		if view := a.views[p]; view != nil && view.changing {
			return
		}
		nodesByPool[p] = append(nodesByPool[p], node.Name)
	}
	pools := slices.SortedFunc(maps.Keys(nodesByPool), func(x, y *nodePool) int {
		return cmp.Or(cmp.Compare(len(nodesByPool[y]), len(nodesByPool[x])), cmp.Compare(y.name, x.name))
	})
	uneven := func(t corev1.Taint) bool {
		// A label that only repeats a taint's key and value applies to that taint alone, and one pool may mix spot nodes or architectures.
		return a.covers(t.Key) && conventions.RoleOfTaint(t.Key) != conventions.RoleOptIn && (conventions.NamesPool(label.key) || t.Key == label.key) &&
			slices.ContainsFunc(pools, func(p *nodePool) bool { return !slices.Contains(p.taints, t) })
	}
	if !slices.ContainsFunc(pools, func(p *nodePool) bool { return slices.ContainsFunc(p.taints, uneven) }) {
		return
	}
	var odd, details []string
	for i, p := range pools {
		details = append(details, fmt.Sprintf("%s  %s: %s", words.Count(len(nodesByPool[p]), "node"), cmp.Or(p.name, "no taint"), words.Some(nodesByPool[p])))
		if i > 0 {
			odd = append(odd, nodesByPool[p]...)
		}
	}
	slices.Sort(odd)
	if key := strings.Join(odd, " "); !reported[key] {
		reported[key] = true
		a.add(nil, checks.Finding{
			Code: UnevenPool, Nodes: odd,
			Message: fmt.Sprintf("The nodes with %s disagree about their taints\n%s", label, words.Lines(details...)),
			Fix:     a.evenFix(label, group),
		})
	}
}

func (a *auditor) evenFix(label nodeLabel, group []*corev1.Node) string {
	for _, node := range group {
		for _, taint := range a.index.poolOf[node.Name].taints {
			if record, run := authorOf(node, taint); run != nil {
				return fmt.Sprintf("if %s is meant for them all, run the plan %s on them, and have new nodes register with the taint.", record.Taint, record.Plan)
			}
		}
	}
	return fmt.Sprintf("if the taint is meant for them all, run a plan that selects %s, and have new nodes register with it; if not, remove it or relabel the odd nodes.", label)
}

// planTaints holds the taints of one plan that a finding is about, and their nodes.
type planTaints struct {
	record        TaintRecord
	taints, nodes []string
}

type taintsByPlan map[string]*planTaints

func (t taintsByPlan) add(record TaintRecord, node *corev1.Node) {
	entry := t[record.Plan]
	if entry == nil {
		entry = &planTaints{record: record}
		t[record.Plan] = entry
	}
	if !slices.Contains(entry.taints, record.Taint) {
		entry.taints = append(entry.taints, record.Taint)
	}
	if n := len(entry.nodes); n == 0 || entry.nodes[n-1] != node.Name {
		entry.nodes = append(entry.nodes, node.Name)
	}
}

func (t *planTaints) String() string {
	return strings.Join(t.taints, ", ") + " on " + words.Some(t.nodes)
}

// checkMarks reads what plans recorded beside their taints.
func (a *auditor) checkMarks() {
	overdue, unfinished, unknown := taintsByPlan{}, taintsByPlan{}, taintsByPlan{}
	for _, node := range a.index.nodes {
		if !a.selected(node) {
			continue
		}
		a.checkReadable(node)
		for _, taint := range node.Spec.Taints {
			record, run := authorOf(node, taint)
			if run == nil || !a.covers(taint.Key) {
				continue
			}
			if due, err := time.Parse(time.DateOnly, record.ReviewBy); err == nil && !a.in.Now.Before(due.AddDate(0, 0, 1)) {
				overdue.add(record, node)
			}
			switch latest, known := a.in.Runs[record.Plan]; {
			case !known:
				unknown.add(record, node)
			case latest.ID == run.ID && !latest.Finished && !latest.Live:
				unfinished.add(record, node)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(overdue)) {
		t := overdue[name]
		message := fmt.Sprintf("%s was due for review on %s", t, t.record.ReviewBy)
		if t.record.Description != "" {
			message += "\npurpose  " + strings.Join(strings.Fields(t.record.Description), " ")
		}
		a.add(nil, checks.Finding{
			Code: ReviewOverdue, Nodes: t.nodes, Message: message,
			Fix: fmt.Sprintf("ask %s whether it is still needed; then run the plan %s with a later reviewBy, or remove the taint with an untaint step.",
				cmp.Or(strings.Join(strings.Fields(t.record.Owner), " "), "its owner"), name),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(unfinished)) {
		a.add(nil, checks.Finding{
			Code: UnfinishedRun, Nodes: unfinished[name].nodes,
			Message: fmt.Sprintf("%s was left by a run of %s that did not finish", unfinished[name], name),
			Remedy:  remedy.New("run the plan again to resume it, or undo it.", remedy.Taintctl("rollback", name)),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		a.add(nil, checks.Finding{
			Code: checks.Unchecked, Nodes: unknown[name].nodes,
			Message: fmt.Sprintf("Whether the run of %s finished is not known: its record was not read\nit wrote %s", name, unknown[name]),
			Remedy:  remedy.New("ask the live cluster, with the right to list ConfigMaps and Leases in the state namespace.", remedy.Taintctl("status", name)),
		})
	}
}

func (a *auditor) checkReadable(node *corev1.Node) {
	for _, name := range mark.Plans(node) {
		if _, err := mark.Read(node, name); err != nil {
			a.add(nil, checks.Finding{
				Code: checks.Unchecked, Nodes: []string{node.Name},
				Message: fmt.Sprintf("What the plan %s recorded on %s cannot be read", name, node.Name),
				Remedy:  unreadableMarkFix(node, name, err),
			})
		}
	}
}

func unreadableMarkFix(node *corev1.Node, planName string, err error) *remedy.Fix {
	if errors.Is(err, mark.ErrNewer) {
		return remedy.New(err.Error())
	}
	key := mark.Prefix + planName
	return remedy.New("check the node's taints, then remove the annotation "+key+", which is damaged.", remedy.Kubectl("annotate", "node", node.Name, key+"-"))
}
