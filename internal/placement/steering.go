package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// steeringEffect is how surely the steering taint keeps a pod off a node.
type steeringEffect int

const (
	noSteering steeringEffect = iota
	weakSteering
	firmSteering
)

// steeringEffectOn goes by the scheduler's default weights: 3 for PreferNoSchedule, 2 for each kind of preference, and 1 for free room.
// The 3 is divided by the most such taints that any feasible node has.
func (p Planner) steeringEffectOn(pod *cluster.Pod, feasible nodeSet) steeringEffect {
	spec := pod.Spec
	a := cmp.Or(spec.Affinity, &corev1.Affinity{})
	forNodes := a.NodeAffinity != nil && len(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	forPods := a.PodAffinity != nil && len(a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		a.PodAntiAffinity != nil && len(a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	forSpread := slices.ContainsFunc(spec.Spread, func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.ScheduleAnyway })
	switch {
	case spec.Toleration(mark.SteeringTaint(p.Plan)) != nil, forNodes && forPods:
		return noSteering
	case forNodes, forPods, forSpread, p.Model.taints.severalSoft(feasible, spec):
		return weakSteering
	}
	return firmSteering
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
	// PrefersOthers says that its preferences may outweigh the steering taint.
	PrefersOthers
	// NotScored says that so many other nodes take it that the scheduler may stop looking before it has come to one of those.
	NotScored
)

// nodesScored is how many feasible nodes the scheduler, as it is configured by default, finds before it chooses among them.
func nodesScored(nodes int) int { return max(100, nodes*max(5, 50-nodes/125)/100) }

// Strays returns a node outside the selector that the scheduler may give the pod in spite of steering, or "".
func (p Planner) Strays(pod *cluster.Pod, to string) (node string, why Stray) {
	m := p.Model
	putBack := m.removeTemporarily(pod)
	defer putBack()
	feasible := m.feasible(pod)
	selected := m.selected(to)
	outside := feasible.clone().drop(selected)
	candidates := m.taints.fewestSoftTaints(feasible.clone(), pod.Spec)
	effect := p.steeringEffectOn(pod, feasible)
	switch {
	case !feasible.meets(selected):
		why = Refused
	case !candidates.meets(selected):
		why = Avoided
	case effect == noSteering:
		why = Unsteerable
	case effect == weakSteering:
		why = PrefersOthers
	case outside.size() >= nodesScored(len(m.nodes.list)):
		why = NotScored
		candidates = outside
	default:
		return "", why
	}
	for node := range candidates.drop(selected).members() {
		return m.nodes.list[node].Name, why
	}
	return "", why
}
