package harness

import (
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// State is the cluster at one moment of an observer's record.
type State struct {
	// Revision is that of the change which led to this state, or 0 for the first.
	Revision int64
	// Seen is when the latest change in it was delivered.
	Seen  time.Time
	Pods  map[types.UID]*corev1.Pod
	Nodes map[string]*corev1.Node
}

// Ready counts the pods of a workload that are Ready and not terminating.
func (s State) Ready(workload string) int {
	namespace, name := split(workload)
	ready := 0
	for _, pod := range s.Pods {
		if WorkloadOf(pod) == namespace+"/"+name && PodReady(pod) {
			ready++
		}
	}
	return ready
}

// Available counts the pods of these workloads that have been Ready for minReady, by the rule of the controllers.
func (s State) Available(minReady time.Duration, workloads ...string) int {
	available := 0
	for _, pod := range s.Pods {
		since := PodCondition(pod, corev1.PodReady).LastTransitionTime
		if slices.Contains(workloads, WorkloadOf(pod)) && PodReady(pod) && (minReady == 0 || s.Seen.Sub(since.Time) >= minReady) {
			available++
		}
	}
	return available
}

// Live counts the pods of a workload that are neither terminating nor finished, Ready or not. Released ones count.
func (s State) Live(workload string) int {
	live := 0
	for _, pod := range s.Pods {
		finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if WorkloadOf(pod) == workload && pod.DeletionTimestamp == nil && !finished {
			live++
		}
	}
	return live
}

// WorkloadOf returns the "namespace/name" by which the harness knows a pod's workload.
func WorkloadOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Labels[appLabel] }

// Replay calls visit with the initial state and with the state after each change,
// to check what must always hold. visit must not keep the state's maps.
func (o *Observer) Replay(visit func(State)) {
	o.c.t.Helper()
	state := State{Pods: map[types.UID]*corev1.Pod{}, Nodes: map[string]*corev1.Node{}}
	for _, change := range o.Changes() {
		if !change.Initial {
			visit(state)
			state.Revision = change.Revision
		}
		if change.Seen.After(state.Seen) {
			state.Seen = change.Seen
		}
		switch {
		case change.Pod != nil && change.Gone:
			delete(state.Pods, change.Pod.UID)
		case change.Pod != nil:
			state.Pods[change.Pod.UID] = change.Pod
		case change.Gone:
			delete(state.Nodes, change.Node.Name)
		default:
			state.Nodes[change.Node.Name] = change.Node
		}
	}
	visit(state)
}

// LowestReady returns the fewest Ready pods that a workload has had at any moment.
func (o *Observer) LowestReady(workload string) int {
	o.c.t.Helper()
	var counts []int
	o.Replay(func(s State) { counts = append(counts, s.Ready(workload)) })
	return slices.Min(counts)
}

// LowestAvailable returns the fewest available pods that these workloads have had, together, at any moment after the first change.
func (o *Observer) LowestAvailable(minReady time.Duration, workloads ...string) int {
	o.c.t.Helper()
	lowest := math.MaxInt
	o.Replay(func(s State) {
		if s.Revision != 0 {
			lowest = min(lowest, s.Available(minReady, workloads...))
		}
	})
	return lowest
}

// MostLive returns the most pods that a workload has had at any moment, as [State.Live] counts them.
func (o *Observer) MostLive(workload string) int {
	o.c.t.Helper()
	most := 0
	o.Replay(func(s State) { most = max(most, s.Live(workload)) })
	return most
}

// MostNodesAtOnce returns the greatest number of nodes that have matched at the same moment.
func (o *Observer) MostNodesAtOnce(match func(*corev1.Node) bool) int {
	o.c.t.Helper()
	most := 0
	o.Replay(func(s State) {
		others := slices.DeleteFunc(slices.Collect(maps.Values(s.Nodes)), match)
		most = max(most, len(s.Nodes)-len(others))
	})
	return most
}

// Departure is a pod starting to leave its node, for whatever reason.
type Departure struct {
	Pod, Workload, Node string
	// Evicted means that it left through the Eviction API.
	Evicted bool
	// Newcomer means that it was created after the observer began: if it replaced
	// a pod that had been moved, that replica has now moved twice.
	Newcomer bool
	// Released means that it had been taken from its ReplicaSet, and Withdrawn that it had been taken out of its Services.
	Released, Withdrawn bool
	Revision            int64
}

// Departures returns the pods of these workloads (of all, if none is named) that have left a node, in order.
func (o *Observer) Departures(workloads ...string) []Departure {
	o.c.t.Helper()
	var departures []Departure
	initial, left := map[types.UID]bool{}, map[types.UID]bool{}
	for _, change := range o.Changes() {
		pod := change.Pod
		if pod == nil || pod.Spec.NodeName == "" || left[pod.UID] || len(workloads) > 0 && !slices.Contains(workloads, WorkloadOf(pod)) {
			continue
		}
		left[pod.UID] = pod.DeletionTimestamp != nil || change.Gone
		switch {
		case change.Initial:
			initial[pod.UID] = true
		case left[pod.UID]:
			departures = append(departures, Departure{
				Pod:       pod.Name,
				Workload:  WorkloadOf(pod),
				Node:      pod.Spec.NodeName,
				Evicted:   PodCondition(pod, corev1.DisruptionTarget).Reason == "EvictionByEvictionAPI",
				Newcomer:  !initial[pod.UID],
				Released:  PodReleased(pod),
				Withdrawn: PodWithdrawn(pod),
				Revision:  change.Revision,
			})
		}
	}
	return departures
}

// TaintChange is a taint appearing on a node or leaving it.
type TaintChange struct {
	Node string
	// Taint is "key=value:Effect".
	Taint    string
	Added    bool
	Revision int64
}

// String returns "n1 +key=value:Effect", or the same with a minus.
func (c TaintChange) String() string {
	if c.Added {
		return c.Node + " +" + c.Taint
	}
	return c.Node + " -" + c.Taint
}

// TaintChanges returns the changes to these nodes' taints (to all nodes', if none
// is named) in order, as [TaintsOf] sees them. Within one write, removals come first.
func (o *Observer) TaintChanges(nodes ...string) []TaintChange {
	o.c.t.Helper()
	var changes []TaintChange
	known := map[string][]string{}
	for _, change := range o.Changes() {
		if change.Node == nil || len(nodes) > 0 && !slices.Contains(nodes, change.Node.Name) {
			continue
		}
		name := change.Node.Name
		before, after := known[name], TaintsOf(change.Node)
		known[name] = after
		note := func(from, without []string, added bool) {
			for _, taint := range from {
				if !change.Initial && !slices.Contains(without, taint) {
					changes = append(changes, TaintChange{name, taint, added, change.Revision})
				}
			}
		}
		note(before, after, false)
		note(after, before, true)
	}
	return changes
}

// TaintLog is [Observer.TaintChanges] as strings, to compare with a literal.
func (o *Observer) TaintLog(nodes ...string) []string {
	o.c.t.Helper()
	var log []string
	for _, change := range o.TaintChanges(nodes...) {
		log = append(log, change.String())
	}
	return log
}

// Added returns the first time that a taint appeared on a node, and ends the test if it never did.
func (o *Observer) Added(node, taint string) TaintChange {
	o.c.t.Helper()
	for _, change := range o.TaintChanges(node) {
		if change.Added && change.Taint == taint {
			return change
		}
	}
	o.c.t.Fatalf("%s never got the taint %s; it saw %q", node, taint, o.TaintLog(node))
	return TaintChange{}
}
