package audit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// drift compares the nodes with what the plans would leave.
type drift struct {
	in    Input
	index *poolIndex
	// selected and covers are the audit's filters for nodes and taint keys.
	selected func(*corev1.Node) bool
	covers   func(key string) bool
}

// nodesBy lists nodes under what is to be said of them.
type nodesBy map[string][]string

func (n nodesBy) finding(headline, fix string) checks.Finding {
	f, lines := checks.Finding{Code: Drift, Fix: fix}, []string{headline}
	for _, what := range slices.Sorted(maps.Keys(n)) {
		f.Nodes, lines = append(f.Nodes, n[what]...), append(lines, what+"  on "+words.Some(n[what]))
	}
	slices.Sort(f.Nodes)
	f.Nodes, f.Message = slices.Compact(f.Nodes), words.Lines(lines...)
	return f
}

// ending is one target under one plan.
type ending struct {
	node, end *corev1.Node
	// writes has the taints that the plan would leave on a node that had none.
	writes []corev1.Taint
}

func (d drift) findings() (findings []checks.Finding) {
	if len(d.in.Plans) == 0 {
		return nil
	}
	// written has, by node, the taints that the plans give it, and accounted those that they remove too.
	endings, written, accounted := map[*plan.Plan][]ending{}, map[string][]corev1.Taint{}, map[string][]corev1.Taint{}
	for _, p := range d.in.Plans {
		endings[p] = d.endings(p)
		for _, e := range endings[p] {
			name := e.node.Name
			written[name] = append(written[name], e.writes...)
			accounted[name] = slices.Concat(accounted[name], e.writes, taintsNotIn(e.node.Spec.Taints, e.end.Spec.Taints))
		}
	}
	for _, p := range d.in.Plans {
		differences := nodesBy{}
		fix := "run the plan again. If nodes join without its taint, have them register with it, in their pool's own configuration."
		for _, e := range endings[p] {
			for _, what := range d.compare(e.node, e.end) {
				differences[what] = append(differences[what], e.node.Name)
			}
			if removed := taintsNotIn(e.node.Spec.Taints, e.end.Spec.Taints); len(taintsNotIn(removed, written[e.node.Name])) < len(removed) {
				fix = "another of the plans writes what this one removes: keep only the plan that is meant to hold."
			}
		}
		if len(differences) > 0 && !d.in.Runs[p.Name].Live {
			findings = append(findings, differences.finding("Some nodes are not as the plan "+p.Name+" would leave them", fix))
		}
	}
	if unowned := d.unowned(accounted); len(unowned) > 0 {
		findings = append(findings, unowned.finding("Some nodes have a taint that none of the plans gives them", "write a plan for it, or remove the taint."))
	}
	return findings
}

func (d drift) endings(p *plan.Plan) (endings []ending) {
	targets, _ := precheck.Targets(p, d.in.Snapshot)
	wavesOf := map[string][]plan.Wave{}
	for _, w := range p.Waves(targets) {
		for _, name := range w.Nodes {
			wavesOf[name] = append(wavesOf[name], w)
		}
	}
	edits, run := nodeedit.Edits{Plan: p}, mark.Run{ID: "audit"}
	for _, name := range targets {
		node := d.in.Snapshot.Node(name)
		blank, _, errBlank := edits.Play(&corev1.Node{}, wavesOf[name], run)
		// A mark that cannot be read has a finding of its own.
		if end, _, err := edits.Play(node, wavesOf[name], run); err == nil && errBlank == nil && d.selected(node) {
			endings = append(endings, ending{node, end, blank.Spec.Taints})
		}
	}
	return endings
}

func taintsNotIn(taints, others []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(t corev1.Taint) bool {
		return slices.ContainsFunc(others, func(o corev1.Taint) bool { return o.MatchTaint(&t) && o.Value == t.Value })
	})
}

// compare says how the node's taints, labels and cordon differ from those at the end.
func (d drift) compare(node, end *corev1.Node) (differences []string) {
	onlyIn := func(a, b *corev1.Node, verb string) {
		for _, t := range taintsNotIn(a.Spec.Taints, b.Spec.Taints) {
			if d.covers(t.Key) {
				differences = append(differences, verb+" the taint "+t.ToString())
			}
		}
		if d.in.TaintKey != "" {
			return
		}
		for key, value := range a.Labels {
			if other, has := b.Labels[key]; !has || other != value {
				differences = append(differences, fmt.Sprintf("%s the label %s=%s", verb, key, value))
			}
		}
		if a.Spec.Unschedulable && !b.Spec.Unschedulable {
			differences = append(differences, verb+" the cordon")
		}
	}
	onlyIn(end, node, "lacks")
	onlyIn(node, end, "still has")
	return differences
}

// unowned leaves out the taints that Kubernetes and providers write, and those of a node that is out for maintenance.
func (d drift) unowned(accounted map[string][]corev1.Taint) nodesBy {
	unowned := nodesBy{}
	for _, node := range d.index.nodes {
		for _, t := range taintsNotIn(d.index.poolOf[node.Name].hard, accounted[node.Name]) {
			if conventions.RoleOfTaint(t.Key) != conventions.RoleDedication || !d.selected(node) || !d.covers(t.Key) {
				continue
			}
			if record, _ := authorOf(node, t); !d.in.Runs[record.Plan].Live {
				unowned[t.ToString()] = append(unowned[t.ToString()], node.Name)
			}
		}
	}
	return unowned
}
