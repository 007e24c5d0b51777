package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// hold is how surely the steering taint keeps a pod off a node.
type hold int

const (
	noHold hold = iota
	looseHold
	firmHold
)

// holdOn goes by the scheduler's default weights: 3 for PreferNoSchedule, 2 for each kind of preference, and 1 for free room.
// The 3 is divided by the most such taints that any feasible node has.
func (p Planner) holdOn(pod *cluster.Pod, feasible nodeSet) hold {
	spec := pod.Spec
	a := cmp.Or(spec.Affinity, &corev1.Affinity{})
	forNodes := a.NodeAffinity != nil && len(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	forPods := a.PodAffinity != nil && len(a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		a.PodAntiAffinity != nil && len(a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	forSpread := slices.ContainsFunc(spec.Spread, func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.ScheduleAnyway })
	switch {
	case spec.Toleration(mark.SteeringTaint(p.Plan)) != nil, forNodes && forPods:
		return noHold
	case forNodes, forPods, forSpread, p.Model.taints.severalSoft(feasible, spec):
		return looseHold
	}
	return firmHold
}

// Stray is why a pod may land outside the nodes that it is meant for.
type Stray int

// The ways to stray.
const (
	// Refused says that none of those nodes takes it.
	Refused Stray = iota
	// Avoided says that those which do have more PreferNoSchedule taints than others.
	Avoided
	// Unsteerable says that the steering taint does not move it.
	Unsteerable
	// Tempted says that its preferences may outweigh the steering taint.
	Tempted
	// Unseen says that so many other nodes take it that the scheduler may stop looking before it has come to one of those.
	Unseen
)

// nodesScored is how many feasible nodes the scheduler, as it is configured by default, finds before it chooses among them.
func nodesScored(nodes int) int { return max(100, nodes*max(5, 50-nodes/125)/100) }

// Strays returns a node outside the selector that the scheduler may give the pod in spite of steering, or "".
func (p Planner) Strays(pod *cluster.Pod, to string) (node string, why Stray) {
	m := p.Model
	defer m.removeTemporarily(pod)()
	feasible, meant := m.feasible(pod), m.selected(to)
	landings := m.taints.fewestSoftTaints(feasible.clone(), pod.Spec)
	switch hold := p.holdOn(pod, feasible); {
	case !feasible.meets(meant):
		why = Refused
	case !landings.meets(meant):
		why = Avoided
	case hold == noHold:
		why = Unsteerable
	case hold == looseHold:
		why = Tempted
	case feasible.drop(meant).size() >= nodesScored(len(m.nodes.list)):
		why, landings = Unseen, feasible
	default:
		return "", why
	}
	for node := range landings.drop(meant).members() {
		return m.nodes.list[node].Name, why
	}
	return "", why
}
