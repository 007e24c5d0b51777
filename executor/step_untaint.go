package executor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/hook"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// untaintStep gives the nodes back. One that was drained or had a hook must be well first, and is shut again if the rest of its pods do not return.
func untaintStep(ctx context.Context, p *parts, w plan.Wave, resumed bool) (bool, error) {
	maintained := nodesOf(p.wavesBefore(w), w.Nodes, plan.StepDrain, plan.StepRun)
	held := slices.DeleteFunc(slices.Clone(maintained), func(name string) bool {
		node := p.nodes.Get(name)
		return node == nil || len(mark.Standing(node, p.plan.Name, p.record.Run)) == 0
	})
	if err := awaitWell(ctx, p, held); err != nil {
		return false, err
	}
	restored, err := proveRestored(ctx, p, w)
	if maintained = append(maintained, restored...); err != nil {
		return false, err
	}
	worked, err := thenSoak(func(ctx context.Context, p *parts, w plan.Wave, _ bool) (bool, error) {
		p.record.BeginUntaint(w.Nodes)
		p.monitor.Opened()
		return p.writer.apply(ctx, w.Nodes, p.edits.Untaint(w), done)
	})(ctx, p, w, resumed)
	if err == nil || !slices.Contains([]Reason{ReasonGate, ReasonInterrupted, ReasonAborted}, failure.CauseOf(ctx, err).Reason) {
		return worked, err
	}
	var unwell []string
	for _, h := range p.monitor.Report().Holds {
		if h.Unwell && slices.Contains(maintained, h.About.Name) {
			unwell = append(unwell, h.About.Name)
			p.record.NoteUnwell(h.About.Name, h.Problem)
		}
	}
	if shutErr := shutAgain(context.WithoutCancel(ctx), p, w, unwell); shutErr != nil {
		p.emit(Notice{Reason: ReasonAPI, Message: "could not shut " + words.Some(unwell) + " again: " + shutErr.Error()})
	}
	return worked, err
}

func done(*corev1.Node) NodeState { return NodeDone }

// proveRestored returns, once they are well, the wave's nodes that the plans in its step hold shut.
// Anything may have been done to them since, so each must show what a node must after a hook.
func proveRestored(ctx context.Context, p *parts, w plan.Wave) (shut []string, _ error) {
	for _, name := range w.Action.Plans {
		var theirs []string
		for _, node := range p.nodes.List(w.Nodes) {
			m, _ := mark.Read(node, name)
			if slices.ContainsFunc(m.Net(), func(c mark.Change) bool {
				return (c.Field == mark.Cordon || cluster.Hard(c.Effect)) && c.After != nil && c.Stands(node)
			}) {
				theirs = append(theirs, node.Name)
			}
		}
		// Without its record, a node owes only the pods that are Ready now.
		found, err := p.journal.Store.Get(ctx, name)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		if found.Record != nil {
			p.record.Baseline.Inherit(found.Record.Baseline, theirs)
		}
		shut = append(shut, names.Without(theirs, shut)...)
	}
	if err := awaitWell(ctx, p, shut); err != nil {
		return nil, err
	}
	if err := hook.AwaitKubelets(ctx, p.writer.patcher.API, p.waiter, shut, p.plan.Gates.Timeout); err != nil {
		return nil, err
	}
	return shut, awaitWell(ctx, p, shut)
}

// awaitWell returns once each node is Ready, with the static and DaemonSet pods that it had.
func awaitWell(ctx context.Context, p *parts, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	if err := p.waiter.Sync(ctx, live.Scope{Nodes: true, NodeSelector: p.plan.Nodes.Selector, PodsOn: nodes}); err != nil {
		return err
	}
	problems, timeout := map[string]string{}, p.plan.Gates.Timeout
	err := p.waiter.Until(ctx, wallclock.Now().Add(timeout), func(round *wait.Round) (waits []Wait, _ error) {
		if verdict, err := p.monitor.Judge(round); err != nil || verdict.Unknown {
			return verdict.Waits(), err
		}
		clear(problems)
		for _, node := range p.nodes.List(names.Without(nodes, p.record.Gone)) {
			missing := []string{"node " + node.Name + " to be Ready"}
			if cluster.Ready(node) {
				p.cluster.View(func(snapshot *cluster.Snapshot) {
					missing = p.record.Baseline.AgentsOn(node.Name).Missing(snapshot, node, false)
				})
			}
			if len(missing) > 0 {
				problems[node.Name], waits = "it was waiting for "+missing[0], append(waits, wait.For(ReasonReboot, "%s", missing[0]))
			}
		}
		return waits, nil
	})
	for name, problem := range problems {
		p.record.NoteUnwell(name, problem)
	}
	return wait.Explain(err, ReasonGate, "a node was not well enough to be given back within "+words.Duration(timeout))
}

// shutAgain makes once more the edits by which the waves before this one closed the nodes. It leaves out NoExecute, which would delete the pods that have arrived.
func shutAgain(ctx context.Context, p *parts, w plan.Wave, nodes []string) error {
	if len(w.Action.Plans) > 0 {
		_, err := p.writer.apply(ctx, nodes, p.edits.CordonAndTaint(plan.Wave{Step: w.Step, Action: plan.Step{Cordon: true}}), taintState(p.plan))
		return err
	}
	for _, earlier := range slices.Backward(p.wavesBefore(w)) {
		if edits := p.edits.Of(earlier); earlier.Action.Kind != plan.StepUntaint && len(edits) > 0 {
			if _, err := p.writer.apply(ctx, names.Only(nodes, earlier.Nodes), edits[0], taintState(p.plan)); err != nil {
				return err
			}
		}
	}
	return nil
}

// nodesOf returns those of the nodes that any of the waves of these kinds was for.
func nodesOf(waves []plan.Wave, nodes []string, kinds ...plan.StepKind) []string {
	var covered []string
	for _, w := range waves {
		if slices.Contains(kinds, w.Action.Kind) {
			covered = append(covered, w.Nodes...)
		}
	}
	return names.Only(nodes, covered)
}
