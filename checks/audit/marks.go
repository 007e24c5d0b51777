package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/words"
)

// planTraces is the taints of one plan that a finding is about, and their nodes.
type planTraces struct {
	record        TaintRecord
	taints, nodes []string
}

type tracesByPlan map[string]*planTraces

func (t tracesByPlan) add(record TaintRecord, node *corev1.Node) {
	traces := t[record.Plan]
	if traces == nil {
		traces = &planTraces{record: record}
		t[record.Plan] = traces
	}
	if !slices.Contains(traces.taints, record.Taint) {
		traces.taints = append(traces.taints, record.Taint)
	}
	if n := len(traces.nodes); n == 0 || traces.nodes[n-1] != node.Name {
		traces.nodes = append(traces.nodes, node.Name)
	}
}

func (t *planTraces) String() string {
	return strings.Join(t.taints, ", ") + " on " + words.Some(t.nodes)
}

// judgeMarks reads what plans recorded beside their taints.
func (a *auditor) judgeMarks() {
	overdue, unfinished, unknown := tracesByPlan{}, tracesByPlan{}, tracesByPlan{}
	for _, node := range a.nodes {
		if !a.selected(node) {
			continue
		}
		a.judgeReadable(node)
		for _, taint := range node.Spec.Taints {
			record, run := authorOf(node, taint)
			if run == nil || !a.covers(taint.Key) {
				continue
			}
			if due, err := time.Parse(time.DateOnly, record.ReviewBy); err == nil && !a.Now.Before(due.AddDate(0, 0, 1)) {
				overdue.add(record, node)
			}
			switch latest, known := a.Runs[record.Plan]; {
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
		a.raise(nil, checks.Finding{
			Code: ReviewOverdue, Nodes: t.nodes, Message: message,
			Fix: fmt.Sprintf("ask %s whether it is still needed; then run the plan %s with a later reviewBy, or remove the taint with an untaint step.",
				cmp.Or(strings.Join(strings.Fields(t.record.Owner), " "), "its owner"), name),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(unfinished)) {
		a.raise(nil, checks.Finding{
			Code: UnfinishedRun, Nodes: unfinished[name].nodes,
			Message: fmt.Sprintf("%s was left by a run of %s that did not finish", unfinished[name], name),
			Fix:     "run the plan again to resume it, or undo it.\ntaintctl rollback " + name,
		})
	}
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		a.raise(nil, checks.Finding{
			Code: checks.Unchecked, Nodes: unknown[name].nodes,
			Message: fmt.Sprintf("Whether the run of %s finished is not known: its record was not read\nit wrote %s", name, unknown[name]),
			Fix:     "ask the live cluster, with the right to list ConfigMaps and Leases in the state namespace.\ntaintctl status " + name,
		})
	}
}

func (a *auditor) judgeReadable(node *corev1.Node) {
	for _, name := range mark.Plans(node) {
		if _, err := mark.Read(node, name); err != nil {
			a.raise(nil, checks.Finding{
				Code: checks.Unchecked, Nodes: []string{node.Name},
				Message: fmt.Sprintf("What the plan %s recorded on %s cannot be read", name, node.Name),
				Fix:     err.Error(),
			})
		}
	}
}
