package precheck

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// BeforeReboot checks one wave of reboots against the control plane and the DaemonSets as they are now. Other runs are rebooting the nodes in elsewhere.
func BeforeReboot(p *plan.Plan, s *cluster.Snapshot, wave plan.Wave, elsewhere []string) []checks.Finding {
	f, found := newFacts(Input{Plan: p, Snapshot: s, Waves: []plan.Wave{wave}}), newFindingSet(p, s)
	quorum := &quorumAccount{snapshot: s, elsewhere: elsewhere}
	quorum.take(wave)
	quorum.report(found)
	checkRebootedDaemonSets(f, newBudgetAccount(f), wave, found)
	return found.sorted(nil)
}

// checkRebootedDaemonSets reports what a batch of reboots does to the DaemonSets on its nodes. No eviction asks their budgets.
func checkRebootedDaemonSets(f *facts, budgets *budgetAccount, wave plan.Wave, found *findingSet) {
	var taken, returning []*cluster.Pod
	byWorkload, byBudget := map[cluster.Ref]int{}, map[cluster.Ref]int{}
	for _, name := range wave.Nodes {
		for _, pod := range f.snapshot.PodsOn(name) {
			// A run goes on only once a node that was down has its pods back.
			if pod.Daemon() && !pod.Serving() && !cluster.Ready(f.snapshot.Node(name)) {
				returning = append(returning, pod)
			}
			if pod.Daemon() && pod.Serving() {
				taken = append(taken, pod)
				byWorkload[pod.Owner]++
				for _, b := range f.snapshot.BudgetsOf(pod) {
					byBudget[b.Ref()]++
				}
			}
		}
	}
	for _, pod := range taken {
		w := f.snapshot.WorkloadOf(pod)
		for _, b := range f.snapshot.BudgetsOf(pod) {
			selected := budgets.podsOf(b)
			if spare := selected.healthy - neededBySpec(b, selected.pods); byBudget[b.Ref()] > spare {
				found.add(checks.BudgetBlocks, blocker, w, pod, func() message { return describeDaemonBudget(b, byBudget[b.Ref()], spare) })
			}
		}
		if ready := budgets.readyDaemons(w.Ref); byWorkload[w.Ref] == ready {
			found.add(checks.Downtime, warning, w, pod, func() message {
				if ready == 1 {
					return message{says: "has one Ready pod, and is down while its node reboots", fix: "have it run on another node too, if that matters."}
				}
				return message{says: "would have all its pods down in one batch of reboots", fix: fmt.Sprintf("if that matters, set batch: %d on the each.", ready-1)}
			})
		}
	}
	for _, pod := range returning {
		for _, b := range f.snapshot.BudgetsOf(pod) {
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
		fix:    fmt.Sprintf("set batch: %d on the each.", spare),
	}
	if spare < 1 {
		msg.fix = "no batch size would do: get all its pods Ready, or " + strings.TrimPrefix(relaxation(b), "add a replica or ") + ". To reboot all the same:"
		msg.waivable = true
	}
	return msg
}
