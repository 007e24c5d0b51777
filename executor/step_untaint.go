package executor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/failure"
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
	if err := awaitWell(ctx, p, maintained); err != nil {
		return false, err
	}
	worked, err := thenSoak(func(ctx context.Context, p *parts, w plan.Wave, _ bool) (bool, error) {
		p.record.BeginUntaint(w.Nodes)
		p.monitor.Opened()
		return p.writer.apply(ctx, w.Nodes, p.edits.Untaint(w), done)
	})(ctx, p, w, resumed)
	if err == nil || failure.CauseOf(ctx, err).Reason != ReasonGate {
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

// awaitWell returns once each node that the run holds shut is Ready, with the static and DaemonSet pods that it had.
func awaitWell(ctx context.Context, p *parts, nodes []string) error {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(name string) bool {
		node := p.nodes.Get(name)
		return node == nil || len(mark.Standing(node, p.plan.Name, p.record.Run)) == 0
	})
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
