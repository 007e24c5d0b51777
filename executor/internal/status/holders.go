package status

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/mark"
)

// HoldersAmong lists, by name, those of the plans that keep some of the nodes closed.
func HoldersAmong(nodes []*corev1.Node, plans []string) []event.Holder {
	return holdersWhere(nodes, func(hold mark.Hold) bool { return slices.Contains(plans, hold.Plan) })
}

func holdersWhere(nodes []*corev1.Node, chosen func(mark.Hold) bool) (holders []event.Holder) {
	byPlan := map[string]event.Holder{}
	for _, node := range nodes {
		for _, hold := range mark.Holds(node) {
			if chosen(hold) {
				byPlan[hold.Plan] = event.Holder{Plan: hold.Plan, Reason: hold.Reason, Nodes: append(byPlan[hold.Plan].Nodes, node.Name)}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byPlan)) {
		holders = append(holders, byPlan[name])
	}
	return holders
}

// OtherHolders lists the plans, but the named one, that keep some of the nodes closed for maintenance.
func OtherHolders(nodes []*corev1.Node, own string) []event.Holder {
	return holdersWhere(nodes, func(hold mark.Hold) bool { return hold.Plan != own && hold.Purpose == mark.Maintenance })
}
