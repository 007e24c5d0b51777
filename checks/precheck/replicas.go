package precheck

import (
	"fmt"
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

const acceptOutage = "To accept the outage"

// checkReplicas reports what the wave would cost each workload in Ready replicas.
func checkReplicas(s *cluster.Snapshot, targets []string, account *replicaAccount, wave plan.Wave, displaced []*displacedPod, found *findingSet) {
	// A stranded pod blocks the plan, so it counts against this wave alone and not against later ones.
	unplaced := map[cluster.Ref][]*displacedPod{}
	for _, d := range displaced {
		if account.misses(d) && (d.staysDown() || d.outcome == noNode) {
			unplaced[d.workload.Ref] = append(unplaced[d.workload.Ref], d)
		}
	}
	for _, d := range displaced {
		if !account.misses(d) || d.follows != nil || !d.move.Method.Paced || d.next == nil || d.role != cluster.Replica || d.origin.Declared {
			continue
		}
		w, count := d.workload, account.countOf(d.workload)
		last := func(ready int) bool {
			return move.Replicas{Workload: w, Available: ready, Wanted: count.wanted}.Last()
		}
		left := account.left(w)
		switch {
		// By the turn of the last pod that has no other node, the rest of those are down.
		case left > 1 && last(left-account.replicasAmong(unplaced[w.Ref])+1):
			found.add(checks.LastReplica, blocker, w, d.origin, func() message { return describeLastReplica(s, targets, wave, d, unplaced[w.Ref], left) })
		case left == 1 && last(left):
			found.add(checks.LastReplica, blocker, w, d.origin, func() message { return describeOnlyReady(s, d, count) })
		case w.DesiredReplicas < 0 && move.LastOfItsKind(w, d.origin, s.ReplicasOf(w.Ref), (*cluster.Pod).Serving):
			addWaivable(found, checks.LastReplica, d, "would lose "+d.origin.Name+", the last Ready one of its pods with those images", "get another of them Ready first.", acceptOutage)
		case count.wanted == 1:
			found.add(checks.Downtime, warning, w, d.origin, func() message { return describeDowntime(s, wave.Action, d) })
		}
	}
}

func describeOnlyReady(s *cluster.Snapshot, d *displacedPod, count replicaCount) message {
	replica := d.workload.ReplicaWord()
	msg := message{
		says:  "would lose its last Ready " + replica + ", which a drain never evicts",
		fix:   remedy.Text("get another " + replica + " Ready first."),
		waive: acceptOutage,
	}
	if count.ready == 1 {
		msg.detail = []string{fmt.Sprintf("it wants %d, and only %s is Ready", count.wanted, s.ReplicaName(d.origin))}
	} else {
		msg.detail = []string{"earlier waves leave the others Pending"}
		msg.fix = remedy.Text("give it another node to run on.")
	}
	return msg
}

func describeDowntime(s *cluster.Snapshot, drain plan.Step, d *displacedPod) message {
	replica := d.workload.ReplicaWord()
	msg := message{says: "has one " + replica + ", and is down while it moves", fix: remedy.Text("add a " + replica + " first, if that matters.")}
	switch {
	case d.outcome == waitsForNode:
		msg.says = "has one " + replica + ", and is down for as long as its node is out"
	case surgeWouldHelp(s, drain, d):
		msg.fix = remedy.Format("if that matters, add a replica first, or %s.", remedy.Set(remedy.On(remedy.Surge)))
	case d.workload.Grouped:
		msg.detail = []string{"all the group's pods stop before their replacements start"}
	default:
		msg.detail = whyNoSurge(s, drain, d)
	}
	return msg
}

func describeLastReplica(s *cluster.Snapshot, targets []string, wave plan.Wave, d *displacedPod, unplaced []*displacedPod, ready int) message {
	msg := message{
		says:  fmt.Sprintf("would lose all %d of its Ready %ss, and none can run elsewhere", ready, d.workload.ReplicaWord()),
		fix:   remedy.Text("give it another node to run on."),
		waive: acceptOutage,
	}
	if nodes := nodesWaitedFor(unplaced); d.workload.Grouped && len(nodes) > 1 {
		msg.detail, msg.fix = []string{"one batch has a pod of each: " + words.Some(nodes)}, keepApart()
		return msg
	}
	if d.outcome != waitsForNode || d.workload.Grouped {
		return msg
	}
	msg.detail = []string{"one batch holds them all: " + words.Some(wave.Nodes)}
	if size := splittingBatch(s, targets, d.workload, len(wave.Nodes)); size > 0 {
		msg.fix = remedy.Format("%s, so that one stays Ready.", setEachBatch(size))
		msg.waive = ""
	} else {
		msg.detail = []string{"they are all on " + d.from + ", so no batch size would do"}
	}
	return msg
}

// splittingBatch returns the largest batch size below the present one that takes the workload's Ready replicas out at different times, or 0.
func splittingBatch(s *cluster.Snapshot, targets []string, w *cluster.Workload, present int) int {
	first, last := len(targets), -1
	for _, pod := range s.PodsOf(w.Ref) {
		if place := slices.Index(targets, pod.Node); place >= 0 && pod.Serving() {
			first, last = min(first, place), max(last, place)
		}
	}
	for size := present - 1; size > 0; size-- {
		if first/size < last/size {
			return size
		}
	}
	return 0
}

// checkPredecessors adds stranded for a Ready pod that its StatefulSet would not make again.
func checkPredecessors(s *cluster.Snapshot, recovery podRecovery, pendingAtStart map[*cluster.Pod]bool, d *displacedPod, found *findingSet) {
	if !d.pod.Ready || d.outcome != scheduled && d.outcome != waitsForNode {
		return
	}
	var stuck []string
	for _, pod := range s.Predecessors(d.origin) {
		if !pod.Serving() && !pod.Finished() && !recovery.expected(pod) && !pendingAtStart[pod] {
			stuck = append(stuck, pod.Name)
		}
	}
	if len(stuck) == 0 {
		return
	}
	found.add(checks.Stranded, blocker, d.workload, d.origin, func() message {
		return message{
			says:   "would not get " + d.origin.Name + " back, since it makes no pod while an earlier one is not Ready",
			detail: []string{"not Ready: " + words.Some(stuck), "its podManagementPolicy is OrderedReady"},
			fix:    remedy.Text("get those pods Ready first."),
		}
	})
}

// checkSlowStart warns of a workload whose minReadySeconds alone use up the drain's timeout.
func checkSlowStart(s *cluster.Snapshot, drain plan.Step, displaced []*displacedPod, found *findingSet) {
	moving := map[cluster.Ref]int{}
	for _, d := range displaced {
		w := d.workload
		if w.MinReady == 0 || w.Grouped || !d.pod.Ready || d.outcome != scheduled {
			continue
		}
		var budget *cluster.Budget
		if budgets := s.BudgetsOf(d.origin); len(budgets) > 0 {
			budget = budgets[0]
		}
		moving[w.Ref]++
		pace := move.Pace(w, budget)
		if d.move.Method.HoldsRoom {
			pace = max(w.MaxSurge, 1)
		} else if move.Singly(s, d.move) {
			pace = 1
		}
		rounds := (moving[w.Ref]-1)/pace + 1
		if least := time.Duration(rounds) * w.MinReady; least >= drain.Timeout {
			found.add(checks.SlowStart, warning, w, d.origin, func() message {
				return message{
					says:  "needs " + words.Duration(least) + " or more for its minReadySeconds, and the drain gives up after " + words.Duration(drain.Timeout),
					fix:   remedy.Format("give the drain longer%s.", remedy.Optional(remedy.Using(remedy.Batch, ", or make the batch smaller"))),
					paste: []remedy.Phrase{remedy.DrainWith(timeoutOf(least + drain.Timeout))},
				}
			})
		}
	}
}
