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

// cause is why a hold must stay.
type cause int

const (
	podRuns cause = iota
	commandRuns
	rebootDue
	reliedOn
)

// Objection is one hold that stands in the way of opening a node.
type Objection struct {
	node  string
	hold  mark.Hold
	cause cause
	// pod runs the command, or is nil.
	pod *cluster.Pod
}

// Objections has one for each hold that the edit from before to after would break. The time is by the API server's clock.
func (o Opener) Objections(snapshot *cluster.Snapshot, before, after *corev1.Node, now time.Time) (found []Objection) {
	lifted := func(slot mark.Slot) bool { return slot.Get(after) == nil }
	for _, hold := range mark.Holds(before) {
		_, stillHeld := mark.HoldOf(after, hold.Plan)
		if stillHeld && !slices.ContainsFunc(hold.Slots, func(slot mark.Slot) bool { return lifted(slot) && keepsPodsOff(slot, after) }) {
			continue
		}
		objection := Objection{node: before.Name, hold: hold, pod: commandOn(snapshot, before, hold.Plan)}
		switch {
		case objection.pod != nil:
			objection.cause = podRuns
		case process.WitnessOf(hold.Plan, before.UID).Running():
			objection.cause = commandRuns
		case hold.Reboot.Due(now):
			objection.cause = rebootDue
		case slices.ContainsFunc(hold.Needed, func(slot mark.Slot) bool { return lifted(slot) && !o.mayLift(hold.Plan, slot) }):
			objection.cause = reliedOn
		default:
			continue
		}
		found = append(found, objection)
	}
	return found
}

// keepsPodsOff is false for a NoExecute taint whose NoSchedule stays on the node.
func keepsPodsOff(slot mark.Slot, node *corev1.Node) bool {
	companion := mark.Slot{Field: mark.Taint, Key: slot.Key, Effect: corev1.TaintEffectNoSchedule}
	return slot.Effect != corev1.TaintEffectNoExecute || companion.Get(node) == nil && slot.Key != corev1.TaintNodeOutOfService
}

// mayLift reports whether the run has a say over what the holder needs: it is its own, or it was asked for by name.
func (o Opener) mayLift(holder string, slot mark.Slot) bool {
	return holder == o.name || o.plan != nil && (slices.Contains(o.plan.Restores(), holder) || nodeedit.Removes(o.plan, slot))
}

// commandOn returns a pod of the plan whose command may be running on the node, or nil.
func commandOn(snapshot *cluster.Snapshot, node *corev1.Node, plan string) *cluster.Pod {
	for _, pod := range snapshot.PodsOn(node.Name) {
		if pod.Helper() && pod.Labels[cluster.HookOf] == plan && MayRun(pod, node) {
			return pod
		}
	}
	return nil
}

// MayRun reports whether a hook's pod may still be at work on its node. One that was told to end never says so while the kubelet is down.
func MayRun(pod *cluster.Pod, node *corev1.Node) bool {
	return !pod.Finished() && (!pod.Terminating || cluster.Ready(node))
}

// OncePodsEnd returns the objections that would be left if the opener ended the pods of its own plan.
func (o Opener) OncePodsEnd(objections []Objection, now time.Time) (left []Objection) {
	for _, objection := range objections {
		if objection.cause != podRuns || objection.hold.Plan != o.name || objection.hold.Reboot.Due(now) {
			left = append(left, objection)
		}
	}
	return left
}

// OfOthers leaves out the objections of the opener's own plan, whose commands a run sees through before it opens a node.
func (o Opener) OfOthers(objections []Objection) []Objection {
	return slices.DeleteFunc(objections, func(objection Objection) bool { return objection.hold.Plan == o.name })
}
