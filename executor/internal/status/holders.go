package status

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// Holders lists, by name, those of the chosen plans whose cordon or hard taint keeps pods off some of the nodes.
func Holders(nodes []*corev1.Node, chosen func(plan string, m *mark.Mark) bool) (holders []event.Holder) {
	byPlan := map[string]event.Holder{}
	for _, node := range nodes {
		for _, name := range mark.Plans(node) {
			m, _ := mark.Read(node, name)
			if slices.ContainsFunc(m.Net(), func(c mark.Change) bool {
				return (c.Field == mark.Cordon || cluster.Hard(c.Effect)) && c.After != nil && c.Stands(node)
			}) && chosen(name, m) {
				byPlan[name] = event.Holder{Plan: name, Reason: m.Description, Nodes: append(byPlan[name].Nodes, node.Name)}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byPlan)) {
		holders = append(holders, byPlan[name])
	}
	return holders
}

// OtherHolders is Holders for the plans, but the named one, that have taken the nodes out of service.
func OtherHolders(nodes []*corev1.Node, own string) []event.Holder {
	return Holders(nodes, func(name string, m *mark.Mark) bool { return name != own && m.TakesOut() })
}
