package precheck

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/remedy"
)

// checkRevision reports a pod whose replacement would not be what it is. That blocks while a pod of the other template is failing,
// and where an only replica would be the first to try it.
func checkRevision(s *cluster.Snapshot, recovery podRecovery, pendingAtStart map[*cluster.Pod]bool, d *displacedPod, found *findingSet) {
	if d.pod != d.origin || d.role != cluster.Replica || d.pod.Terminating || !d.move.Method.Stops {
		return
	}
	change := s.RevisionChangeOf(d.origin)
	if change == nil {
		return
	}
	msg := message{
		says:   "would come back with another template than it runs",
		detail: change.Images,
		fix:    remedy.Text("nothing, if that update is meant to happen now. Otherwise finish it or revert it first."),
	}
	// A pod that is only starting is no sign of failure once another has shown that the template works.
	proven := slices.ContainsFunc(change.Pods, (*cluster.Pod).Serving)
	failing := slices.IndexFunc(change.Pods, func(pod *cluster.Pod) bool {
		return !pod.Ready && !pendingAtStart[pod] && (!proven || !recovery.expected(pod))
	})
	level := warning
	if !proven && d.pod.Ready && d.move.Method.Paced && d.workload.DesiredReplicas == 1 {
		level = blocker
		msg.says = "would lose its only pod to a template that no pod has run"
		msg.fix = remedy.Text("finish that update yourself, or revert it.")
		msg.waive = "To have the drain apply it"
	}
	if failing >= 0 && d.pod.Ready {
		pod := change.Pods[failing]
		level = blocker
		msg.says = "would lose a Ready pod to a template that is not working"
		msg.detail = append(msg.detail, fmt.Sprintf("%s has that template, and is not Ready: %s", pod.Name, cmp.Or(pod.Waiting, pod.Unschedulable, string(pod.Phase))))
		msg.fix = remedy.Text("wait until that pod is Ready, or revert the update.")
		msg.waive = "To evict all the same"
	}
	found.add(checks.RevisionChange, level, d.workload, d.origin, func() message { return msg })
}
