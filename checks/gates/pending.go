package gates

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
)

// newlyPending is a pod that became unschedulable during the run. The scheduler's
// message does not name the taint, so the cause is worked out from specs.
type newlyPending struct {
	pod     *cluster.Pod
	verdict placement.Fit
	// fitsOn is a node that would take it but for the run, and waits says that the batch will give that node back.
	fitsOn string
	waits  bool
	// behind is a pod that is stopping on one of the run's nodes, if that is all that it waits for.
	behind *cluster.Pod
}

func (r *Judgement) checkPending(in Input) {
	var candidates []*newlyPending
	var notCounted []checks.PendingPod
	extra := map[cluster.Ref]int{}
	for _, pod := range in.Snapshot.Unscheduled() {
		switch {
		case pod.Unschedulable == "" || pod.Terminating || pod.Finished() || pod.Helper() || in.Snapshot.RoleOf(pod) == cluster.Spare:
		case in.Baseline.Pending[pod.UID]:
			notCounted = append(notCounted, pendingPod(in, pod, "Pending since before the run: "+pod.Unschedulable))
		case pod.OnlyForItsNode(in.Snapshot.RoleOf(pod)) && heldClosed(in, pod.Pinned):
			notCounted = append(notCounted, pendingPod(in, pod, "waits for node "+pod.Pinned+" to be open again"))
		case extra[in.Snapshot.WorkloadOf(pod).Ref] < releasedByOthers(in, pod):
			extra[in.Snapshot.WorkloadOf(pod).Ref]++
			notCounted = append(notCounted, pendingPod(in, pod, "another run has started it, and the pod that it replaces still serves"))
		default:
			candidates = append(candidates, &newlyPending{pod: pod})
		}
	}
	findNodes(in, candidates)

	missing, excused := map[cluster.Ref]int{}, excuses{}
	for _, s := range candidates {
		w := in.Snapshot.WorkloadOf(s.pod)
		if _, ok := missing[w.Ref]; !ok {
			missing[w.Ref] = unplaced(in, w)
		}
		replaces := missing[w.Ref] > 0
		missing[w.Ref]--
		if s.fitsOn == "" && !replaces {
			notCounted = append(notCounted, pendingPod(in, s.pod, "not this rollout's doing: "+s.pod.Unschedulable))
			continue
		}
		r.Blamed = append(r.Blamed, s.pod)
		allowed := waiver.For(in.Plan, checks.Stranded, w)
		switch {
		case s.behind != nil:
			r.holdForPending(in, s, w, true)
		case s.waits:
			excused.note(in.Snapshot, s.pod)
			notCounted = append(notCounted, pendingPod(in, s.pod, "waits for node "+s.fitsOn+" to come back"))
		case allowed != nil && allowed.AcceptPending:
			excused.note(in.Snapshot, s.pod)
			notCounted = append(notCounted, pendingPod(in, s.pod, "accepted by the plan: "+s.cause(in)))
		default:
			r.holdForPending(in, s, w, allowed != nil)
		}
	}
	r.Pending = append(r.Pending, notCounted...)
	for workload, replicas := range excused {
		r.Excused[workload] = replicas.Len()
	}
}

// excuses has, by workload, the replicas that are not expected to run. Several pods of a group are one.
type excuses map[cluster.Ref]sets.Set[types.UID]

func (e excuses) note(s *cluster.Snapshot, pod *cluster.Pod) {
	workload := s.WorkloadOf(pod).Ref
	e[workload] = sets.New(s.ReplicaOf(pod).UID).Union(e[workload])
}

// releasedByOthers counts the pods of the pod's workload that other plans have released, and that serve.
func releasedByOthers(in Input, pod *cluster.Pod) (n int) {
	for _, other := range in.Snapshot.PodsOf(in.Snapshot.WorkloadOf(pod).Ref) {
		if other.Released() && other.Serving() && other.Release.Plan != in.Plan.Name {
			n++
		}
	}
	return n
}

func (r *Judgement) holdForPending(in Input, s *newlyPending, w *cluster.Workload, waived bool) {
	pending := pendingPod(in, s.pod, s.cause(in))
	pending.Counts = true
	r.Pending = append(r.Pending, pending)

	about := cluster.Ref{Kind: cluster.KindPod, Namespace: s.pod.Namespace, Name: s.pod.Name}
	whose := s.pod.ID()
	if w.Top != about {
		whose += " of " + w.Top.String()
	}
	h := Hold{
		Gate: checks.GatePending, About: about, Patience: in.Plan.Gates.Timeout, Deferred: s.behind != nil,
		Problem: fmt.Sprintf("pod %s is Pending: %s", whose, pending.Reason),
		Awaits:  fmt.Sprintf("a node for pod %s: %s", s.pod.ID(), pending.Reason),
		Events: latestEvents(in.Snapshot.EventsAbout(about), func(e cluster.Event) bool {
			return e.AboutUID == "" || e.AboutUID == s.pod.UID
		}),
	}
	if s.verdict.Hopeless() && !waived {
		h.Patience = in.Plan.Gates.PendingGrace
	}
	for _, g := range s.verdict.Groups {
		h.Details = append(h.Details, groupPhrase(g))
	}
	if len(h.Events) == 0 {
		// Events are best effort, and the pod's condition has the same message.
		h.Details = append(h.Details, "FailedScheduling: "+s.pod.Unschedulable)
	}
	r.Holds = append(r.Holds, h)
}

func (s *newlyPending) cause(in Input) string {
	if s.behind != nil {
		return fmt.Sprintf("it can be scheduled once pod %s has stopped", s.behind.ID())
	}
	held := in.Held[s.fitsOn]
	for _, taint := range held.Taints {
		if cluster.Hard(taint.Effect) && s.pod.Spec.Toleration(taint) == nil {
			return fmt.Sprintf("this rollout's taint %s keeps it off %s, and no other node can take it", taint.ToString(), s.fitsOn)
		}
	}
	switch {
	case held.Cordon:
		return fmt.Sprintf("this rollout's cordon keeps it off %s, and no other node can take it", s.fitsOn)
	case len(s.verdict.Groups) > 0:
		return groupPhrase(s.verdict.Groups[0])
	default:
		return s.pod.Unschedulable
	}
}

func groupPhrase(g placement.Group) string {
	return words.Count(len(g.Nodes), "node") + " " + g.Phrase(len(g.Nodes))
}

// findNodes asks where each pod would fit, first with the batch back and then with the whole run undone.
func findNodes(in Input, candidates []*newlyPending) {
	if len(candidates) == 0 {
		return
	}
	model := placement.New(in.Snapshot)
	var unschedulable []*newlyPending
	for _, s := range candidates {
		s.verdict = model.Fit(s.pod)
		if s.verdict.Node == "" {
			unschedulable = append(unschedulable, s)
		}
	}
	unschedulable = setAsideStopping(in, model, candidates, unschedulable)
	for _, name := range in.Out {
		removeHeld(model, name, in.Held[name], true)
	}
	if len(in.Out) > 0 {
		for _, s := range unschedulable {
			s.fitsOn = model.Fit(s.pod).Node
			s.waits = s.fitsOn != "" && s.verdict.Hopeless()
		}
	}
	// The model cannot say what would fit on a node that was deleted during its reboot, so any pod with no other may be waiting for it.
	if i := slices.IndexFunc(in.Rebooting, func(name string) bool { return in.Snapshot.Node(name) == nil }); i >= 0 {
		for _, s := range unschedulable {
			if s.fitsOn == "" && s.verdict.Hopeless() {
				s.fitsOn, s.waits = in.Rebooting[i], true
			}
		}
	}
	for name, held := range in.Held {
		removeHeld(model, name, held, false)
	}
	for _, s := range unschedulable {
		if s.fitsOn == "" {
			s.fitsOn = model.Fit(s.pod).Node
		}
	}
}

// setAsideStopping takes out of the model the pods that are stopping on the run's nodes, and returns the candidates that still fit nowhere.
// The scheduler holds such a pod's anti-affinity, ports and volumes against others until it has gone.
func setAsideStopping(in Input, model *placement.Model, candidates, unschedulable []*newlyPending) []*newlyPending {
	var first *cluster.Pod
	stopping := map[cluster.Ref]*cluster.Pod{}
	for _, name := range slices.Sorted(maps.Keys(in.Held)) {
		for _, pod := range in.Snapshot.PodsOn(name) {
			if pod.Terminating && !pod.Finished() {
				first, stopping[in.Snapshot.WorkloadOf(pod).Ref] = cmp.Or(first, pod), pod
				model.Remove(pod)
			}
		}
	}
	if first == nil {
		return unschedulable
	}
	for _, s := range candidates {
		own := stopping[in.Snapshot.WorkloadOf(s.pod).Ref]
		if s.verdict.Node != "" {
			s.behind = own
		} else if model.Fit(s.pod).Node != "" {
			s.behind = cmp.Or(own, first)
		}
	}
	return slices.DeleteFunc(unschedulable, func(s *newlyPending) bool { return s.behind != nil })
}

// heldClosed reports whether the run keeps pods off the node with this name or hostname.
func heldClosed(in Input, host string) bool {
	for name, held := range in.Held {
		if node := in.Snapshot.Node(name); name == host || node != nil && node.Labels[corev1.LabelHostname] == host {
			return held.Cordon || slices.ContainsFunc(held.Taints, func(t corev1.Taint) bool { return cluster.Hard(t.Effect) })
		}
	}
	return false
}

// removeHeld takes the run's taints and cordon off a node of the model. A node
// that is out for maintenance also loses the taints that it got by being down.
func removeHeld(model *placement.Model, name string, held Held, out bool) {
	node := model.Node(name)
	if node == nil {
		return
	}
	restored := *node
	restored.Spec.Unschedulable = node.Spec.Unschedulable && !held.Cordon
	restored.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
		if t.Key == corev1.TaintNodeUnschedulable {
			return !restored.Spec.Unschedulable
		}
		return out && conventions.BuiltInTaint(t.Key) || slices.ContainsFunc(held.Taints, isTaint(t))
	})
	model.SetNode(&restored)
	if out {
		model.Revive(name)
	}
}

// unplaced counts the replicas that the run took from the workload and that have no node yet.
func unplaced(in Input, w *cluster.Workload) int {
	if !slices.Contains(in.Touched, w.Ref) {
		return 0
	}
	expectation := in.Baseline.Expectation(in.Snapshot, w)
	missing := expectation.Ready
	for _, pod := range expectation.Replicas {
		if pod.Placed() && !pod.Released() {
			missing--
		}
	}
	return missing
}

func pendingPod(in Input, pod *cluster.Pod, reason string) checks.PendingPod {
	return checks.PendingPod{Pod: pod.ID(), Workload: in.Snapshot.WorkloadOf(pod).Top.ID(), Reason: reason}
}
