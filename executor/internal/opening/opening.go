// Package opening decides whether a node may be opened. Every patch of a node is put to it, whichever command sends it.
package opening

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/plan"
)

// Opener is a run that may lift cordons and taints.
type Opener struct {
	name string
	// plan is nil for a rollback, which lifts only what its own run wrote.
	plan *plan.Plan
}

// ByRollout is a run of the plan.
func ByRollout(p *plan.Plan) Opener { return Opener{name: p.Name, plan: p} }

// ByRollback is the rollback of a run of the named plan.
func ByRollback(name string) Opener { return Opener{name: name} }

// cause is why a node must stay closed.
type cause int

const (
	podRuns cause = iota
	commandRuns
	rebootDue
	reliedOn
)

// Objection is one thing that stands in the way of opening a node.
type Objection struct {
	node  string
	cause cause
	// plan is empty for a command on this machine.
	plan string
	// pod is the hook's pod that runs.
	pod *cluster.Pod
	// reason is that of the plan that relies on the node.
	reason string
	// until is when a reboot is no longer due.
	until time.Time
}

// Objections has all that the edit from before to after would go against. The time is by the API server's clock.
func (o Opener) Objections(snapshot *cluster.Snapshot, before, after *corev1.Node, now time.Time) (found []Objection) {
	holds := mark.Holds(before)
	lifted := func(slot mark.Slot) bool { return slot.Get(after) == nil && keepsPodsOff(slot, after) }
	// A plan that lets go of what it only found lifts nothing, and would leave the next to lift it unawares.
	letsGo := func(hold mark.Hold) bool {
		_, held := mark.HoldOf(after, hold.Plan)
		return hold.Purpose == mark.Maintenance && !held
	}
	// Only the run that has announced a reboot knows that none is coming.
	forgetsReboot := func(plan string) bool {
		_, was := mark.RebootDue(before, plan, now)
		_, is := mark.RebootDue(after, plan, now)
		return was && !is && (o.plan == nil || plan != o.name)
	}
	freesDevice := slices.ContainsFunc(mark.Devices(before), func(d mark.Device) bool { return d.Slot().Get(after) == nil })
	if freesDevice || slices.ContainsFunc(closedBy(before, holds), lifted) || slices.ContainsFunc(holds, letsGo) || slices.ContainsFunc(mark.Plans(before), forgetsReboot) {
		found = Outstanding(snapshot, before, now)
	}
	for _, hold := range holds {
		if slices.ContainsFunc(hold.Needed, func(slot mark.Slot) bool { return lifted(slot) && !o.mayLift(hold.Plan, slot) }) {
			found = append(found, Objection{node: before.Name, cause: reliedOn, plan: hold.Plan, reason: hold.Reason})
		}
	}
	return found
}

// closedBy lists what keeps pods off the node for a hook: what is needed for maintenance, or if nothing is, every cordon and hard taint.
func closedBy(node *corev1.Node, holds []mark.Hold) (slots []mark.Slot) {
	for _, hold := range holds {
		slots = append(slots, hold.Needed...)
	}
	if len(slots) > 0 {
		return slots
	}
	if node.Spec.Unschedulable {
		slots = append(slots, mark.Slot{Field: mark.Cordon})
	}
	for _, taint := range node.Spec.Taints {
		if cluster.Hard(taint.Effect) {
			slots = append(slots, mark.TaintSlot(taint))
		}
	}
	return slots
}

// Outstanding has an objection for each command that may be running for the node, and for each reboot that is due.
func Outstanding(snapshot *cluster.Snapshot, node *corev1.Node, now time.Time) []Objection {
	found := hookPodsOn(snapshot, node)
	if process.WitnessOf(node.UID).Running() {
		found = append(found, Objection{node: node.Name, cause: commandRuns})
	}
	for _, plan := range mark.Plans(node) {
		if until, due := mark.RebootDue(node, plan, now); due {
			found = append(found, Objection{node: node.Name, cause: rebootDue, plan: plan, until: until})
		}
	}
	return found
}

// CutShort has an objection for each of the opener's own hook pods, on any node, that runs and has not been told to end.
func (o Opener) CutShort(snapshot *cluster.Snapshot) (found []Objection) {
	for _, node := range snapshot.Nodes() {
		found = append(found, hookPodsOn(snapshot, node)...)
	}
	return slices.DeleteFunc(found, func(objection Objection) bool { return objection.plan != o.name || objection.pod.Terminating })
}

func hookPodsOn(snapshot *cluster.Snapshot, node *corev1.Node) (found []Objection) {
	for _, pod := range snapshot.PodsOn(node.Name) {
		if plan := pod.Labels[cluster.HookOf]; plan != "" && pod.Helper() && pod.Labels[cluster.OnlyAsks] == "" && MayRun(pod, node) {
			found = append(found, Objection{node: node.Name, cause: podRuns, plan: plan, pod: pod})
		}
	}
	return found
}

// keepsPodsOff is false for a NoExecute taint whose NoSchedule stays on the node, and for the one that declares the node off.
func keepsPodsOff(slot mark.Slot, node *corev1.Node) bool {
	companion := mark.Slot{Field: mark.Taint, Key: slot.Key, Effect: corev1.TaintEffectNoSchedule}
	return slot.Effect != corev1.TaintEffectNoExecute || companion.Get(node) == nil && slot.Key != corev1.TaintNodeOutOfService
}

// mayLift reports whether the run has a say over what the holder needs: it is its own, or it was asked for by name.
func (o Opener) mayLift(holder string, slot mark.Slot) bool {
	return holder == o.name || o.plan != nil && (slices.Contains(o.plan.Restores(), holder) || nodeedit.Removes(o.plan, slot))
}

// MayRun reports whether a hook's pod may still be at work on its node. One that was told to end never says so while the kubelet is down.
func MayRun(pod *cluster.Pod, node *corev1.Node) bool {
	return !pod.Finished() && (!pod.Terminating || cluster.Ready(node))
}

// Foreseen leaves out the objections that the opener removes by itself before it opens the node.
// A rollback clears the pods of its plan, if CutShort has none. A rollout sees its own reboots through, and a run step waits for earlier commands.
func (o Opener) Foreseen(objections []Objection) []Objection {
	hooks := o.plan != nil && o.plan.Has(plan.StepRun)
	return slices.DeleteFunc(objections, func(objection Objection) bool {
		own := objection.plan == o.name
		return own && (objection.cause == podRuns || hooks) || hooks && objection.cause == commandRuns
	})
}
