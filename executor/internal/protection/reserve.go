package protection

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// Reserve names the empty nodes whose room a later batch needs, among the waves that remain.
// The returning nodes are closed now, and about to be opened.
//
// Of the batches that come after nodes have been given back, it tries the next and those that request the most. The rest are
// judged when they come nearer. It names a node that is no target only where the cluster shows a sign of an autoscaler.
func Reserve(p *plan.Plan, s *cluster.Snapshot, targets []string, remaining []plan.Wave, returning []string) []string {
	together, later := drainsAroundUntaint(remaining)
	if len(together) < 2 && len(later) == 0 || recreates(p) {
		return nil
	}
	spare := spareNodes(s, returning)
	if len(spare) == 0 {
		return nil
	}
	needed, autoscaled := sets.New[string](), autoscaler.Present(s)
	if len(together) > 1 && autoscaled {
		needed.Insert(roomTaken(p, s, together, spare, returning)...)
	}
	for _, w := range demanding(s, later) {
		needed.Insert(roomTaken(p, s, []plan.Wave{w}, spare, returning)...)
	}
	if !autoscaled {
		needed = needed.Intersection(sets.New(targets...))
	}
	return sets.List(needed)
}

// drainsAroundUntaint picks the drains before the run's first untaint, whose nodes are all closed in the end, and those after it.
func drainsAroundUntaint(waves []plan.Wave) (before, after []plan.Wave) {
	untainted := false
	for _, w := range waves {
		switch {
		case w.Action.Kind == plan.StepUntaint:
			untainted = true
		case w.Action.Kind == plan.StepDrain && (untainted || w.Returns && w.Batch > 1):
			after = append(after, w)
		case w.Action.Kind == plan.StepDrain:
			before = append(before, w)
		}
	}
	return before, after
}

// spareNodes lists those that are open, or about to be, and have no pod that would keep an autoscaler from deleting them.
func spareNodes(s *cluster.Snapshot, returning []string) (spare []string) {
	for _, node := range s.Nodes() {
		occupied := slices.ContainsFunc(s.PodsOn(node.Name), func(pod *cluster.Pod) bool {
			return !pod.Finished() && !pod.Terminating && !pod.Mirror && !pod.Helper() && pod.Owner.Kind != cluster.KindDaemonSet
		})
		if !occupied && (!node.Spec.Unschedulable || slices.Contains(returning, node.Name)) {
			spare = append(spare, node.Name)
		}
	}
	return spare
}

// demanding picks the first of the waves, and for CPU and for memory the one whose nodes have the most requested.
func demanding(s *cluster.Snapshot, waves []plan.Wave) []plan.Wave {
	if len(waves) == 0 {
		return nil
	}
	picked, model := []int{0}, placement.New(s)
	for _, resource := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		totals := make([]int64, len(waves))
		for i, w := range waves {
			for _, name := range w.Nodes {
				if model.Node(name) != nil {
					_, requested := model.Room(name)
					totals[i] += placement.Amount(resource, requested[resource])
				}
			}
		}
		picked = append(picked, slices.Index(totals, slices.Max(totals)))
	}
	slices.SortFunc(picked, cmp.Compare)
	var chosen []plan.Wave
	for _, i := range slices.Compact(picked) {
		chosen = append(chosen, waves[i])
	}
	return chosen
}

// roomTaken places the pods of the drains on other nodes than the spare ones. It names the spare nodes that take those which are left.
func roomTaken(p *plan.Plan, s *cluster.Snapshot, drains []plan.Wave, spare, returning []string) []string {
	var drained []string
	var pods []*cluster.Pod
	for _, w := range drains {
		drained = append(drained, w.Nodes...)
		pods = append(pods, move.RulesOf(p, w, move.Refusals{}).Replacements(s, w.Nodes...)...)
	}
	model := closing(placement.New(s), slices.Concat(drained, spare))
	for _, name := range drained {
		for _, pod := range s.PodsOn(name) {
			model.Remove(pod)
		}
	}
	_, left := place(model, pods)
	if len(left) == 0 {
		return nil
	}
	for _, name := range spare {
		if !slices.Contains(drained, name) {
			model.SetNode(opened(p, s.Node(name), returning))
		}
	}
	used, _ := place(model, left)
	return slices.DeleteFunc(used, func(node string) bool { return !slices.Contains(spare, node) })
}

// place binds each pod to a node that takes it. It names those nodes, and returns the pods that none takes.
func place(model *placement.Model, pods []*cluster.Pod) (used []string, left []*cluster.Pod) {
	for _, pod := range pods {
		node := model.Fit(pod).Node
		if node == "" {
			left = append(left, pod)
			continue
		}
		model.Bind(pod, node)
		used = append(used, node)
	}
	return used, left
}

// opened returns the node as it is once the plan has given it back, if it is returning.
func opened(p *plan.Plan, node *corev1.Node, returning []string) *corev1.Node {
	if !slices.Contains(returning, node.Name) {
		return node
	}
	lifted, err := nodeedit.Edits{Plan: p}.Removal(false).Apply(node, p.Name, mark.Run{})
	if err != nil {
		return node
	}
	// The node controller takes its own taint off after the cordon.
	lifted.Node.Spec.Taints = slices.DeleteFunc(lifted.Node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
	return lifted.Node
}
