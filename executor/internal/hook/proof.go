package hook

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// readLeaseEvery is how often a node's Lease is read while its renewal is awaited.
const readLeaseEvery = 500 * time.Millisecond

// renewal waits for a kubelet to renew its Lease. It compares two readings, so no clock has to be right.
type renewal struct {
	first, latest time.Time
	readAt        time.Time
	seen          bool
}

// observe takes in one reading. Where there is no Lease, or no right to read it, there is nothing to wait for.
func (r *renewal) observe(beat nodes.Heartbeat, err error) {
	switch {
	case apierrors.IsForbidden(err), err == nil && beat.Renewed.IsZero() && r.first.IsZero():
		r.seen = true
	case err != nil, beat.Renewed.IsZero():
	case r.first.IsZero():
		r.first = beat.Renewed
	default:
		r.seen, r.latest = !beat.Renewed.Equal(r.first), beat.Renewed
	}
}

// startOver discounts the renewal that was seen.
func (r *renewal) startOver() {
	if r.seen && !r.latest.IsZero() {
		r.first, r.seen = r.latest, false
	}
}

// discountUntilReboot keeps what happens on a node while its reboot is yet to come, as after shutdown -r +1, from passing as proof.
func (r *Runner) discountUntilReboot(ctx context.Context, j *job) {
	node := r.Nodes.Get(j.hook.Node)
	if !r.Wave.Action.Reboot || node == nil || node.Status.NodeInfo.BootID != j.hook.BootID {
		return
	}
	j.renewal.startOver()
	var restarted bool
	r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) {
		for name, stamp := range gates.ReadyAgents(snapshot, node.Name) {
			restarted = restarted || j.hook.Agents[name] != stamp
		}
	})
	// The watch of the pods may be ahead of that of the nodes.
	if restarted && r.Waiter.Cluster.Sync(ctx, r.scope(node.Name)) == nil {
		r.noteAgents(j.hook)
	}
}

func (r *Runner) readLease(ctx context.Context, j *job, round *wait.Round) {
	if !j.renewal.seen && round.Now.Sub(j.renewal.readAt) >= readLeaseEvery {
		j.renewal.readAt = round.Now
		j.renewal.observe(nodes.ReadHeartbeat(ctx, r.API, j.hook.Node))
	}
	round.WakeAt(j.renewal.readAt.Add(readLeaseEvery))
}

// AwaitKubelets returns once the kubelet of each node has been seen to renew its Lease.
func AwaitKubelets(ctx context.Context, client kubernetes.Interface, waiter *wait.Waiter, names []string, timeout time.Duration) error {
	renewals := make([]renewal, len(names))
	err := waiter.Until(ctx, wallclock.Now().Add(timeout), func(round *wait.Round) (waits []event.Wait, _ error) {
		for i, name := range names {
			if r := &renewals[i]; !r.seen && round.Now.Sub(r.readAt) >= readLeaseEvery {
				beat, err := nodes.ReadHeartbeat(ctx, client, name)
				r.readAt = round.Now
				// A kubelet that has only just come back has yet to correct the status of its pods.
				r.observe(beat, err)
				if r.seen && err == nil && beat.Renewed.Sub(r.first) > beat.Lasts/3 {
					r.startOver()
				}
			}
			if !renewals[i].seen {
				waits = append(waits, wait.For(event.ReasonReboot, "the kubelet on %s to renew its Lease", name))
			}
		}
		round.WakeAt(round.Now.Add(readLeaseEvery))
		return waits, nil
	})
	return wait.Explain(err, event.ReasonGate, "a node was not well enough to be given back within "+words.Duration(timeout))
}

// mustProve reports whether a run wave must leave its nodes well. Unless it reboots, it may stop the kubelet for a later run to
// start, where the nodes are shut or that run is in the same batch. It may also retire nodes that are drained and never given back.
func mustProve(p *plan.Plan, w plan.Wave) bool {
	if w.Action.TakesDown() {
		return true
	}
	position := w.Inner
	for _, step := range p.Steps[:w.Step] {
		position += max(1, len(step.Steps))
	}
	actions := slices.DeleteFunc(p.Actions(), func(s plan.Step) bool { return s.Kind == plan.StepEach })
	var shut, drained bool
	for _, earlier := range actions[:position] {
		open := earlier.Kind == plan.StepUntaint
		shut, drained = !open && (shut || cluster.Hard(earlier.Effect)), !open && (drained || earlier.Kind == plan.StepDrain)
	}
	for i, later := range actions[position+1:] {
		if later.Kind == plan.StepUntaint {
			return true
		}
		if sameBatch := w.Inner+1+i < len(p.Steps[w.Step].Steps); later.Kind == plan.StepRun {
			return !shut && !sameBatch
		}
	}
	return !drained
}

// nodeWait returns what the node has yet to show after its command.
func (r *Runner) nodeWait(j *job) (event.Wait, bool) {
	h, reboots := j.hook, r.Wave.Action.Reboot
	node := r.Nodes.Get(h.Node)
	switch {
	case node == nil && reboots:
		return wait.For(event.ReasonReboot, "node %s to register again: it was deleted while it rebooted", h.Node), true
	case node == nil:
		return event.Wait{}, false
	case reboots && node.Status.NodeInfo.BootID == h.BootID:
		return wait.For(event.ReasonReboot, "node %s to reboot: its boot ID has not changed", h.Node), true
	case !cluster.Ready(node):
		return wait.For(event.ReasonReboot, "node %s to be Ready", h.Node), r.proves
	case !r.proves:
		return event.Wait{}, false
	}
	var missing []string
	r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) { missing = h.Agents.Missing(snapshot, node, reboots) })
	if len(missing) > 0 {
		return wait.For(event.ReasonReboot, "%s", missing[0]), true
	}
	return wait.For(event.ReasonReboot, "the kubelet on %s to renew its Lease", h.Node), !j.renewal.seen
}

// noteAgents adds the pods that are Ready on the node to those that it must bring back, unless it has rebooted already.
func (r *Runner) noteAgents(h *state.Hook) {
	r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) {
		if node := snapshot.Node(h.Node); node != nil && node.Status.NodeInfo.BootID == h.BootID {
			h.NoteAgents(gates.ReadyAgents(snapshot, h.Node))
		}
	})
}
