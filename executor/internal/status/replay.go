package status

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/plan"
)

// replay remembers what has been told of a followed run, and emits what is new.
type replay struct {
	plan  *plan.Plan
	waves []plan.Wave
	emit  func(event.Data)

	wave   int
	beat   lease.Heartbeat
	states map[string]event.NodeChanged
	// changed has every node seen with changes of the run, and reverting those that its rollback covers.
	changed, reverting []string
}

func (r *replay) update(record *state.Record, status event.Status, b lease.Heartbeat, targets []*corev1.Node) {
	changed := make([]string, len(status.Changed))
	for i, c := range status.Changed {
		changed[i] = c.Node
	}
	switch undoing := status.State == event.StateRollingBack || status.State == event.StateRolledBack; {
	case undoing && r.reverting == nil && status.Cause != nil:
		// A quick rollback is over between two looks.
		r.reverting = append([]string{}, names.Only(names.Without(record.Targets, status.Done), slices.Concat(r.changed, changed))...)
		if len(r.reverting) > 0 || status.State == event.StateRollingBack {
			r.emit(event.RollbackStarted{Cause: *status.Cause, Nodes: r.reverting})
		}
	case r.reverting == nil:
		r.changed = append(r.changed, names.Without(changed, r.changed)...)
		r.updateWaves(status)
	}

	states := NodeStates(r.plan, record, targets)
	for _, name := range names.Without(r.reverting, changed) {
		states[name] = event.NodeRestored
	}
	for _, name := range record.Targets {
		node, busy := b.Busy[name]
		if !busy {
			node = event.NodeChanged{Node: name, State: states[name]}
		}
		if old, told := r.states[name]; told && !reflect.DeepEqual(old, node) || !told && node.State != event.NodeUntouched {
			r.states[name] = node
			r.emit(node)
		}
	}
	for _, pod := range b.PodsSince(r.beat) {
		r.tellPod(pod)
	}
	if b.Pause != r.beat.Pause && b.Pause != "" {
		r.emit(event.PauseChanged{State: b.Pause})
	}
	if b.Gates != nil && !reflect.DeepEqual(b.Gates, r.beat.Gates) {
		r.emit(*b.Gates)
	}
	if b.Waiting == nil && r.beat.Waiting != nil {
		r.emit(event.Waiting{Waits: []event.Wait{}})
	} else if !reflect.DeepEqual(b.Waiting, r.beat.Waiting) {
		r.emit(*b.Waiting)
	}
	// A look that found no live holder must not have the pods told again.
	if b.PodChanges == 0 {
		b.PodChanges = r.beat.PodChanges
	}
	r.beat = b
}

// tellPod passes a replacement on as the run did, with the state of the node that the pod left.
func (r *replay) tellPod(change lease.PodChange) {
	if change.ReplacedOn == "" {
		r.emit(change.PodChanged)
	} else if node, told := r.states[change.Node]; told {
		node.Replaced = map[string]string{change.Pod: change.ReplacedOn}
		r.emit(node)
	}
}

func (r *replay) updateWaves(status event.Status) {
	reached := status.Wave - 1
	if status.State == event.StateSucceeded || status.State == event.StatePartial {
		reached = len(r.waves)
	}
	for r.wave < reached {
		if r.wave >= 0 {
			r.emit(event.WaveFinished{Index: r.wave})
		}
		r.wave++
		if r.wave == reached && reached < len(r.waves) {
			r.emit(event.WaveStarted{Wave: r.waves[reached]})
		}
	}
}

func (r *replay) result(record *state.Record, status event.Status) event.Result {
	result := event.Result{
		Outcome: event.Stopped, Name: status.Name, Run: status.Run, Cause: status.Cause, Changed: status.Changed, Done: status.Done,
		Gone: record.Gone, UnfinishedHooks: status.UnfinishedHooks, Moved: status.Moved, Elapsed: status.Updated.Sub(status.Started),
		Skipped: status.Skipped, PassedOver: record.LeftOut.PassedOver(), Downtime: record.Log.Downtime, AdHoc: status.AdHoc,
	}
	switch status.State {
	case event.StateSucceeded:
		result.Outcome = event.Succeeded
	case event.StatePartial:
		result.Outcome = event.Partial
	case event.StateBlocked:
		result.Outcome = event.Blocked
	case event.StateRolledBack:
		result.Outcome, result.Restored = event.RolledBack, r.reverting
	case event.StateInterrupted:
		result.Resumable, result.Cause = true, failure.Because(event.ReasonInterrupted, "the process that ran it has gone: "+status.By)
	case event.StateStopped:
		result.Resumable = true
	default:
		result.Cause = failure.Because(event.ReasonOperator, "no longer watching; the run goes on")
	}
	return result
}
