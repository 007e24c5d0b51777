package precheck

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/plan"
)

// BeforeReboot checks one wave of reboots against the control plane and the DaemonSets as they are now. Other runs are rebooting the nodes in elsewhere.
func BeforeReboot(p *plan.Plan, s *cluster.Snapshot, wave plan.Wave, elsewhere []string) []checks.Finding {
	found := newFindingSet(p, s)
	quorum := &quorumAccount{snapshot: s, elsewhere: elsewhere}
	quorum.take(wave)
	quorum.report(found)
	budgets := newBudgetAccount(s, podRecovery{snapshot: s, timeout: p.Gates.Timeout})
	checkRebootedDaemonSets(s, budgets, wave, found)
	return found.sorted(nil)
}

// checkRebootedDaemonSets reports what a batch of reboots does to the DaemonSets on its nodes. No eviction asks their budgets.
func checkRebootedDaemonSets(s *cluster.Snapshot, budgets *budgetAccount, wave plan.Wave, found *findingSet) {
	var taken, returning []*cluster.Pod
	byWorkload, byBudget := map[cluster.Ref]int{}, map[cluster.Ref]int{}
	for _, name := range wave.Nodes {
		for _, pod := range s.PodsOn(name) {
			// A run goes on only once a node that was down has its pods back.
			if pod.Daemon() && !pod.Serving() && !cluster.Ready(s.Node(name)) {
				returning = append(returning, pod)
			}
			if pod.Daemon() && pod.Serving() {
				taken = append(taken, pod)
				byWorkload[pod.Owner]++
				for _, b := range s.BudgetsOf(pod) {
					byBudget[b.Ref()]++
				}
			}
		}
	}
	for _, pod := range taken {
		w := s.WorkloadOf(pod)
		for _, b := range s.BudgetsOf(pod) {
			selected := budgets.podsOf(b)
			if spare := selected.healthy - neededBySpec(b, selected.pods); byBudget[b.Ref()] > spare {
				found.add(checks.BudgetBlocks, blocker, w, pod, func() message { return describeDaemonBudget(b, byBudget[b.Ref()], spare) })
			}
		}
		if ready := budgets.readyDaemons(w.Ref); byWorkload[w.Ref] == ready {
			found.add(checks.Downtime, warning, w, pod, func() message {
				if ready == 1 {
					return message{says: "has one Ready pod, and is down while its node reboots", fix: remedy.Text("have it run on another node too, if that matters.")}
				}
				return message{says: "would have all its pods down in one batch of reboots", fix: remedy.Format("if that matters, %s.", setEachBatch(ready-1))}
			})
		}
	}
	for _, pod := range returning {
		for _, b := range s.BudgetsOf(pod) {
			budgets.podsOf(b).healthy++
		}
	}
}

// neededBySpec is how many of so many pods a budget needs. Its status often cannot say, since a DaemonSet has no scale subresource.
func neededBySpec(b *cluster.Budget, pods int) int {
	if b.MaxUnavailable != nil {
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(b.MaxUnavailable, pods, true)
		return pods - unavailable
	}
	needed, _ := intstr.GetScaledValueFromIntOrPercent(b.MinAvailable, pods, true) // a budget with no rule needs none
	return needed
}

func describeDaemonBudget(b *cluster.Budget, taken, spare int) message {
	msg := message{
		says:   "would lose more to one batch of reboots than " + b.Ref().String() + " allows",
		detail: []string{fmt.Sprintf("%s: it can spare %d, and the batch takes %d", b.Rule, max(0, spare), taken)},
		fix:    remedy.Format("%s.", setEachBatch(spare)),
	}
	if spare < 1 {
		msg.fix = "no batch size would do: get all its pods Ready, or " + looserRule(b) + "."
		msg.waive = "To reboot all the same"
	}
	return msg
}

func setEachBatch(size int) remedy.Phrase {
	return remedy.PlanOnly(fmt.Sprintf("set batch: %d on the each", size))
}
