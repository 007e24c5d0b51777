package precheck

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/plan"
)

// scaler plays the autoscalers, for the drains that scale up.
type scaler struct {
	intent   *planIntent
	snapshot *cluster.Snapshot
	model    *placement.Model
	supply   *autoscaler.Supply
	found    *findingSet
	// priority is that of the placeholders.
	priority func() autoscaler.Priority
	// limitsOutdated is for a run that has begun, which read the autoscalers' limits only at its start.
	limitsOutdated bool
	// placeholders has one of each of the first few kinds that the drains would make.
	placeholders []*corev1.Pod
}

func newScaler(intent *planIntent, s *cluster.Snapshot, model *placement.Model, found *findingSet) *scaler {
	return &scaler{
		intent: intent, snapshot: s, model: model, supply: autoscaler.NewSupply(s), found: found,
		priority: sync.OnceValue(func() autoscaler.Priority { return autoscaler.LowestPriority(s) }),
	}
}

// release notes the nodes that a drain has emptied for good.
func (s *scaler) release(wave plan.Wave) {
	for _, name := range wave.Nodes {
		if !wave.Returns {
			s.supply.Release(s.model.Node(name))
		}
	}
}

// asksFor reports whether the drain would ask an autoscaler for a node, should the pod's replacement find none.
func (s *scaler) asksFor(d *displacedPod) bool {
	if d.drain == nil || !d.drain.ScaleUp {
		return false
	}
	_, possible := move.NewNodeFor(s.snapshot, d.next, d.from, d.drain.To)
	return possible
}

// couldGetNewNode reports whether an autoscaler could add a node for the pod.
func couldGetNewNode(s *cluster.Snapshot, pod *cluster.Pod) bool {
	_, possible := move.NewNodeFor(s, pod, "", "")
	return possible
}

// askForNode gives the outcome nodeAdded, and adds needs-nodes, if a node may come for a replacement that has none. Otherwise it notes on the pod why none can.
func (s *scaler) askForNode(d *displacedPod, v placement.Fit) {
	if d.drain == nil || !d.drain.ScaleUp {
		return
	}
	d.scalesUp = s.asksFor(d)
	d.noNewNode = s.takeNode(d)
	if len(d.noNewNode) == 0 {
		d.outcome = nodeAdded
		s.found.add(checks.NeedsNodes, warning, d.workload, d.origin, func() message { return describeNeed(s.intent, s.snapshot, d.next, v, onEviction) })
	}
}

// takeNode counts the pod's new node against the autoscalers' limits, or says why there can be none.
func (s *scaler) takeNode(d *displacedPod) (whyNot []string) {
	need, possible := autoscaler.NeedOf(s.snapshot, d.next, s.snapshot.Node(d.from), d.drain.To)
	if !possible {
		return []string{"it is tied to a node, or has a resource claim, so no placeholder can ask for one"}
	}
	if d.scalesUp {
		pod := need.Placeholder(s.intent.plan.Name, *d.drain, d.origin.UID, s.priority())
		s.sample(pod)
		if s.model.Fit(cluster.FromObjects(pod).Pod(pod.Namespace, pod.Name)).Preempts {
			return []string{"a placeholder would preempt pods whose priority is below -10 instead"}
		}
		if s.limitsOutdated {
			return nil
		}
	}
	return s.supply.Take(need)
}

func (s *scaler) sample(placeholder *corev1.Pod) {
	const most = 8
	alike := func(other *corev1.Pod) bool {
		return other.Namespace == placeholder.Namespace && equality.Semantic.DeepEqual(other.Spec.Containers, placeholder.Spec.Containers)
	}
	if len(s.placeholders) < most && !slices.ContainsFunc(s.placeholders, alike) {
		s.placeholders = append(s.placeholders, placeholder)
	}
}

func describeNeed(intent *planIntent, s *cluster.Snapshot, next *cluster.Pod, v placement.Fit, when podStart) message {
	msg := message{
		says: "needs a new node" + string(when), detail: whyNoNode(intent, next, v),
		fix: remedy.Text("nothing, if the autoscaler can add one. No pod is evicted until its room is there."),
	}
	if !autoscaler.Present(s) {
		msg.detail = append(msg.detail, "no sign of Karpenter or Cluster Autoscaler was seen")
	}
	return msg
}

// withAutoscaler adds to a blocker why scaleUp cannot help, or else offers it where it could.
func withAutoscaler(s *cluster.Snapshot, u unplacedPod, msg message) message {
	if len(u.noNewNode) > 0 {
		msg.detail = append(msg.detail, "no new node can come:")
		msg.detail = append(msg.detail, u.noNewNode...)
		msg.fix = remedy.Format("lift what keeps a node from coming, or %s", msg.fix)
		if u.fit.LacksRoom {
			msg.fix = remedy.Text("lift what keeps a node from coming, or take fewer nodes out.")
			msg.waive = ""
		}
		return msg
	}
	if u.when == onEviction && autoscaler.Present(s) && couldGetNewNode(s, u.next) {
		msg.fix = remedy.Format("%s, to get a new node first. Or %s", remedy.Set(remedy.On(remedy.ScaleUp)), msg.fix)
	}
	return msg
}
