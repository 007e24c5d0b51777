package precheck

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
)

// replicaAccount keeps what the waves have cost each workload.
type replicaAccount struct {
	snapshot *cluster.Snapshot
	recovery podRecovery
	counts   map[cluster.Ref]replicaCount
	// down has the Ready pods that are gone and not replaced, and regained the Pending pods that an untaint has given a node.
	down     map[cluster.Ref][]*displacedPod
	regained sets.Set[*cluster.Pod]
}

// replicaCount is what the snapshot has of a workload.
type replicaCount struct {
	ready int
	// coming counts the pods that are not Ready and can be expected to become so.
	coming int
	// wanted is how many replicas it asks for. A custom controller is taken to want as many as it has.
	wanted int
}

func newReplicaAccount(s *cluster.Snapshot, recovery podRecovery) *replicaAccount {
	return &replicaAccount{snapshot: s, recovery: recovery, counts: map[cluster.Ref]replicaCount{}, down: map[cluster.Ref][]*displacedPod{}, regained: sets.New[*cluster.Pod]()}
}

func (a *replicaAccount) forgetWaves() {
	clear(a.down)
	clear(a.regained)
}

// lose notes those of a wave's pods that stay down.
func (a *replicaAccount) lose(displaced []*displacedPod) {
	for _, d := range displaced {
		if d.staysDown() {
			a.down[d.workload.Ref] = append(a.down[d.workload.Ref], d)
		}
	}
}

func (a *replicaAccount) restore(d *displacedPod) {
	if d.outcome == alreadyPending {
		a.regained.Insert(d.origin)
	}
	a.down[d.workload.Ref] = slices.DeleteFunc(a.down[d.workload.Ref], func(other *displacedPod) bool { return other == d })
}

// isDown reports whether an earlier wave has left the pod, or another of its group, without a node.
func (a *replicaAccount) isDown(pod *cluster.Pod) bool {
	name := a.snapshot.ReplicaName(pod)
	return slices.ContainsFunc(a.down[a.snapshot.WorkloadOf(pod).Ref], func(d *displacedPod) bool { return a.snapshot.ReplicaName(d.origin) == name })
}

func (a *replicaAccount) downOf(workloads []*cluster.Workload) (down []*displacedPod) {
	for _, w := range workloads {
		down = append(down, a.down[w.Ref]...)
	}
	return down
}

// left counts the replicas that the workload has Ready, or can be expected to, after the waves so far.
func (a *replicaAccount) left(w *cluster.Workload) int {
	count, regained := a.countOf(w), sets.New[string]()
	for pod := range a.regained {
		if a.snapshot.WorkloadOf(pod).Ref == w.Ref {
			regained.Insert(a.snapshot.ReplicaName(pod))
		}
	}
	return count.ready + count.coming + regained.Len() - a.replicasAmong(a.down[w.Ref])
}

// replicasAmong counts the pods of one workload, and those of a group as one.
func (a *replicaAccount) replicasAmong(pods []*displacedPod) int {
	names := sets.New[string]()
	for _, d := range pods {
		names.Insert(a.snapshot.ReplicaName(d.origin))
	}
	return names.Len()
}

// misses reports whether the pod's workload would miss it. It would not miss one of a group that is down.
func (a *replicaAccount) misses(d *displacedPod) bool {
	group := a.snapshot.GroupOf(d.origin)
	if group == nil {
		return d.pod.Ready
	}
	regained := slices.ContainsFunc(group.Pods, a.regained.Has)
	return d.pod.Ready && !a.isDown(d.origin) && (a.snapshot.ReplicaOf(d.origin).Ready || regained)
}

func (a *replicaAccount) countOf(w *cluster.Workload) replicaCount {
	count, known := a.counts[w.Ref]
	if known {
		return count
	}
	replicas := a.snapshot.ReplicasOf(w.Ref)
	has := move.CountReplicas(w, replicas, a.recovery.now)
	count = replicaCount{ready: has.Ready, wanted: has.Live}
	// Nothing says how long a custom controller's pod should take, or that it is meant to become Ready at all.
	if w.DesiredReplicas >= 0 {
		count.wanted = w.DesiredReplicas
		for _, pod := range replicas {
			if !pod.Serving() && a.recovery.expected(pod) {
				count.coming++
			}
		}
	}
	a.counts[w.Ref] = count
	return count
}
