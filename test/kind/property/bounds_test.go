package property_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// statusLag is how long a Deployment's status may still show an update that is complete.
const statusLag = 2 * time.Second

// expectWithinBounds holds the app to its fewest and its most pods at every moment, and reports the first breach.
func expectWithinBounds(t *testing.T, seen *h.Observer, a app, made edits) {
	var updateLastSeen time.Time
	var updateComplete, breached bool
	kept := standIns{deleted: sets.New[types.UID](), kept: sets.New[types.UID]()}
	seen.Replay(func(s h.State) {
		if s.Revision == 0 || breached {
			return
		}
		pods := podsOf(s, a)
		available := s.Available(a.minReady, a.names...)
		if a.change.updates() && len(made) > 0 && made[0] <= s.Revision && !updateComplete {
			hasOld := slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image != nextImage })
			updateLastSeen, updateComplete = s.Seen, !hasOld && available >= a.replicas
		}
		now := moment{
			wanted: made.wanted(a, s.Revision), available: available + kept.count(pods, a.minReady, s.Seen),
			updating: s.Seen.Sub(updateLastSeen) < statusLag,
			live:     slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }),
		}
		if err := now.check(a); err != nil {
			breached = true
			t.Errorf("%v at revision %d (%s): %v\n%s", a.names, s.Revision, s.Seen.Format("15:04:05.000"), err, describe(pods))
		}
	})
}

// standIns has the pods that a ReplicaSet has kept although they were only Ready, each in place of one that it deleted.
// It takes no heed of minReadySeconds when it chooses, be it for a scale-down or for an update.
type standIns struct{ deleted, kept sets.Set[types.UID] }

// count returns how many of them are still Ready and not yet available.
func (d standIns) count(pods []*corev1.Pod, minReady time.Duration, now time.Time) int {
	readySince := func(pod *corev1.Pod) time.Time { return h.PodCondition(pod, corev1.PodReady).LastTransitionTime.Time }
	young := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return !h.PodReady(pod) || minReady == 0 || now.Sub(readySince(pod)) >= minReady
	})
	// The youngest is the one that is missed for longest.
	slices.SortFunc(young, func(a, b *corev1.Pod) int { return readySince(b).Compare(readySince(a)) })
	for _, pod := range pods {
		evicted := h.PodCondition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue
		if pod.DeletionTimestamp == nil || evicted || d.deleted.Has(pod.UID) {
			continue
		}
		d.deleted.Insert(pod.UID)
		sibling := func(other *corev1.Pod) bool {
			return !d.kept.Has(other.UID) && reflect.DeepEqual(other.OwnerReferences, pod.OwnerReferences)
		}
		if i := slices.IndexFunc(young, sibling); i >= 0 {
			d.kept.Insert(young[i].UID)
		}
	}
	return len(slices.DeleteFunc(young, func(pod *corev1.Pod) bool { return !d.kept.Has(pod.UID) }))
}

// moment is how one app stands.
type moment struct {
	// wanted has every count of replicas so far. Pods take time to follow one, so the floor goes by the least and the ceiling by the greatest.
	wanted    []int
	available int
	updating  bool
	live      []*corev1.Pod
}

func (m moment) check(a app) error {
	least, most := slices.Min(m.wanted), slices.Max(m.wanted)
	floor := a.paceFloor(least)
	switch {
	case a.surges && m.updating:
		floor = max(floor, 1)
	case a.surges:
		floor = least
	}
	if m.available < floor {
		return fmt.Errorf("%d pods are available, and it must keep %d", m.available, floor)
	}

	extra := 0
	if a.surges {
		extra = a.extraPods(most)
	}
	released := len(m.live) - len(slices.DeleteFunc(slices.Clone(m.live), h.PodReleased))
	if released > extra {
		return fmt.Errorf("%d pods are released, and at most %d may be", released, extra)
	}
	if !m.updating && len(m.live) > most+extra {
		return fmt.Errorf("it has %d pods, and may have %d and %d extra", len(m.live), most, extra)
	}
	return nil
}

func podsOf(s h.State, a app) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, pod := range s.Pods {
		if slices.Contains(a.names, h.WorkloadOf(pod)) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func describe(pods []*corev1.Pod) string {
	var lines []string
	for _, pod := range pods {
		ready := h.PodCondition(pod, corev1.PodReady)
		lines = append(lines, fmt.Sprintf("%s on %q: Ready %s %s since %s, released %t, terminating %t",
			pod.Name, pod.Spec.NodeName, ready.Status, ready.Reason, ready.LastTransitionTime.Format(time.TimeOnly), h.PodReleased(pod), pod.DeletionTimestamp != nil))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
