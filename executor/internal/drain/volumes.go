package drain

import (
	"slices"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
)

// attachedVolumes waits for the volumes of the pods that left. After a resume those
// pods are unknown, so it waits for every volume that no pod on the node uses.
func (p *Pods) attachedVolumes(snapshot *cluster.Snapshot) (waits []event.Wait) {
	moved := map[string][]string{}
	for _, t := range p.all {
		moved[t.pod().Node] = append(moved[t.pod().Node], t.volumes...)
	}
	for _, node := range p.rules.Wave.Nodes {
		attached := snapshot.AttachedTo(node)
		if len(attached) == 0 || snapshot.Node(node) == nil {
			continue
		}
		for _, pod := range snapshot.PodsOn(node) {
			if !pod.Finished() {
				attached = names.Without(attached, volumesOf(snapshot, pod))
			}
		}
		for _, volume := range attached {
			if p.start.Resumed || slices.Contains(moved[node], volume) {
				waits = append(waits, wait.For(event.ReasonVolume, "volume %s to detach from %s", volume, node))
			}
		}
	}
	return waits
}

func volumesOf(snapshot *cluster.Snapshot, pod *cluster.Pod) []string {
	var volumes []string
	for _, name := range pod.PVCs {
		if claim := snapshot.Claim(pod.Namespace, name); claim != nil && claim.Spec.VolumeName != "" {
			volumes = append(volumes, claim.Spec.VolumeName)
		}
	}
	return volumes
}
