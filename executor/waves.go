package executor

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

// runWaves is the run loop.
func (r *rollout) runWaves(ctx context.Context) error {
	for r.record.Wave < len(r.waves) {
		if err := r.holdIfPaused(ctx); err != nil {
			return err
		}
		w, err := r.nextWave(ctx)
		if err != nil {
			return err
		}
		r.wave = w
		r.emit(WaveStarted{w})
		worked, err := r.runWave(ctx, w)
		if err != nil {
			return err
		}
		r.emit(WaveFinished{Index: w.Index, Skipped: !worked})
		r.advance(w)
	}
	return nil
}

// runWave does the wave's work, and reports whether there was any.
func (r *rollout) runWave(ctx context.Context, w plan.Wave) (worked bool, err error) {
	if w.Batch > 0 && len(w.Nodes) == 0 {
		return false, nil
	}
	switch w.Action.Kind {
	case plan.StepPrecheck:
		return true, r.checkAgain(w)
	case plan.StepPause:
		return r.pauseStep(ctx, w.Action)
	case plan.StepTaint:
		worked, err = r.change(ctx, w.Nodes, r.editor().taint(w.Action.Effect))
	case plan.StepDrain:
		worked, err = r.drain(ctx, w)
	case plan.StepRun:
		worked, err = r.runHooks(ctx, w)
	case plan.StepUntaint:
		worked, err = r.untaint(ctx, w)
	default:
		err = fmt.Errorf("step %q cannot be run", w.Action.Kind)
	}
	// Work that a killed process left behind has not passed its gates.
	worked = worked || r.interrupted
	if err != nil || !worked {
		return worked, err
	}
	return true, r.settle(ctx, w.Action.Soak)
}

// checkAgain is a precheck step. The plan's first needs no repeating: the preview was it.
func (r *rollout) checkAgain(w plan.Wave) error {
	if w.Index == 0 {
		return nil
	}
	return blockedBy(blockers(r.precheck(r.remaining(), true, nil).Findings)...)
}

func (r *rollout) untaint(ctx context.Context, w plan.Wave) (bool, error) {
	changed, err := r.change(ctx, w.Nodes, r.editor().untaint(w))
	if err != nil || w.Batch == 0 {
		return changed, err
	}
	r.record.Batch.Returned = true
	return changed, r.checkpoint(ctx)
}

// change applies an edit to the nodes that need it, and reports whether any did.
func (r *rollout) change(ctx context.Context, names []string, e edit) (bool, error) {
	run := r.markRun()
	var due []string
	for _, name := range names {
		node := r.node(name)
		if node == nil {
			continue
		}
		edited, changes, err := e.apply(node, r.name, run)
		if err != nil {
			return false, err
		}
		if len(changes) > 0 {
			r.record.noteChange()
		}
		if len(changes) > 0 || mark.Patch(node, edited) != nil {
			due = append(due, name)
		}
	}
	if len(due) == 0 {
		return false, nil
	}
	if err := r.checkpoint(ctx); err != nil {
		return false, err
	}

	var changed atomic.Bool
	events := make([]*corev1.Event, len(due))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(concurrency)
	for i, name := range due {
		g.Go(func() error {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			node, changes, err := r.patch(ctx, nodeWrite{node: name, run: run, edit: e, deadline: r.deadline()})
			if len(changes) > 0 {
				changed.Store(true)
				r.emit(NodeChanged{Node: name, State: r.stateAfter(node), Changes: phrases(changes)})
				events[i] = nodeEvent(node, "TaintctlChanged", r.name, run.ID, changes)
			}
			return err
		})
	}
	err := g.Wait()
	r.nodeEvents.post(events)
	return changed.Load(), err
}

func (r *rollout) stateAfter(node *corev1.Node) NodeState {
	if r.wave.Action.Kind == plan.StepUntaint {
		return NodeDone
	}
	return taintState(r.plan, node)
}

// taintState is what the node's taints alone say of it.
func taintState(p *plan.Plan, node *corev1.Node) NodeState {
	has := func(effect corev1.TaintEffect) bool {
		return slices.ContainsFunc(p.Taints, func(t plan.Taint) bool { return mark.TaintSlot(t.With(effect)).Get(node) != nil })
	}
	switch {
	case has(noExecute):
		return NodeDrained
	case has(hard):
		return NodeHard
	case has(soft):
		return NodeSoft
	}
	return NodeUntouched
}

// nodeStates says where each target stands, from the record and the nodes that exist.
func nodeStates(p *plan.Plan, r *record, nodes map[string]*corev1.Node) map[string]NodeState {
	states := map[string]NodeState{}
	for _, name := range r.Targets {
		if states[name] = NodeGone; nodes[name] != nil {
			states[name] = taintState(p, nodes[name])
		}
	}
	for _, name := range r.done() {
		if states[name] == NodeUntouched {
			states[name] = NodeDone
		}
	}
	return states
}
