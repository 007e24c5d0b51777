package precheck

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
)

func (sim *simulation) wordNoCapacity(w *cluster.Workload, next *cluster.Pod, v placement.Verdict, when occasion) wording {
	said := wording{
		says:   "would find no node with room" + string(when),
		detail: sim.whyNoNode(next, v),
		fix:    "add a node, lower its requests, or take fewer nodes out. If an autoscaler will add one in time:",
		paste:  waiver.YAML(checks.NoCapacity, w),
	}
	for _, group := range v.Groups {
		if group.Cause == placement.NoRoom {
			said.detail = append(said.detail, sim.shortfall(next, group)...)
		}
	}
	return said
}

// shortfall says by how much the roomiest node of the group misses, once the other displaced pods have landed.
func (sim *simulation) shortfall(pod *cluster.Pod, group placement.Group) []string {
	name := corev1.ResourceName(group.Subject)
	request, ok := pod.Spec.Requests[name]
	roomiest, most := sim.model.Roomiest(pod, name)
	needs := placement.Amount(name, request)
	// Where some node has enough of this and lacks something else, the lines above say all that there is.
	if !ok || roomiest == "" || most >= needs {
		return nil
	}
	return []string{fmt.Sprintf("%s %s short: a pod needs %s, and once the others have landed the roomiest node, %s, has %s",
		amountText(name, needs-most), name, amountText(name, needs), roomiest, amountText(name, most))}
}

func amountText(name corev1.ResourceName, amount int64) string {
	const mebibyte = 1 << 20
	if name == corev1.ResourceCPU {
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	}
	if amount >= mebibyte {
		amount = (amount + mebibyte/2) / mebibyte * mebibyte
	}
	return resource.NewQuantity(amount, resource.BinarySI).String()
}

// measureRoom records the room on the open nodes, if fewer are open than at any time before.
func (sim *simulation) measureRoom() {
	if sim.open >= sim.fewestOpen || sim.Evicting {
		return
	}
	sim.fewestOpen = sim.open
	rooms := map[corev1.ResourceName]checks.Room{}
	for _, node := range sim.Snapshot.Nodes() {
		if !takesOrdinaryPods(sim.model.Node(node.Name)) {
			continue
		}
		allocatable, requested := sim.model.Room(node.Name)
		for name, has := range allocatable {
			room := rooms[name]
			room.Allocatable += placement.Amount(name, has)
			room.Before += placement.Amount(name, sim.requested[node.Name][name])
			room.After += placement.Amount(name, requested[name])
			rooms[name] = room
		}
	}

	sim.room = sim.room[:0]
	for _, name := range slices.Sorted(maps.Keys(rooms)) {
		room := rooms[name]
		room.Resource, room.Nodes = string(name), sim.open
		// Any other resource earns its line by getting tight.
		usual := name == corev1.ResourceCPU || name == corev1.ResourceMemory
		if room.Allocatable > 0 && (usual || room.After > room.Before && room.After > room.Allocatable/2) {
			sim.room = append(sim.room, room)
		}
	}
}
