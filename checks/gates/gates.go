// Package gates judges whether a run has hurt anything, by comparing a snapshot with
// the baseline that was taken before its first write.
package gates

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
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
}

// Held is what a run has put on a node to keep pods off it, as of a version of the node.
type Held struct {
	UID             types.UID
	ResourceVersion string
	Taints          []corev1.Taint
	Cordon          bool
}

// Report is what the built-in gates see.
type Report struct {
	// Holds is empty when all of them are clean.
	Holds   []Hold
	Pending []checks.PendingPod
	// Blamed lists the pods that are Pending because of the run, excused or not.
	Blamed []*cluster.Pod
	// Excused counts, by workload, the replicas that are not expected to run for now.
	Excused map[cluster.Ref]int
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
}

// Judge judges the built-in gates. How long a hold has lasted is the caller's to count.
func Judge(in Input) *Report {
	r := &Report{Excused: map[cluster.Ref]int{}}
	r.judgeNodes(in)
	r.judgePending(in)
	r.judgeWorkloads(in)
	r.judgeDaemonSets(in)
	r.judgeEvents()
	return r
}

// judgeEvents holds the scheduler-events gate for as long as what an event is about holds another.
func (r *Report) judgeEvents() {
	for _, h := range r.Holds {
		for _, e := range h.Events {
			if !e.Autoscaler {
				r.Holds = append(r.Holds, Hold{
					Gate: checks.GateEvents, About: h.About, Patience: h.Patience,
					Problem: e.Reason + " for " + h.About.String() + ": " + e.Message,
				})
			}
		}
	}
}

// latestEvents keeps the last word of the scheduler or controller, and the last of an autoscaler.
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
