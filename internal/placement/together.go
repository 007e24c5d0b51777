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
	verdicts := make([]Verdict, len(pods))
	order := m.packingOrder(pods)
	// As the scheduler does, try again while pods land: one may be what another's affinity or spread was waiting for.
	for waiting, landed := slices.Clone(order), true; landed; {
		landed = false
		waiting = slices.DeleteFunc(waiting, func(i int) bool {
			if verdicts[i].Node = m.settle(pods[i]); verdicts[i].Node != "" {
				landed = true
				return true
			}
			return len(affinityTerms(pods[i].Spec)) == 0 && !spreads(pods[i].Spec)
		})
	}
	for _, i := range order {
		if verdicts[i].Node == "" {
			verdicts[i] = m.explain(pods[i])
		}
	}
	return verdicts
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
