package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
)

// Leaving is what the drain in progress has set out to move. It is stored before any of it is asked
// to go, so that the report has those moves even if the process is killed before it can count them.
type Leaving struct {
	// Moved is the record's count when the drain began.
	Moved     int               `json:"moved"`
	Workloads []leavingWorkload `json:"workloads"`
}

type leavingWorkload struct {
	workloadRef
	// From has the node of each pod.
	From []string `json:"from"`
}

// ExpectMoves replaces what the drain is to move: by workload, the node of each pod. With nil, the drain is over.
func (r *Record) ExpectMoves(from map[cluster.Ref][]string) {
	if from == nil {
		r.Leaving = nil
		return
	}
	if r.Leaving == nil {
		r.Leaving = &Leaving{Moved: r.Moved}
	}
	r.Leaving.Workloads = nil
	for _, ref := range slices.SortedFunc(maps.Keys(from), func(a, b cluster.Ref) int { return cmp.Compare(a.String(), b.String()) }) {
		r.Leaving.Workloads = append(r.Leaving.Workloads, leavingWorkload{workloadRef(ref), from[ref]})
	}
}

// CountUnseenMoves is for a run that resumes. It returns the moves that a killed drain made: the pods that it was to move, and that have gone.
func (r *Record) CountUnseenMoves(snapshot *cluster.Snapshot) (moves []event.WorkloadMoves) {
	if r.Leaving == nil {
		return nil
	}
	moved := r.Leaving.Moved
	for _, w := range r.Leaving.Workloads {
		from := slices.Clone(w.From)
		for _, pod := range snapshot.PodsOf(cluster.Ref(w.workloadRef)) {
			if i := slices.Index(from, pod.Node); i >= 0 {
				from = slices.Delete(from, i, i+1)
			}
		}
		if top := topOf(snapshot, cluster.Ref(w.workloadRef)); len(from) > 0 {
			moves = append(moves, event.WorkloadMoves{Kind: top.Kind, Workload: top.ID(), Pods: len(from), From: from})
			moved += len(from)
		}
	}
	r.Moved, r.Leaving = moved, nil
	return moves
}

// Landings says where the pods run that the touched workloads have made since the run began. No process may have seen them land.
func (r *Record) Landings(snapshot *cluster.Snapshot) (moves []event.WorkloadMoves) {
	for _, ref := range r.TouchedWorkloads() {
		top := topOf(snapshot, ref)
		landed := event.WorkloadMoves{Kind: top.Kind, Workload: top.ID()}
		for _, pod := range snapshot.PodsOf(ref) {
			if pod.Node != "" && !pod.Created.Before(r.Started) {
				landed.To = append(landed.To, pod.Node)
			}
		}
		moves = append(moves, landed)
	}
	return moves
}

// topOf is what a report calls the workload, which may have been deleted.
func topOf(snapshot *cluster.Snapshot, ref cluster.Ref) cluster.Ref {
	if w := snapshot.Workload(ref); w != nil {
		return w.Top
	}
	return ref
}
