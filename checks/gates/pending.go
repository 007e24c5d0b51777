package gates

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
)

// suspect is a pod that became unschedulable during the run. The scheduler's
// message does not name the taint, so blame is worked out from specs.
type suspect struct {
	pod     *cluster.Pod
	verdict placement.Verdict
	// home is a node that would take it but for the run, and waits says that the batch will give that node back.
	home  string
	waits bool
}

func (r *Report) judgePending(in Input) {
	var suspects []*suspect
	var bystanders []checks.PendingPod
	for _, pod := range in.Snapshot.Unscheduled() {
		switch {
		case pod.Unschedulable == "" || pod.Terminating || pod.Finished():
		case in.Baseline.Pending[pod.UID]:
			bystanders = append(bystanders, pendingPod(in, pod, "Pending since before the run: "+pod.Unschedulable))
		default:
			suspects = append(suspects, &suspect{pod: pod})
		}
	}
	findHomes(in, suspects)

	missing := map[cluster.Ref]int{}
	for _, s := range suspects {
		w := in.Snapshot.WorkloadOf(s.pod)
		if _, ok := missing[w.Ref]; !ok {
			missing[w.Ref] = unplaced(in, w)
		}
		replaces := missing[w.Ref] > 0
		missing[w.Ref]--
		if s.home == "" && !replaces {
			bystanders = append(bystanders, pendingPod(in, s.pod, "not this rollout's doing: "+s.pod.Unschedulable))
			continue
		}
		r.Blamed = append(r.Blamed, s.pod)
		allowed := waiver.For(in.Plan, checks.Stranded, w)
		switch {
		case s.waits:
			r.Excused[w.Ref]++
			bystanders = append(bystanders, pendingPod(in, s.pod, "waits for node "+s.home+" to come back"))
		case allowed != nil && allowed.AcceptPending:
			r.Excused[w.Ref]++
			bystanders = append(bystanders, pendingPod(in, s.pod, "accepted by the plan: "+s.cause(in)))
		default:
			r.blame(in, s, w, allowed != nil)
		}
	}
	r.Pending = append(r.Pending, bystanders...)
}

func (r *Report) blame(in Input, s *suspect, w *cluster.Workload, waived bool) {
	pending := pendingPod(in, s.pod, s.cause(in))
	pending.Counts = true
	r.Pending = append(r.Pending, pending)

	about := cluster.Ref{Kind: cluster.KindPod, Namespace: s.pod.Namespace, Name: s.pod.Name}
	whose := s.pod.ID()
	if w.Top != about {
		whose += " of " + w.Top.String()
	}
	h := Hold{
		Gate: checks.GatePending, About: about, Patience: in.Plan.Gates.Timeout,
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
		// Events are best effort, and the pod's condition carries the same words.
		h.Details = append(h.Details, "FailedScheduling: "+s.pod.Unschedulable)
	}
	r.Holds = append(r.Holds, h)
}

func (s *suspect) cause(in Input) string {
	held := in.Held[s.home]
	for _, taint := range held.Taints {
		if cluster.Hard(taint.Effect) && s.pod.Spec.Toleration(taint) == nil {
			return fmt.Sprintf("this rollout's taint %s keeps it off %s, and no other node can take it", taint.ToString(), s.home)
		}
	}
	switch {
	case held.Cordon:
		return fmt.Sprintf("this rollout's cordon keeps it off %s, and no other node can take it", s.home)
	case len(s.verdict.Groups) > 0:
		return groupPhrase(s.verdict.Groups[0])
	default:
		return s.pod.Unschedulable
	}
}

func groupPhrase(g placement.Group) string {
	return words.Count(len(g.Nodes), "node") + " " + g.Phrase(len(g.Nodes))
}

// findHomes asks where each suspect would fit, first with the batch back and then with the whole run undone.
func findHomes(in Input, suspects []*suspect) {
	if len(suspects) == 0 {
		return
	}
	model := placement.New(in.Snapshot)
	var homeless []*suspect
	for _, s := range suspects {
		if s.verdict = model.Fit(s.pod); s.verdict.Node == "" {
			homeless = append(homeless, s)
		}
	}
	for _, name := range in.Out {
		liftHeld(model, name, in.Held[name], true)
	}
	for _, s := range homeless {
		if len(in.Out) > 0 {
			s.home = model.Fit(s.pod).Node
			s.waits = s.home != "" && s.verdict.Hopeless()
		}
	}
	for name, held := range in.Held {
		liftHeld(model, name, held, false)
	}
	for _, s := range homeless {
		if s.home == "" {
			s.home = model.Fit(s.pod).Node
		}
	}
}

// liftHeld takes the run's taints and cordon off a node of the model. A node
// that is out for maintenance also loses the taints that its being down brought.
func liftHeld(model *placement.Model, name string, held Held, out bool) {
	node := model.Node(name)
	if node == nil {
		return
	}
	lifted := *node
	lifted.Spec.Unschedulable = node.Spec.Unschedulable && !held.Cordon
	lifted.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
		if t.Key == corev1.TaintNodeUnschedulable {
			return !lifted.Spec.Unschedulable
		}
		return out && strings.HasPrefix(t.Key, "node.kubernetes.io/") || slices.ContainsFunc(held.Taints, isTaint(t))
	})
	model.SetNode(&lifted)
	if out {
		model.Revive(name)
	}
}

// unplaced counts the replicas that the run took from the workload and that have no node yet.
func unplaced(in Input, w *cluster.Workload) int {
	if !slices.Contains(in.Touched, w.Ref) {
		return 0
	}
	missing := in.Baseline.ExpectedReady(w)
	for _, pod := range in.Snapshot.PodsOf(w.Ref) {
		if pod.Placed() {
			missing--
		}
	}
	return missing
}

func pendingPod(in Input, pod *cluster.Pod, reason string) checks.PendingPod {
	return checks.PendingPod{Pod: pod.ID(), Workload: in.Snapshot.WorkloadOf(pod).Top.ID(), Reason: reason}
}
