package move

import (
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Replicas is how a workload stands just before one of its Ready pods is evicted.
type Replicas struct {
	Workload *cluster.Workload
	// Wanted is how many replicas it should have, and Available how many it has, that pod included.
	Wanted, Available int
	// Expected is how many it has when none is moving: fewer than Wanted if some were down before the run.
	Expected int
	// Excused counts the replicas that are not expected to run for now.
	Excused int
}

// Last reports whether the pod is the only available one of a workload that is meant to have several. No drain evicts it without a waiver.
func (r Replicas) Last() bool { return r.Available <= 1 && r.Wanted > 1 }

// Short reports whether a replica is missing that is expected back.
func (r Replicas) Short() bool { return r.Available < r.Expected-r.Excused }

// AtPace reports whether the pod must wait for a replacement. The budget is the pod's own, or nil.
// A workload that was short of replicas before the run still moves, one pod at a time.
func (r Replicas) AtPace(budget *cluster.Budget) bool {
	// An ordered StatefulSet makes no new pod while one is Pending, so none can be waited for.
	if r.Workload.Ordered && r.Excused > 0 || !r.Short() {
		return false
	}
	// The API server keeps a budget, but counts a pod from the moment that it is Ready.
	if budget != nil && r.Workload.MinReady == 0 && !r.Workload.Grouped {
		return false
	}
	return r.Wanted-r.Excused-r.Available >= Pace(r.Workload, budget)
}

// Pace is how many of the workload's replicas may be down at once: what its budget spares, or without one, what its own rolling update would take.
func Pace(w *cluster.Workload, budget *cluster.Budget) int {
	// A budget counts pods, and cannot keep a controller from deleting the rest of a group.
	if budget == nil || w.Grouped {
		return w.MaxUnavailable
	}
	spare := budget.Expected - budget.Desired
	// Under a minAvailable, Expected counts terminating pods too.
	if budget.Desired < w.DesiredReplicas {
		spare = min(spare, w.DesiredReplicas-budget.Desired)
	}
	return max(1, spare)
}

// Singly reports whether the move is of a replica that is evicted first under a full quota. Such replicas go one at a time:
// a quota that gains one pod while it loses another can miscount, and then refuses a replacement for minutes.
func Singly(s *cluster.Snapshot, m Move) bool {
	return m.Workload.Kind == cluster.KindDeployment && !m.Method.HoldsRoom && s.QuotaShortOf(m.Pod) != ""
}

// LastOfItsKind is Last among those of a custom controller's replicas that are like the pod. counts says which of them are available.
func LastOfItsKind(w *cluster.Workload, pod *cluster.Pod, replicas []*cluster.Pod, counts func(*cluster.Pod) bool) bool {
	if w.DesiredReplicas >= 0 {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(replicas), func(other *cluster.Pod) bool { return other.UID == pod.UID || other.Terminating || !other.Like(pod) })
	return len(others) > 0 && !slices.ContainsFunc(others, counts)
}

// BudgetName names the pod's PodDisruptionBudget, or is empty. One that several members share says how many of them may be down.
func BudgetName(s *cluster.Snapshot, pod *cluster.Pod) string {
	if budgets := s.BudgetsOf(pod); len(budgets) > 0 {
		return budgets[0].Name
	}
	return ""
}
