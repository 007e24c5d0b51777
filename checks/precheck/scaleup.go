package precheck

import (
	"sync"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// scaler plays the autoscalers, for the drains that scale up.
type scaler struct {
	facts  *facts
	model  *placement.Model
	supply *autoscaler.Supply
	found  *findingSet
	// priority is that of the placeholders.
	priority func() autoscaler.Priority
}

func newScaler(f *facts, model *placement.Model, found *findingSet) *scaler {
	return &scaler{
		facts: f, model: model, supply: autoscaler.NewSupply(f.snapshot), found: found,
		priority: sync.OnceValue(func() autoscaler.Priority { return autoscaler.LowestPriority(f.snapshot) }),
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
	if !d.drain.ScaleUp {
		return false
	}
	_, possible := move.NewNodeFor(s.facts.snapshot, d.next, d.from, d.drain.To)
	return possible
}

// couldGetNewNode reports whether an autoscaler could add a node for the pod.
func couldGetNewNode(s *cluster.Snapshot, pod *cluster.Pod) bool {
	_, possible := move.NewNodeFor(s, pod, "", "")
	return possible
}

// addsNode reports whether a node may come for a replacement that has none, and then adds needs-nodes. Otherwise it notes on the pod why none can.
func (s *scaler) addsNode(d *displacedPod, v placement.Verdict) bool {
	if !d.drain.ScaleUp {
		return false
	}
	f := s.facts
	need, possible := autoscaler.NeedOf(f.snapshot, d.next, f.snapshot.Node(d.from), d.drain.To)
	d.scalesUp = s.asksFor(d)
	switch {
	case !possible:
		d.noNewNode = []string{"it is tied to a node, or has a resource claim, so no placeholder can ask for one"}
	case d.scalesUp && s.placeholderPreempts(d, need):
		d.noNewNode = []string{"a placeholder would preempt pods whose priority is below -10 instead"}
	// A run reads the limits once, and they are out of date by its later waves.
	case !f.evicting || !d.scalesUp:
		d.noNewNode = s.supply.Take(need)
	}
	if len(d.noNewNode) == 0 {
		s.found.add(checks.NeedsNodes, warning, d.workload, d.origin, func() message { return describeNeed(f, d.next, v, onEviction) })
	}
	return len(d.noNewNode) == 0
}

// placeholderPreempts also hands the placeholder to the caller of the check.
func (s *scaler) placeholderPreempts(d *displacedPod, need autoscaler.Need) bool {
	pod := need.Placeholder(s.facts.plan.Name, d.drain, d.origin.UID, s.priority())
	if s.facts.onPlaceholder != nil {
		s.facts.onPlaceholder(pod)
	}
	return s.model.Fit(cluster.FromObjects(pod).Pod(pod.Namespace, pod.Name)).Preempts
}

func describeNeed(f *facts, next *cluster.Pod, v placement.Verdict, when podStart) message {
	msg := message{
		says: "needs a new node" + string(when), detail: whyNoNode(f, next, v),
		fix: "nothing, if the autoscaler can add one. No pod is evicted until its room is there.",
	}
	if !autoscaler.Present(f.snapshot) {
		msg.detail = append(msg.detail, "no sign of Karpenter or Cluster Autoscaler was seen")
	}
	return msg
}

// withAutoscaler adds to a blocker why scaleUp cannot help, or else offers it where it could.
func withAutoscaler(f *facts, u unplacedPod, msg message) message {
	if len(u.noNewNode) > 0 {
		msg.detail = append(msg.detail, "no new node can come:")
		msg.detail = append(msg.detail, u.noNewNode...)
		msg.fix = "lift what keeps a node from coming, or " + msg.fix
		if u.verdict.LacksRoom {
			msg.fix, msg.waivable = "lift what keeps a node from coming, or take fewer nodes out.", false
		}
		return msg
	}
	if u.when == onEviction && autoscaler.Present(f.snapshot) && couldGetNewNode(f.snapshot, u.next) {
		msg.fix = "set scaleUp: true on the drain, to get a new node first. Or " + msg.fix
	}
	return msg
}
