package gates

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/words"
)

// Equipment is what a node offers to pods besides CPU and memory.
type Equipment struct {
	// Extended has the allocatable amount of each extended resource.
	Extended map[corev1.ResourceName]int64 `json:"extended,omitempty"`
	// Devices counts, by driver, those that it publishes and has not tainted.
	Devices map[string]int `json:"devices,omitempty"`
}

func equipmentOf(s *cluster.Snapshot, node *corev1.Node) Equipment {
	e := Equipment{Extended: map[corev1.ResourceName]int64{}, Devices: map[string]int{}}
	for name, amount := range node.Status.Allocatable {
		if conventions.IsDevice(name) && !amount.IsZero() {
			e.Extended[name] = amount.Value()
		}
	}
	for _, pool := range s.PoolsOn(node.Name) {
		for _, d := range pool.Devices() {
			if !slices.ContainsFunc(d.Taints, device.Hard) {
				e.Devices[pool.Driver]++
			}
		}
	}
	return e
}

// expectEquipment has the node show at least this much from now on.
func (b *Baseline) expectEquipment(node string, more Equipment) {
	if len(more.Extended)+len(more.Devices) == 0 {
		return
	}
	all := Equipment{Extended: map[corev1.ResourceName]int64{}, Devices: map[string]int{}}
	for _, e := range []Equipment{b.Equipment[node], more} {
		for name, amount := range e.Extended {
			all.Extended[name] = max(all.Extended[name], amount)
		}
		for driver, count := range e.Devices {
			all.Devices[driver] = max(all.Devices[driver], count)
		}
	}
	if b.Equipment == nil {
		b.Equipment = map[string]Equipment{}
	}
	b.Equipment[node] = all
}

// MissingEquipment says what the node had and has no more. Each phrase completes "waiting for".
// It says nothing while a taint keeps off the node one of its DaemonSets, which may be the one that provides it.
func (b *Baseline) MissingEquipment(s *cluster.Snapshot, node *corev1.Node) (phrases []string) {
	had, equipped := b.Equipment[node.Name]
	if !equipped {
		return nil
	}
	present := AgentsOn(s, node.Name)
	for _, id := range b.DaemonSets[node.Name] {
		agent := agentWithID(cluster.KindDaemonSet, id)
		w := s.Workload(cluster.Ref(agent))
		if _, runs := present[agent]; !runs && w != nil && !w.Deleted && w.Template != nil && placement.Selects(w.Template.Spec, node) && !daemonBelongsOn(w, node) {
			return nil
		}
	}
	has := equipmentOf(s, node)
	for _, name := range slices.Sorted(maps.Keys(had.Extended)) {
		if has.Extended[name] < had.Extended[name] {
			phrases = append(phrases, fmt.Sprintf("%s to offer %d of %s again: it offers %d", node.Name, had.Extended[name], name, has.Extended[name]))
		}
	}
	for _, driver := range slices.Sorted(maps.Keys(had.Devices)) {
		if has.Devices[driver] < had.Devices[driver] && !s.Lacks(cluster.ResourceSlices) {
			phrases = append(phrases, fmt.Sprintf("%s to offer %s of %s again: it offers %d", node.Name, words.Count(had.Devices[driver], "device"), driver, has.Devices[driver]))
		}
	}
	return phrases
}

// Missing says which of its static pods, DaemonSet pods and devices the target has yet to bring back.
func (b *Baseline) Missing(s *cluster.Snapshot, node *corev1.Node) []string {
	return append(b.AgentsOn(node.Name).Missing(s, node, false), b.MissingEquipment(s, node)...)
}
