package gates

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
)

// eventSkew allows for the cluster's clock being behind ours when telling new events from old.
const eventSkew = time.Minute

func (r *Report) checkWorkloads(in Input) {
	for _, ref := range in.Touched {
		w := in.Snapshot.Workload(ref)
		expected := in.Baseline.ExpectedReady(w)
		// A StatefulSet creates no further pod while one is Pending.
		if expected == 0 || ref.Kind == cluster.KindStatefulSet && r.Excused[ref] > 0 {
			continue
		}
		expected -= r.Excused[ref]
		var ready int
		var starting []*cluster.Pod
		for _, pod := range in.Snapshot.PodsOf(ref) {
			switch {
			case pod.Serving():
				ready++
			case pod.Terminating || pod.Finished():
			case slices.Contains(in.Down, pod.Node):
				expected--
			default:
				starting = append(starting, pod)
			}
		}
		if ready >= expected {
			continue
		}
		h := Hold{
			Gate: checks.GateWorkloads, About: ref, Patience: in.Plan.Gates.Timeout,
			Problem: fmt.Sprintf("%s has %d of %d replicas Ready", ref, ready, expected),
			Awaits:  fmt.Sprintf("%s to be Ready again (%d of %d)", ref, ready, expected),
		}
		for _, pod := range starting[:min(len(starting), 3)] {
			h.Details = append(h.Details, notReadyPhrase(pod))
		}
		// A replacement that a quota or a webhook refused never exists: its owner's event is all there is.
		if ready+len(starting) < expected {
			h.Events = latestEvents(in.Snapshot.EventsAbout(ref), func(e cluster.Event) bool {
				return e.Time.After(in.Baseline.Taken.Add(-eventSkew))
			})
		}
		r.Holds = append(r.Holds, h)
	}
}

func notReadyPhrase(pod *cluster.Pod) string {
	if pod.Node == "" {
		return fmt.Sprintf("pod %s has no node", pod.Name)
	}
	return fmt.Sprintf("pod %s on %s is not Ready: %s", pod.Name, pod.Node, cmp.Or(pod.Waiting, string(pod.Phase)))
}

// checkDaemonSets looks at the pods on the node, because a DaemonSet's status goes stale under a taint.
func (r *Report) checkDaemonSets(in Input) {
	for _, name := range in.Returned {
		node := in.Snapshot.Node(name)
		if node == nil {
			continue
		}
		for _, id := range in.Baseline.DaemonSets[name] {
			ref := cluster.Ref{Kind: cluster.KindDaemonSet}
			ref.Namespace, ref.Name, _ = strings.Cut(id, "/")
			back := slices.ContainsFunc(in.Snapshot.PodsOn(name), func(pod *cluster.Pod) bool {
				return pod.Serving() && in.Snapshot.WorkloadOf(pod).Ref == ref
			})
			if !back && daemonBelongsOn(in.Snapshot.Workload(ref), node) {
				r.Holds = append(r.Holds, Hold{
					Gate: checks.GateWorkloads, About: ref, Patience: in.Plan.Gates.Timeout,
					Problem: fmt.Sprintf("%s has no Ready pod on %s", ref, name),
					Awaits:  fmt.Sprintf("%s to be Ready on %s", ref, name),
				})
			}
		}
	}
}

// daemonBelongsOn disregards Kubernetes' own taints, which linger for a moment on a node that is just back.
func daemonBelongsOn(w *cluster.Workload, node *corev1.Node) bool {
	if w == nil || w.Deleted || w.Template == nil || !placement.Selects(w.Template.Spec, node) {
		return false
	}
	return !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return cluster.Hard(t.Effect) && !strings.HasPrefix(t.Key, "node.kubernetes.io/") &&
			w.Template.Spec.Toleration(t) == nil
	})
}
