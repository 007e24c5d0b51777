package precheck

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
)

// landings counts the moves by the pool and zone of the node that has room, most pods first.
func landings(s *cluster.Snapshot, moves []checks.Move) []checks.Landing {
	byNode, counts := map[string]int{}, map[checks.Landing]int{}
	for _, move := range moves {
		byNode[move.To]++
	}
	for name, pods := range byNode {
		if node := s.Node(name); node != nil {
			counts[checks.Landing{Pool: cluster.PoolOf(node), Zone: node.Labels[corev1.LabelTopologyZone]}] += pods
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

// spotNodes finds the workloads that could move from an on-demand node to a spot one.
// Which node the scheduler prefers is not modelled, so any that would take the pod counts.
type spotNodes struct {
	snapshot *cluster.Snapshot
	all      []*corev1.Node
	// accepting has a few of those whose labels and taints let each spec in.
	accepting map[*cluster.Spec][]string
}

func newSpotNodes(s *cluster.Snapshot) *spotNodes {
	spot := slices.DeleteFunc(slices.Clone(s.Nodes()), func(n *corev1.Node) bool { return !cluster.Spot(n) })
	return &spotNodes{snapshot: s, all: spot, accepting: map[*cluster.Spec][]string{}}
}

func (s *spotNodes) check(model *placement.Model, d *displacedPod, found *findingSet) {
	if len(s.all) == 0 || d.outcome != scheduled || d.pod != d.origin || cluster.Spot(model.Node(d.from)) {
		return
	}
	takes := func(name string) bool { return len(model.Refusals(d.next, name)) == 0 }
	if !cluster.Spot(model.Node(d.to)) && !slices.ContainsFunc(s.sample(d.next.Spec), takes) {
		return
	}
	found.add(checks.LandsOnSpot, warning, d.workload, d.origin, func() message {
		return message{
			says: "leaves an on-demand node, and may land on a spot one",
			fix:  "nothing, if it can stand being interrupted. Otherwise taint the spot nodes, or give it a node affinity for on-demand ones.",
		}
	})
}

func (s *spotNodes) sample(spec *cluster.Spec) []string {
	const most = 8
	names, known := s.accepting[spec]
	for i := 0; !known && i < len(s.all) && len(names) < most; i++ {
		if nodeAccepts(s.all[i], spec) {
			names = append(names, s.all[i].Name)
		}
	}
	s.accepting[spec] = names
	return names
}
