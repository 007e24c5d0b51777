package gates

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
)

// NotReadyPhrase says why a replica of the workload does not count.
func NotReadyPhrase(s *cluster.Snapshot, w *cluster.Workload, pod *cluster.Pod) string {
	if pod.Ready {
		return fmt.Sprintf("pod %s on %s has not stayed Ready for its minReadySeconds of %s", pod.Name, pod.Node, words.Duration(w.MinReady))
	}
	if pod.Node == "" {
		return strings.TrimSuffix(fmt.Sprintf("pod %s has no node: %s", pod.Name, pod.Unschedulable), ": ")
	}
	phrase := fmt.Sprintf("pod %s on %s is not Ready: %s", pod.Name, pod.Node, cmp.Or(pod.Waiting, string(pod.Phase)))
	if last, failed := lastFailure(s, pod); failed {
		phrase += fmt.Sprintf(" (%s: %s)", last.Reason, words.OneLine(last.Message))
	}
	return phrase
}

// Trouble ends a wait for the workload's replicas with what has gone wrong with the newest of them. It is empty while they only take their time.
func Trouble(s *cluster.Snapshot, w *cluster.Workload) string {
	troubled := slices.DeleteFunc(s.PodsOf(w.Ref), func(pod *cluster.Pod) bool {
		if pod.Ready || !pod.Placed() {
			return true
		}
		_, failed := lastFailure(s, pod)
		return !failed && !pod.Failing()
	})
	if len(troubled) == 0 {
		return ""
	}
	return ": " + NotReadyPhrase(s, w, slices.MaxFunc(troubled, func(a, b *cluster.Pod) int { return a.Created.Compare(b.Created) }))
}

// lastFailure is the last event about what went wrong once the pod had its node.
func lastFailure(s *cluster.Snapshot, pod *cluster.Pod) (cluster.Event, bool) {
	for _, e := range slices.Backward(s.EventsAbout(cluster.Ref{Kind: cluster.KindPod, Namespace: pod.Namespace, Name: pod.Name})) {
		if e.AboutUID == pod.UID && !e.Autoscaler && e.Reason != "FailedScheduling" {
			return e, true
		}
	}
	return cluster.Event{}, false
}
