package hook

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// readLeaseEvery is how often a node's Lease is read while its renewal is awaited.
const readLeaseEvery = 500 * time.Millisecond

// renewal waits for a kubelet to renew its Lease. It compares two readings, so no clock has to be right.
type renewal struct {
	first  time.Time
	readAt time.Time
	seen   bool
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
		r.seen = !beat.Renewed.Equal(r.first)
	}
}

func (r *Runner) readLease(ctx context.Context, j *job, round *wait.Round) {
	if !j.renewal.seen && round.Now.Sub(j.renewal.readAt) >= readLeaseEvery {
		j.renewal.readAt = round.Now
		j.renewal.observe(nodes.ReadHeartbeat(ctx, r.API, j.hook.Node))
	}
	round.WakeAt(j.renewal.readAt.Add(readLeaseEvery))
}

// mustProve reports whether a run wave must leave its nodes well. Any may stop the kubelet for the next run to
// start, unless it reboots. So may one whose nodes were drained and are never given back, since it may retire them.
func mustProve(p *plan.Plan, w plan.Wave) bool {
	if w.Action.Reboot {
		return true
	}
	position := w.Inner
	for _, step := range p.Steps[:w.Step] {
		position += max(1, len(step.Steps))
	}
	actions := slices.DeleteFunc(p.Actions(), func(s plan.Step) bool { return s.Kind == plan.StepEach })
	for _, later := range actions[position+1:] {
		if later.Kind == plan.StepRun || later.Kind == plan.StepUntaint {
			return later.Kind == plan.StepUntaint
		}
	}
	return !slices.ContainsFunc(actions[:position], func(s plan.Step) bool { return s.Kind == plan.StepDrain })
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
		return wait.For(event.ReasonReboot, "node %s to be Ready", h.Node), r.proves || !r.Journal.Record.Baseline.NotReady[h.Node]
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
