package gates

import (
	"fmt"
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/words"
)

// eventSkew allows for the cluster's clock being behind ours when telling new events from old.
const eventSkew = time.Minute

func (r *Judgement) checkWorkloads(in Input) {
	for _, ref := range in.Touched {
		w := in.Baseline.Workload(in.Snapshot, ref)
		if w.Replicated() && w.DesiredReplicas >= 0 && w.DesiredReplicas < in.Baseline.Ready[w.String()] {
			r.ScaledDown = append(r.ScaledDown, w)
		}
		// An ordered StatefulSet creates no further pod while one is Pending.
		if !w.Replicated() || w.Ordered && r.Excused[ref] > 0 {
			continue
		}
		if h, short := shortfall(in, w, r.Excused[ref]); short {
			r.Holds = append(r.Holds, h)
		}
	}
}

// shortfall returns a hold if the workload is not back to what is expected of it.
func shortfall(in Input, w *cluster.Workload, excused int) (Hold, bool) {
	expectation := in.Baseline.Expectation(in.Snapshot, w)
	expected := answeredFor(in, w, expectation) - excused
	has := move.CountReplicas(w, expectation.Replicas, in.Now)
	available, live := has.Available, has.Live
	var coming []*cluster.Pod
	for _, pod := range expectation.Replicas {
		switch {
		case pod.Terminating, w.Available(pod, in.Now):
		case slices.Contains(in.Down, pod.Node):
			expected--
		default:
			coming = append(coming, pod)
		}
	}
	h := Hold{Gate: checks.GateWorkloads, About: w.Ref, Patience: in.Plan.Gates.Timeout + w.MinReady}
	switch {
	case available < expected:
		h.Problem = fmt.Sprintf("%s has %d of %d %ss %s", w.Ref, available, expected, w.ReplicaWord(), ReadyWord(w))
		h.Awaits = fmt.Sprintf("%s to be %s again (%d of %d)%s", w.Ref, ReadyWord(w), available, expected, Trouble(in.Snapshot, w))
	case live < expectation.Live:
		h.Problem = fmt.Sprintf("%s has %d of its %s", w.Ref, live, words.Count(expectation.Live, "pod"))
		h.Awaits = fmt.Sprintf("%s to make its pods again (%d of %d)", w.Ref, live, expectation.Live)
	default:
		return h, false
	}
	for _, pod := range coming[:min(len(coming), 3)] {
		h.Details = append(h.Details, NotReadyPhrase(in.Snapshot, w, pod))
	}
	if live < max(expected, expectation.Live) {
		h.Details = append(h.Details, keptByFinalizers(in.Snapshot.PodsOf(w.Ref))...)
		// A replacement that a quota or a webhook refused never exists: its owner's event is all there is.
		h.Events = latestEvents(in.Snapshot.EventsAbout(w.Ref), func(e cluster.Event) bool {
			return e.Time.After(in.Baseline.Taken.Add(-eventSkew))
		})
	}
	return h, true
}

// answeredFor is how many available replicas the run answers for. It leaves out those that fell ill where
// the run did nothing, and those that the workload's own update may take, but never the last one.
func answeredFor(in Input, w *cluster.Workload, expectation Expectation) int {
	expected := expectation.Ready
	for _, pod := range expectation.Bystanders {
		if !slices.Contains(in.Hooked, pod.Node) {
			expected--
		}
	}
	if taken := in.Snapshot.UpdateOf(w).Unavailable; taken > 0 {
		expected = min(expected, expectation.Wanted-taken)
	}
	return max(expected, min(expectation.Ready, 1))
}

// ReadyWord is what messages call a replica of the workload that counts.
func ReadyWord(w *cluster.Workload) string {
	if w.MinReady > 0 {
		return "available"
	}
	return "Ready"
}

// keptByFinalizers names the old pods that cannot go. A controller that reuses names makes no new pod meanwhile.
func keptByFinalizers(pods []*cluster.Pod) (lines []string) {
	for _, pod := range pods {
		if pod.Deletion != nil && len(pod.Deletion.Finalizers) > 0 && len(lines) < 3 {
			lines = append(lines, fmt.Sprintf("pod %s is kept by the finalizer %s", pod.Name, words.Some(pod.Deletion.Finalizers)))
		}
	}
	return lines
}
