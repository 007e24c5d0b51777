package executor

import (
	"fmt"

	"github.com/taintctl/taintctl/internal/cluster"
)

// awaitVolumes waits for the volumes of the pods that left. After a resume those
// pods are unknown, so it waits for every volume that no pod on the node uses.
func (m *mover) awaitVolumes(snapshot *cluster.Snapshot) []Wait {
	var waits []Wait
	for _, node := range m.wave.Nodes {
		attached := snapshot.AttachedTo(node)
		if len(attached) == 0 || snapshot.Node(node) == nil {
			continue
		}
		for _, pod := range snapshot.PodsOn(node) {
			if !pod.Finished() {
				attached = without(attached, volumesOf(snapshot, pod))
			}
		}
		for _, volume := range attached {
			if m.interrupted || m.volumes[node][volume] {
				waits = append(waits, Wait{ReasonVolume, fmt.Sprintf("volume %s to detach from %s", volume, node)})
			}
		}
	}
	return waits
}

func volumesOf(snapshot *cluster.Snapshot, pod *cluster.Pod) []string {
	var volumes []string
	for _, name := range pod.Claims {
		if claim := snapshot.Claim(pod.Namespace, name); claim != nil && claim.Spec.VolumeName != "" {
			volumes = append(volumes, claim.Spec.VolumeName)
		}
	}
	return volumes
}
