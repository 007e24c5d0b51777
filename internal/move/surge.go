package move

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Obstacle is why a method would not work for a pod, as a phrase that can follow "since".
type Obstacle string

// The obstacles to a surge.
const (
	NoObstacle Obstacle = ""

	NotADeployment Obstacle = "only a Deployment makes an extra pod"
	TurnedOff      Obstacle = "it is annotated " + cluster.SurgeAnnotation + "=false"
	NoExtraPod     Obstacle = "its strategy is Recreate, or has maxSurge 0"
	NotReady       Obstacle = "its pod is not Ready"
	Exclusive      Obstacle = "it has a volume or a device that serves one pod or node at a time"
	KeepsState     Obstacle = "it keeps state in a volume, and two of it may not run at once"
	Updating       Obstacle = "its own update is under way"
	InItsOwnWay    Obstacle = "its affinity or spread counts the old pod against the new one"
	BudgetForbids  Obstacle = "its budget allows no eviction"
	QuotaFull      Obstacle = "a ResourceQuota has no room for an extra pod"
	NoNode         Obstacle = "no node takes the new pod while the old one runs"
	Refused        Obstacle = "the API server does not let taintctl release its pod"
	EvictionDenied Obstacle = "admission has denied its eviction"
)

// Refusals are what the API server will not let a drain do, by namespace. The zero value is none.
type Refusals struct {
	// Release says why pods cannot be released or given back.
	Release map[string]string
	// Status says that they cannot be marked not Ready.
	Status map[string]bool
}

// SurgeObstacle says why the pod's replacement cannot start before the pod stops. Whether a node would take it is the planner's to say.
// Refused comes last, so it means that nothing else stands in the way.
func SurgeObstacle(s *cluster.Snapshot, m Move, refused Refusals) Obstacle {
	pod, w := m.Pod, m.Workload
	only := w.DesiredReplicas == 1
	switch {
	case w.Kind != cluster.KindDeployment || m.Role != cluster.Replica:
		return NotADeployment
	case w.Annotations[cluster.SurgeAnnotation] == "false":
		return TurnedOff
	case w.MaxSurge == 0:
		return NoExtraPod
	case !pod.Ready:
		return NotReady
	case pod.Sharing == cluster.CannotShare || hasExclusiveClaim(s, pod):
		return Exclusive
	case only && (pod.Sharing == cluster.SharesWrites || len(pod.Spec.Local) > 0):
		return KeepsState
	// An only replica has no other to fall back on, so it is worth the try.
	case !only && s.UpdateOf(w).Active:
		return Updating
	case !only && CountsItself(s, pod):
		return InItsOwnWay
	case !evictable(s.BudgetsOf(pod)):
		return BudgetForbids
	case s.QuotaShortOf(pod) != "":
		return QuotaFull
	case refused.Release[pod.Namespace] != "":
		return Refused
	}
	return NoObstacle
}

// hasExclusiveClaim takes a claim that cannot be read for one that attaches to a single node.
func hasExclusiveClaim(s *cluster.Snapshot, pod *cluster.Pod) bool {
	return slices.ContainsFunc(pod.LastingClaims(), func(name string) bool {
		claim := s.Claim(pod.Namespace, name)
		if claim == nil {
			return true
		}
		modes := claim.Spec.AccessModes
		// A disk that offers both attaches to several nodes only if it is not written to.
		onlyRead := pod.Sharing == cluster.SharesNothing || !slices.Contains(modes, corev1.ReadWriteOnce)
		shared := slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany) && onlyRead
		return !shared
	})
}

// evictable reports whether an extra pod could earn the eviction. Even a budget that is written to allow none would give way to one, and must not.
func evictable(budgets []*cluster.Budget) bool {
	return len(budgets) == 0 || len(budgets) == 1 && !budgets[0].ForbidsEvictions() && budgets[0].SyncFailure == ""
}

// CountsItself reports whether the pod, while it runs, could bar its replacement from a node or send it to the wrong zone for good.
// Anti-affinity and spread by host do neither, since its own node is closed.
func CountsItself(s *cluster.Snapshot, pod *cluster.Pod) bool {
	byHost := func(t corev1.PodAffinityTerm) bool { return t.TopologyKey == corev1.LabelHostname }
	terms := slices.DeleteFunc(slices.Clone(pod.Spec.RequiredPodAntiAffinity()), byHost)
	terms = append(terms, pod.Spec.RequiredPodAffinity()...)
	// The old pod's own terms hold the new one off too, so dropping its hash does not help.
	if slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return selects(t.LabelSelector, pod.Labels) }) {
		return true
	}
	return slices.ContainsFunc(pod.Spec.Spread, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule && c.TopologyKey != corev1.LabelHostname && selects(c.LabelSelector, s.LabelsOnceReleased(pod))
	})
}

func selects(selector *metav1.LabelSelector, podLabels labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(podLabels)
}
