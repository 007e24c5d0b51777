// Package gates says whether a run has hurt anything, by comparing a snapshot with
// the baseline that was taken before its first write.
package gates

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/plan"
)

// Input is a run as the gates see it at one moment.
type Input struct {
	Plan     *plan.Plan
	Snapshot *cluster.Snapshot
	Baseline *Baseline
	Targets  []string
	// Touched lists the workloads whose pods the run has set out to move.
	Touched []cluster.Ref
	// Held has what the run has put on each node.
	Held map[string]Held
	// Out lists the nodes of a batch that has yet to reach its untaint, Down those
	// whose hook is at work, and Returned those that were just untainted.
	Out, Down, Returned []string
	// Hooked lists the nodes on which a hook has been started, and Rebooting those that have yet to come back from one that reboots.
	Hooked, Rebooting []string
	Now               time.Time
}

// Held is what a run has put on a node to keep pods off it, as of a version of the node.
type Held struct {
	UID             types.UID
	ResourceVersion string
	Taints          []corev1.Taint
	Cordon          bool
	// FoundTaints and FoundCordon were there already, and the run needs them too.
	FoundTaints []corev1.Taint
	FoundCordon bool
}

// Judgement is what the built-in gates see.
type Judgement struct {
	// Holds is empty when all of them are clean.
	Holds   []Hold
	Pending []checks.PendingPod
	// Blamed lists the pods that are Pending because of the run, excused or not.
	Blamed []*cluster.Pod
	// Excused counts, by workload, the replicas that are not expected to run for now.
	Excused map[cluster.Ref]int
	// ScaledDown lists the workloads that now want fewer replicas than the baseline counted.
	ScaledDown []*cluster.Workload
	// Gone lists the targets that have been deleted.
	Gone []string
}

// Hold is one reason why a gate is not clean.
type Hold struct {
	Gate string
	// About is the pod, workload or node at fault. With Gate, it identifies the hold over time.
	About cluster.Ref
	// Problem says what is wrong, and Awaits what would put it right.
	Problem, Awaits string
	// Unanswered marks a gate of the plan's own that has yet to be read.
	Unanswered bool
	// Details are further lines for a failure.
	Details []string
	// Events are what the cluster said about it.
	Events []cluster.Event
	// Patience is how long it may last before the gate fails.
	Patience time.Duration
	// Unwell says that About is a node which is not fit to take pods.
	Unwell bool
	// Deferred says that its time has not begun, since it waits for something that has a deadline of its own.
	Deferred bool
}

// Judge evaluates the built-in gates. How long a hold has lasted is the caller's to count.
func Judge(in Input) *Judgement {
	r := &Judgement{Excused: map[cluster.Ref]int{}}
	r.checkNodes(in)
	r.checkPending(in)
	r.checkWorkloads(in)
	r.checkReturned(in)
	r.checkEvents()
	return r
}

// checkEvents adds a hold on the scheduler-events gate for each event that another hold quotes.
func (r *Judgement) checkEvents() {
	for _, h := range r.Holds {
		for _, e := range h.Events {
			if !e.Autoscaler {
				r.Holds = append(r.Holds, Hold{
					Gate: checks.GateEvents, About: h.About, Patience: h.Patience, Deferred: h.Deferred,
					Problem: e.Reason + " for " + h.About.String() + ": " + e.Message,
				})
			}
		}
	}
}

// latestEvents keeps the last event of the scheduler or controller, and the last of an autoscaler.
func latestEvents(events []cluster.Event, relevant func(cluster.Event) bool) []cluster.Event {
	last := map[bool]cluster.Event{}
	for _, e := range events {
		if relevant(e) {
			last[e.Autoscaler] = e
		}
	}
	var latest []cluster.Event
	for _, autoscaler := range []bool{false, true} {
		if e, ok := last[autoscaler]; ok {
			latest = append(latest, e)
		}
	}
	return latest
}

func (r *Judgement) checkNodes(in Input) {
	for _, name := range in.Targets {
		node := in.Snapshot.Node(name)
		held, holds := in.Held[name]
		if node == nil || holds && node.UID != held.UID || in.Baseline.Replaced(node) {
			// Some clouds delete the Node while its machine is off, and the kubelet then registers it again.
			if !slices.Contains(in.Rebooting, name) {
				r.Gone = append(r.Gone, name)
			}
			continue
		}
		if beingRemoved(node) {
			continue
		}
		about := cluster.Ref{Kind: cluster.KindNode, Name: name}
		if !cluster.Ready(node) && !in.Baseline.NotReady[name] && !slices.Contains(in.Down, name) {
			r.Holds = append(r.Holds, notReadyHold(in, node))
		}
		// Until the watch shows the run's own write, the taint is not missing but on its way.
		if order, err := resourceversion.CompareResourceVersion(node.ResourceVersion, held.ResourceVersion); err == nil && order < 0 {
			continue
		}
		// With no taint beside it, the cordon is all that keeps pods off.
		taints := slices.Concat(held.Taints, held.FoundTaints)
		if (held.Cordon || held.FoundCordon) && len(taints) == 0 && !node.Spec.Unschedulable {
			r.Holds = append(r.Holds, Hold{Gate: checks.GateNodes, About: about, Problem: "another writer uncordoned node " + name})
		}
		for _, taint := range taints {
			if !slices.ContainsFunc(node.Spec.Taints, isTaint(taint)) {
				r.Holds = append(r.Holds, Hold{
					Gate: checks.GateNodes, About: about,
					Problem: fmt.Sprintf("another writer removed %s from node %s", taint.ToString(), name),
				})
			}
		}
	}
}

// notReadyHold gives a node time to be deleted: a machine that the cloud reclaims stops first. One that has had a hook gets none.
func notReadyHold(in Input, node *corev1.Node) Hold {
	h := Hold{
		Gate: checks.GateNodes, About: cluster.Ref{Kind: cluster.KindNode, Name: node.Name}, Unwell: true, Patience: in.Plan.Gates.PendingGrace,
		Problem: fmt.Sprintf("node %s is no longer Ready", node.Name),
		Awaits:  fmt.Sprintf("node %s to be Ready again, or to be deleted if the cloud has reclaimed it", node.Name),
	}
	switch {
	case slices.Contains(in.Hooked, node.Name):
		h.Patience = 0
	case slices.ContainsFunc(node.Spec.Taints, conventions.WarnsOfShutdown):
		h.Patience = max(h.Patience, in.Plan.Gates.Timeout)
	}
	return h
}

// beingRemoved recognises a node on its way to being gone. Its machine stops, and it goes NotReady, before it is deleted.
func beingRemoved(node *corev1.Node) bool {
	return node.DeletionTimestamp != nil || slices.ContainsFunc(node.Spec.Taints, conventions.AnnouncesRemoval)
}

func isTaint(want corev1.Taint) func(corev1.Taint) bool {
	return func(t corev1.Taint) bool { return t.MatchTaint(&want) && t.Value == want.Value }
}
