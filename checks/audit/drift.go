package audit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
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

func (d drift) findings() (findings []checks.Finding) {
	if len(d.in.Plans) == 0 {
		return nil
	}
	// owned has, by node, the taints of the plans that select it.
	owned := map[string][]plan.Taint{}
	for _, p := range d.in.Plans {
		targets, _ := precheck.Targets(p, d.in.Snapshot)
		for _, name := range targets {
			owned[name] = slices.Concat(owned[name], p.Taints, p.Replaces)
		}
		if differences := d.differences(p, targets); len(differences) > 0 && !d.in.Runs[p.Name].Live {
			findings = append(findings, differences.finding("Some nodes are not as the plan "+p.Name+" would leave them",
				"run the plan again. If nodes join without its taint, have them register with it, in their pool's own configuration."))
		}
	}
	if unowned := d.unowned(owned); len(unowned) > 0 {
		findings = append(findings, unowned.finding("Some nodes have a taint that none of the plans gives them", "write a plan for it, or remove the taint."))
	}
	return findings
}

func (d drift) differences(p *plan.Plan, targets []string) nodesBy {
	wavesOf := map[string][]plan.Wave{}
	for _, w := range p.Waves(targets) {
		for _, name := range w.Nodes {
			wavesOf[name] = append(wavesOf[name], w)
		}
	}
	differences := nodesBy{}
	for _, name := range targets {
		node := d.in.Snapshot.Node(name)
		// A mark that cannot be read has a finding of its own.
		if end, _, err := (nodeedit.Edits{Plan: p}).Play(node, wavesOf[name], mark.Run{ID: "audit"}); err == nil && d.selected(node) {
			for _, what := range d.compare(node, end) {
				differences[what] = append(differences[what], name)
			}
		}
	}
	return differences
}

// compare says how the node's taints, labels and cordon differ from those at the end.
func (d drift) compare(node, end *corev1.Node) (differences []string) {
	onlyIn := func(a, b *corev1.Node, verb string) {
		for _, t := range a.Spec.Taints {
			if d.covers(t.Key) && !slices.ContainsFunc(b.Spec.Taints, func(o corev1.Taint) bool { return o.MatchTaint(&t) && o.Value == t.Value }) {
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
func (d drift) unowned(owned map[string][]plan.Taint) nodesBy {
	unowned := nodesBy{}
	for _, node := range d.index.nodes {
		for _, t := range d.index.poolOf[node.Name].hard {
			if roleOf(t.Key) != roleDedication || !d.selected(node) || !d.covers(t.Key) || slices.ContainsFunc(owned[node.Name], func(o plan.Taint) bool { return o.Key == t.Key }) {
				continue
			}
			if record, _ := authorOf(node, t); !d.in.Runs[record.Plan].Live {
				unowned[t.ToString()] = append(unowned[t.ToString()], node.Name)
			}
		}
	}
	return unowned
}
