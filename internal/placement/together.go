package placement

import (
	"cmp"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
)

// PlaceAll places pods together, in the order that packs best, and returns their verdicts in the order given.
// A refusal describes the cluster once all that can land have landed.
func (m *Model) PlaceAll(pods []*cluster.Pod) []Verdict {
	for _, pod := range pods {
		m.Remove(pod)
	}
	order := m.packingOrder(pods)
	nodes := m.settleInOrder(pods, order)
	verdicts := make([]Verdict, len(pods))
	for _, i := range order {
		if verdicts[i].Node = nodes[i]; nodes[i] == "" {
			verdicts[i] = m.explain(pods[i])
		}
	}
	return verdicts
}

// AtRisk says which of the pods find no node in the order that packs worst, and changes nothing.
// The scheduler takes pods as they come, so one that is at risk may stay Pending though PlaceAll finds it a node.
func (m *Model) AtRisk(pods []*cluster.Pod) []bool {
	nextNode := m.nextNode
	for _, pod := range pods {
		defer m.lift(pod)()
	}
	order := m.packingOrder(pods)
	slices.Reverse(order)
	// Priority still wins, for a pod that comes late can preempt.
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(pods[j].Spec.Priority, pods[i].Spec.Priority) })

	atRisk := make([]bool, len(pods))
	for i, node := range m.settleInOrder(pods, order) {
		atRisk[i] = node == ""
		m.Remove(pods[i])
	}
	m.nextNode = nextNode
	return atRisk
}

// settleInOrder binds the pods that fit, and returns the node of each. As the scheduler does, it
// tries again while pods land: one may be what another's affinity or spread was waiting for.
func (m *Model) settleInOrder(pods []*cluster.Pod, order []int) []string {
	nodes := make([]string, len(pods))
	for waiting, landed := slices.Clone(order), true; landed; {
		landed = false
		waiting = slices.DeleteFunc(waiting, func(i int) bool {
			if nodes[i] = m.settle(pods[i]); nodes[i] != "" {
				landed = true
				return true
			}
			return len(affinityTerms(pods[i].Spec)) == 0 && !spreads(pods[i].Spec)
		})
	}
	return nodes
}

// packingOrder follows the scheduler's queue in putting priority first. Then come the pods
// with the fewest nodes to choose from, and the largest of those.
func (m *Model) packingOrder(pods []*cluster.Pod) []int {
	type rank struct {
		priority int32
		choices  int
		bulk     float64
	}
	ranks := make([]rank, len(pods))
	order := make([]int, len(pods))
	var list []obstacle
	for i, pod := range pods {
		demands := m.room.demands(pod.Spec)
		list = append(list[:0], m.rules.obstacles(pod.Spec)...)
		list = tooSmall(m.taints.obstacles(m.storage.obstacles(list, pod), pod.Spec), demands)
		order[i], ranks[i] = i, rank{priority: pod.Spec.Priority, choices: clearOf(m.nodes, list).size()}
		for _, d := range demands {
			ranks[i].bulk += float64(d.amount) / float64(max(d.largest, 1))
		}
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := ranks[i], ranks[j]
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.choices, b.choices), cmp.Compare(b.bulk, a.bulk), cmp.Compare(i, j))
	})
	return order
}
