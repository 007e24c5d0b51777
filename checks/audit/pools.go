package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/plan"
)

// poolView is a pool's row in the report, over the nodes that pass the filters.
type poolView struct {
	Pool
	// changing says that a live run wrote one of its taints, so the pods there may be about to move.
	changing bool
}

func (a *auditor) selectPools(report *TaintReport) {
	a.views = map[*nodePool]*poolView{}
	for _, p := range a.index.pools {
		nodes := slices.DeleteFunc(slices.Clone(p.nodes), func(n *corev1.Node) bool { return !a.selected(n) })
		report.Nodes += len(nodes)
		if len(p.taints) == 0 {
			report.Untainted = len(nodes)
		}
		if len(nodes) > 0 && slices.ContainsFunc(p.taints, func(t corev1.Taint) bool { return a.covers(t.Key) }) {
			a.views[p] = a.newView(p, nodes)
		}
	}
}

func (a *auditor) newView(p *nodePool, nodes []*corev1.Node) *poolView {
	view := &poolView{Pool: Pool{Allocatable: map[string]int64{}, Tenants: []Tenant{}}}
	for _, node := range nodes {
		view.Nodes = append(view.Nodes, node.Name)
		addAmounts(view.Allocatable, node.Status.Allocatable)
	}
	for _, taint := range p.taints {
		shown := TaintRecord{Taint: taint.ToString()}
		var latest time.Time
		for _, node := range nodes {
			record, run := authorOf(node, taint)
			if run == nil {
				continue
			}
			if !run.Started.Before(latest) {
				shown, latest = record, run.Started
			}
			view.changing = view.changing || a.in.Runs[record.Plan].Live
		}
		// A node that registered with the taint has no record, and the plan in Git may be newer than one.
		for _, p := range a.in.Plans {
			if len(p.Intended) > 0 && slices.Contains(p.Taints, plan.Taint{Key: taint.Key, Value: taint.Value}) && cmp.Or(shown.Plan, p.Name) == p.Name {
				shown.Plan = p.Name
				shown.Owner = p.Owner
				shown.Intended = p.Intended
				shown.Exceptions = p.Exceptions
				shown.Description = p.Description
				shown.Protects = p.Protects
				shown.ReviewBy = p.ReviewBy
			}
		}
		if a.in.Policies != nil {
			shown.Policy = cmp.Or(a.in.Policies[shown.Taint], NoPolicy)
		}
		view.Taints = append(view.Taints, shown)
	}
	return view
}

// poolUse is one workload's use of one pool.
type poolUse struct {
	pool    *nodePool
	view    *poolView
	pods    []*cluster.Pod
	pinning Pinning
	// held is what the pods request.
	held map[string]int64
}

// usesOf lists the pools of the report that the workload tolerates or has pods on.
func (a *auditor) usesOf(w *auditedWorkload) []*poolUse {
	uses := map[*nodePool]*poolUse{}
	enter := func(p *nodePool) *poolUse {
		if uses[p] == nil {
			uses[p] = &poolUse{pool: p, view: a.views[p], pinning: a.index.pinning(w.next, p), held: map[string]int64{}}
		}
		return uses[p]
	}
	for _, t := range w.next.Spec.Tolerations {
		pools := a.index.byKey[t.Key]
		if t.Key == "" {
			pools = a.index.pools
		}
		for _, p := range pools {
			if a.views[p] != nil && len(untoleratedOf(w.next.Spec, p.requiredTaints())) == 0 {
				enter(p)
			}
		}
	}
	for _, pod := range w.pods {
		if p := a.index.poolOf[pod.Node]; a.views[p] != nil && a.onSelectedNode(pod) {
			use := enter(p)
			use.pods = append(use.pods, pod)
			addAmounts(use.held, pod.Spec.Requests)
		}
	}
	return slices.SortedFunc(maps.Values(uses), func(x, y *poolUse) int { return cmp.Compare(x.pool.name, y.pool.name) })
}

func (s *poolUse) tenant(w *auditedWorkload, camper bool) Tenant {
	t := Tenant{
		Workload: w.Top.ID(), Kind: w.Top.Kind, System: w.system, Tolerations: []string{},
		Pinned: s.pinning, Camper: camper, Pods: len(s.pods), Requests: s.held,
	}
	seen := map[*cluster.Spec]bool{}
	for _, pod := range append([]*cluster.Pod{w.next}, s.pods...) {
		if seen[pod.Spec] {
			continue
		}
		seen[pod.Spec] = true
		for _, match := range matchingTolerations(pod.Spec, s.pool.requiredTaints()) {
			if text := toleration.Text(match); !slices.Contains(t.Tolerations, text) {
				t.Tolerations = append(t.Tolerations, text)
			}
		}
	}
	return t
}

// matchingTolerations returns the tolerations that get the spec past all the taints, or nil if some taint stops it.
// One that names the key is preferred, as it is the one that was written for the taint.
func matchingTolerations(spec *cluster.Spec, taints []corev1.Taint) []corev1.Toleration {
	keyed := toleration.Keyed(spec)
	var matching []corev1.Toleration
	for _, taint := range taints {
		match := cmp.Or(keyed.Toleration(taint), spec.Toleration(taint))
		if match == nil {
			return nil
		}
		if !slices.Contains(matching, *match) {
			matching = append(matching, *match)
		}
	}
	return matching
}

// shares reads like "75% of the CPU, 50% of the memory", and is empty when the pods request nothing.
func shares(held, allocatable map[string]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(held)) {
		if allocatable[name] == 0 {
			continue
		}
		percent := fmt.Sprintf("%.0f%%", 100*float64(held[name])/float64(allocatable[name]))
		if percent == "0%" {
			percent = "under 1%"
		}
		if name == string(corev1.ResourceCPU) {
			name = "CPU"
		}
		parts = append(parts, percent+" of the "+name)
	}
	return strings.Join(parts, ", ")
}

func (v *poolView) sortTenants() {
	largest := func(t Tenant) (share float64) {
		for name, held := range t.Requests {
			if total := v.Allocatable[name]; total > 0 {
				share = max(share, float64(held)/float64(total))
			}
		}
		return share
	}
	slices.SortStableFunc(v.Tenants, func(x, y Tenant) int {
		return cmp.Or(cmp.Compare(largest(y), largest(x)), cmp.Compare(y.Pods, x.Pods), cmp.Compare(x.Workload, y.Workload))
	})
}

// addAmounts adds the CPU, memory and devices of a list to a total.
func addAmounts(total map[string]int64, list corev1.ResourceList) {
	for name, quantity := range list {
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory || conventions.IsDevice(name) {
			if amount := placement.Amount(name, quantity); amount > 0 {
				total[string(name)] += amount
			}
		}
	}
}
