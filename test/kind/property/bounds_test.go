package property_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// statusLag is how long a Deployment's status may still show an update that is complete.
const statusLag = 2 * time.Second

// expectWithinBounds holds the app to its fewest and its most pods at every moment, and reports the first breach.
func expectWithinBounds(t *testing.T, seen *h.Observer, a app, made edits) {
	var updateLastSeen time.Time
	var updateComplete, breached bool
	var shrink scaleDown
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
		wanted := made.wanted(a, s.Revision)
		shrink.observe(wanted, s.Seen)
		now := moment{
			wanted: wanted, available: available + shrink.excuses(s, a),
			updating: s.Seen.Sub(updateLastSeen) < statusLag,
			live:     slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }),
		}
		if err := now.check(a); err != nil {
			breached = true
			t.Errorf("%v at revision %d (%s): %v\n%s", a.names, s.Revision, s.Seen.Format("15:04:05.000"), err, describe(pods))
		}
	})
}

// scaleDown is the latest of an app. A ReplicaSet takes no heed of minReadySeconds when it chooses
// which pods to delete, so it may keep one that is only Ready in place of one that is available.
type scaleDown struct {
	counts, by int
	at         time.Time
}

func (d *scaleDown) observe(wanted []int, now time.Time) {
	if n := len(wanted); n > d.counts && n > 1 && wanted[n-1] < wanted[n-2] {
		*d = scaleDown{counts: n, by: wanted[n-2] - wanted[n-1], at: now}
	}
}

// excuses counts the Ready pods that stand in for those it has deleted, until they have had the time to become available.
func (d *scaleDown) excuses(s h.State, a app) int {
	if s.Seen.Sub(d.at) >= a.minReady {
		return 0
	}
	return min(d.by, s.Available(0, a.names...)-s.Available(a.minReady, a.names...))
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
