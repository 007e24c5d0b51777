package precheck

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
)

// spotNodes finds the workloads that could move from an on-demand node to a spot one.
// Which node the scheduler prefers is not modelled, so any that would take the pod counts.
type spotNodes struct {
	snapshot *cluster.Snapshot
	all      []*corev1.Node
	// accepting has a few of those whose labels and taints let each spec in.
	accepting map[spotKey][]string
}

// spotKey is a spec, and the selector of the nodes that the drain sends it to.
type spotKey struct {
	spec *cluster.Spec
	to   string
}

func newSpotNodes(s *cluster.Snapshot) *spotNodes {
	spot := slices.DeleteFunc(slices.Clone(s.Nodes()), func(n *corev1.Node) bool { return !conventions.Spot(n) })
	return &spotNodes{snapshot: s, all: spot, accepting: map[spotKey][]string{}}
}

func (s *spotNodes) check(model *placement.Model, d *displacedPod, found *findingSet) {
	if len(s.all) == 0 || d.outcome != scheduled || d.pod != d.origin || conventions.Spot(model.Node(d.from)) {
		return
	}
	takes := func(name string) bool { return len(model.Refusals(d.next, name)) == 0 }
	if !conventions.Spot(model.Node(d.to)) && !slices.ContainsFunc(s.sample(d.next.Spec, d.hint.To), takes) {
		return
	}
	found.add(checks.LandsOnSpot, warning, d.workload, d.origin, func() message {
		return message{
			says: "leaves an on-demand node, and may land on a spot one",
			fix:  remedy.Format("nothing, if it can stand being interrupted. Otherwise drain to on-demand nodes with %s, taint the spot nodes, or give it a node affinity.", remedy.To),
		}
	})
}

func (s *spotNodes) sample(spec *cluster.Spec, to string) []string {
	const most = 8
	names, known := s.accepting[spotKey{spec, to}]
	for i := 0; !known && i < len(s.all) && len(names) < most; i++ {
		if nodeAccepts(s.all[i], spec) && cluster.Matches(to, s.all[i].Labels) {
			names = append(names, s.all[i].Name)
		}
	}
	s.accepting[spotKey{spec, to}] = names
	return names
}

// foldLandsOnSpot says it once if it is true of many workloads, since it is then the cluster's doing.
func foldLandsOnSpot(found *findingSet) {
	const many = 6
	workloads, nodes := found.take(checks.LandsOnSpot, warning, many)
	if len(workloads) > 0 {
		found.addGeneral(checks.LandsOnSpot, warning, nodes, message{
			says: fmt.Sprintf("%s may go from an on-demand node to a spot one: %s", words.Count(len(workloads), "workload"), words.Some(workloads)),
			fix:  remedy.Format("nothing, if they can stand being interrupted. Otherwise drain to on-demand nodes with %s, or taint the spot nodes.", remedy.To),
		})
	}
}
