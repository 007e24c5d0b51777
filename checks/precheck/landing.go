package precheck

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/plan"
)

// landings counts the moves by the pool and zone of the node that has room, most pods first.
func landings(s *cluster.Snapshot, moves []checks.Move) []checks.Landing {
	byNode, counts := map[string]int{}, map[checks.Landing]int{}
	for _, move := range moves {
		byNode[move.To]++
	}
	for name, pods := range byNode {
		if node := s.Node(name); node != nil {
			counts[checks.Landing{Pool: conventions.PoolOf(node), Zone: node.Labels[corev1.LabelTopologyZone]}] += pods
		}
	}
	all := []checks.Landing{}
	for landing := range counts {
		all = append(all, checks.Landing{Pool: landing.Pool, Zone: landing.Zone, Pods: counts[landing]})
	}
	slices.SortFunc(all, func(a, b checks.Landing) int {
		return cmp.Or(b.Pods-a.Pods, cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Zone, b.Zone))
	})
	return all
}

// checkTarget adds off-target for a replacement that could land on a node which the drain's to does not select, or which runs another operating system.
func checkTarget(intent *planIntent, model *placement.Model, d *displacedPod, found *findingSet) {
	if d.outcome != scheduled {
		return
	}
	stray, why := placement.Planner{Model: model, Plan: intent.plan.Name}.Strays(d.next, d.hint.To)
	if stray == "" {
		return
	}
	doubt := map[placement.Stray]string{
		placement.PrefersOthers: "its preferences, or other nodes' PreferNoSchedule taints, may outweigh the taint that steers it",
		placement.NotScored:     "in a cluster this large the scheduler looks at only some of the nodes, and may see none of those",
	}[why]
	if doubt != "" {
		found.add(checks.OffTarget, warning, d.workload, d.origin, func() message {
			return message{
				says: "may land outside " + d.hint.To + ", which would end the drain", detail: []string{doubt},
				fix: remedy.Text("to be sure, give it a nodeSelector, or taint the other nodes NoSchedule first. If it may land elsewhere, waive this."),
			}
		})
		return
	}
	found.add(checks.OffTarget, blocker, d.workload, d.origin, func() message {
		msg := message{says: "would land outside " + d.hint.To + ", on a node such as " + stray, waive: "To let it land elsewhere"}
		switch why {
		case placement.Refused:
			verdict := model.FitWithin(d.next, d.hint.To)
			msg.detail = whyNoNode(intent, d.next, verdict)
			if len(verdict.Groups) == 0 {
				msg.detail = []string{"no node matches " + d.hint.To}
			}
			msg.fix = remedy.Format("add a node there that takes it, or widen %s.", remedy.OfDrain(remedy.To))
			if d.drain.To == "" {
				msg.fix = remedy.Text("add a node that takes it and runs the same operating system.")
			}
		case placement.Avoided:
			msg.detail = []string{"the nodes there have a PreferNoSchedule taint, which the scheduler avoids"}
			msg.fix = remedy.Text("remove that taint, or have it tolerate the taint.")
		default:
			msg.detail = []string{"its tolerations or preferred affinities outweigh the taint that steers it"}
			msg.fix = remedy.Text("give it a nodeSelector for those nodes, and roll that out first.")
		}
		return msg
	})
}

// foldOffTarget blames the plan, and not each workload, if its destination has no node.
func foldOffTarget(p *plan.Plan, s *cluster.Snapshot, found *findingSet) {
	to := emptyDestination(p, s)
	if to == "" {
		return
	}
	_, nodes := found.take(checks.OffTarget, blocker, 1)
	if len(nodes) > 0 {
		found.addGeneral(checks.NoNodes, unwaivable, nodes, message{
			says:  "No node matches " + to + ", to which the pods are to go",
			fix:   remedy.Format("correct %s, or add such nodes first. To see the labels:", remedy.OfDrain(remedy.To)),
			paste: []remedy.Phrase{remedy.Kubectl("get", "nodes", "--show-labels")},
		})
	}
}

// emptyDestination returns the selector that all the plan's drains send their pods to, if no node has or will have those labels.
func emptyDestination(p *plan.Plan, s *cluster.Snapshot) (to string) {
	for _, step := range p.Actions() {
		if step.Kind != plan.StepDrain {
			continue
		}
		if step.To == "" || step.ScaleUp || to != "" && step.To != to {
			return ""
		}
		to = step.To
	}
	matches := func(n *corev1.Node) bool {
		return cluster.Matches(to, n.Labels) || cluster.Matches(to, labels.Merge(n.Labels, p.Labels))
	}
	if slices.ContainsFunc(s.Nodes(), matches) {
		return ""
	}
	return to
}
