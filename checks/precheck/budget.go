package precheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// budgetBook keeps what the simulation knows of PodDisruptionBudgets.
type budgetBook struct {
	// spent counts the healthy pods that are gone and not replaced.
	spent map[cluster.Ref]int
	// tallies is filled a namespace at a time, and only where a budget has nothing to spare.
	tallies map[cluster.Ref]*budgetTally
	// untallied holds the pods of the other namespaces.
	untallied map[string][]*cluster.Pod
}

// budgetTally sorts the pods that a budget selects by what can be expected of them.
type budgetTally struct {
	pods int
	// healthy counts those that are Ready, or are on their way to it.
	healthy int
	// changing says that pods are starting or stopping, so that missing ones will follow.
	changing bool
	// stuck names those that show no sign of becoming Ready.
	stuck []string
}

// judgeBudgets asks whether each eviction of the wave would ever be granted. The pods
// that are replaced go first, since they give back what they take.
func (sim *simulation) judgeBudgets(wave plan.Wave, movers []*mover) {
	for _, lasting := range []bool{false, true} {
		for _, m := range movers {
			gone := m.staysDown() || m.pod.Ready && m.outcome == unreplaced
			// The API server grants the eviction of a Pending pod whatever its budgets.
			if gone != lasting || !m.evicted() || m.pod.Phase == corev1.PodPending || awaitsJob(wave.Action, m.pod) {
				continue
			}
			// No budget's status counts a pod that only a manifest speaks of.
			if m.origin.Declared && sim.Snapshot.Pod(m.origin.Namespace, m.origin.Name) == nil {
				continue
			}
			budgets := sim.Snapshot.BudgetsOf(m.origin)
			if len(budgets) > 1 {
				sim.found.raise(checks.BudgetOverlap, blocks, m.workload, m.origin, func() wording { return wordOverlap(budgets) })
			}
			for _, b := range budgets {
				if len(budgets) == 1 {
					sim.judgeBudget(wave, m, b)
				}
				if gone {
					sim.budgets.spent[b.Ref()]++
				}
			}
		}
	}
}

func wordOverlap(budgets []*cluster.Budget) wording {
	said := wording{
		says:  "cannot be evicted: the API server refuses a pod that more than one PodDisruptionBudget selects",
		fix:   "delete all but one of them, or narrow their selectors. To see them:",
		paste: []string{"kubectl get pdb -n " + budgets[0].Namespace},
	}
	for _, b := range budgets {
		said.detail = append(said.detail, b.Ref().ID()+"  "+b.Rule)
	}
	return said
}

func (sim *simulation) judgeBudget(wave plan.Wave, m *mover, b *cluster.Budget) {
	spent := sim.budgets.spent[b.Ref()]
	switch {
	case sim.afterBatch() && sim.Evicting:
		// The drain is about to ask the API server, and waits for a budget that is held.
	case !b.Observed:
		sim.found.raise(checks.Unchecked, warns, m.workload, m.origin, func() wording {
			return wording{
				says:  "is under " + b.Ref().String() + ", whose controller has not yet said what it allows",
				fix:   "check again in a moment. If this stays, every eviction will be refused; its events say why:",
				paste: []string{"kubectl describe pdb -n " + b.Namespace + " " + b.Name},
			}
		})
	case b.Allowed > spent:
	case !m.pod.Ready && (b.AlwaysAllowUnready || b.Desired > 0 && b.Healthy-spent >= b.Desired):
	// A budget that can find no replica count behind its pods expects none, and allows nothing.
	case b.Expected == 0 && m.workload.DesiredReplicas < 0, sim.healthyAtBest(b)-spent <= b.Desired:
		g := blocks
		if sim.afterBatch() {
			g = warns
		}
		sim.found.raise(checks.BudgetBlocks, g, m.workload, m.origin, func() wording { return sim.wordBudget(wave, m, b) })
	}
}

// afterBatch reports whether the check begins after a batch has been out. Storage operators then hold
// budgets at zero until their data is whole again, which no field tells from a budget that is always zero.
func (sim *simulation) afterBatch() bool {
	first := sim.Waves[0]
	return first.Batch > 1 || first.Batch == 1 && (first.Action.Kind == plan.StepRun || first.Action.Kind == plan.StepUntaint) && first.Inner > 0
}

// healthyAtBest is how many healthy pods the budget will count once all that can recover has.
func (sim *simulation) healthyAtBest(b *cluster.Budget) int {
	tally := sim.tally(b)
	if tally.changing || len(b.Disrupted) > 0 {
		return tally.healthy + max(b.Expected-tally.pods, 0)
	}
	return tally.healthy
}

func (sim *simulation) tally(b *cluster.Budget) *budgetTally {
	book := &sim.budgets
	if book.untallied == nil {
		book.untallied = map[string][]*cluster.Pod{}
		for pod := range sim.Snapshot.Pods() {
			book.untallied[pod.Namespace] = append(book.untallied[pod.Namespace], pod)
		}
	}
	for _, pod := range book.untallied[b.Namespace] {
		for _, selecting := range sim.Snapshot.BudgetsOf(pod) {
			ref := selecting.Ref()
			if book.tallies[ref] == nil {
				book.tallies[ref] = &budgetTally{}
			}
			sim.count(book.tallies[ref], pod)
		}
	}
	delete(book.untallied, b.Namespace)
	return cmp.Or(book.tallies[b.Ref()], &budgetTally{})
}

func (sim *simulation) count(tally *budgetTally, pod *cluster.Pod) {
	if pod.Finished() {
		return
	}
	tally.pods++
	switch {
	case pod.Serving():
		tally.healthy++
	case sim.recovers(pod):
		tally.healthy++
		tally.changing = true
	case pod.Terminating:
		tally.changing = true
	default:
		tally.stuck = append(tally.stuck, pod.Name)
	}
}

// recovers reports whether a pod that is not Ready can be expected to become so: it is younger
// than the gates' timeout and nothing has gone wrong with it, or the plan takes it off a broken node.
func (sim *simulation) recovers(pod *cluster.Pod) bool {
	if pod.Terminating {
		// A ReplicaSet has made the replacement already. A StatefulSet waits for the name.
		return pod.Owner.Kind == cluster.KindStatefulSet
	}
	if pod.Unschedulable != "" || strings.HasSuffix(pod.Waiting, "BackOff") || strings.Contains(pod.Waiting, "Err") {
		return false
	}
	if node := sim.Snapshot.Node(pod.Node); node != nil && !cluster.Ready(node) {
		return sim.targeted[pod.Node]
	}
	return sim.Now.Sub(pod.Created) < sim.Plan.Gates.Timeout
}

func (sim *simulation) wordBudget(wave plan.Wave, m *mover, b *cluster.Budget) wording {
	said := wording{
		says:   "cannot be evicted: " + b.Ref().String() + " allows no disruption",
		detail: []string{fmt.Sprintf("%s: it needs %s, and has %d of %d", b.Rule, words.Count(b.Desired, "healthy pod"), b.Healthy, b.Expected)},
	}
	stuck := slices.Sorted(slices.Values(sim.tally(b).stuck))
	switch spent := sim.budgets.spent[b.Ref()]; {
	case b.Expected == 0:
		said.detail = []string{b.Rule + " needs a replica count, and these pods have no controller that gives one"}
		said.fix = "give the budget a whole number as minAvailable."
	case spent > 0 && sim.healthyAtBest(b) > b.Desired:
		said.says = "cannot be evicted: " + b.Ref().String() + " would be used up by then"
		said.detail = append(said.detail, "what it allows goes to "+words.Count(spent, "pod")+" that cannot run elsewhere")
		said.fix = "give those pods another node to run on, or relax the budget."
		if wave.Returns {
			said.fix = "make the batch smaller, or relax the budget."
		}
	case b.Expected > b.Desired && len(stuck) > 0:
		said.detail = append(said.detail, "not Ready: "+words.Some(stuck))
		said.fix = "get those pods Ready first."
		if !m.pod.Ready {
			said.fix = "get those pods Ready first, or set unhealthyPodEvictionPolicy: AlwaysAllow on the budget."
		}
	case b.Expected > b.Desired:
		said.fix = "find out why it is short of pods; a quota or a webhook may refuse them:"
		said.paste = []string{"kubectl events -n " + b.Namespace + " --types=Warning"}
	case !wave.Action.Surge && podfilter.CanSurge(sim.Snapshot, m.workload, m.pod):
		said.fix = relaxation(b) + ", or set surge: true on the drain to start the new pod first."
	default:
		said.fix = relaxation(b) + ". If an operator moves the pod once its node is cordoned, set cordon: true on the drain, and waive this:"
		said.paste = waiver.YAML(checks.BudgetBlocks, m.workload)
	}
	if sim.afterBatch() {
		said.detail = append(said.detail, "an operator may be holding it for the node that was just out; the drain waits for it")
	}
	return said
}

// relaxation says how a budget that needs all of its pods could spare one. More replicas help only against a fixed minimum.
func relaxation(b *cluster.Budget) string {
	if b.MinAvailable != nil && b.MinAvailable.Type == intstr.Int {
		return "add a replica or lower minAvailable"
	}
	return "change the budget to maxUnavailable: 1"
}
