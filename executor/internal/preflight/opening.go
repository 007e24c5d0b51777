package preflight

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/opening"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/plan"
)

// objectionsToOpening has the blockers for the nodes that the waves would open too soon, as they stand now.
func (c *Checker) objectionsToOpening(record *state.Record, targets []*corev1.Node, waves []plan.Wave) []checks.Finding {
	if !c.Plan.Has(plan.StepUntaint) && len(c.Plan.Replaces) == 0 {
		return nil
	}
	opener, edits, wavesOf := opening.ByRollout(c.Plan), nodeedit.Edits{Plan: c.Plan}, wavesByNode(waves)
	var objections []opening.Objection
	for _, node := range targets {
		// What is outstanding on a node that the plan closes would keep it from opening that node again.
		if closesAndOpens(wavesOf[node.Name]) {
			c.View(func(snapshot *cluster.Snapshot) {
				objections = append(objections, opener.Foreseen(opening.Outstanding(snapshot, node, c.Clock.Now()))...)
			})
		}
		if !node.Spec.Unschedulable && len(node.Spec.Taints) == 0 {
			continue
		}
		// Server.claimed reports a mark that cannot be read.
		end, _, err := edits.Play(node, wavesOf[node.Name], record.MarkRun())
		if err != nil {
			continue
		}
		c.View(func(snapshot *cluster.Snapshot) {
			objections = append(objections, opener.Foreseen(opener.Objections(snapshot, node, end, c.Clock.Now()))...)
		})
	}
	return opening.Findings(objections)
}

func closesAndOpens(waves []plan.Wave) bool {
	closing := slices.IndexFunc(waves, func(w plan.Wave) bool { return cluster.Hard(w.Action.Effect) })
	return closing >= 0 && slices.ContainsFunc(waves[closing:], func(w plan.Wave) bool { return w.Action.Kind == plan.StepUntaint })
}

func wavesByNode(waves []plan.Wave) map[string][]plan.Wave {
	wavesOf := map[string][]plan.Wave{}
	for _, w := range waves {
		for _, name := range w.Nodes {
			wavesOf[name] = append(wavesOf[name], w)
		}
	}
	return wavesOf
}

// otherCordonsLifted names the targets that the plan would rid of a cordon that taintctl did not set.
func otherCordonsLifted(p *plan.Plan, targets []*corev1.Node) (nodes []string) {
	if !slices.ContainsFunc(p.Actions(), func(s plan.Step) bool { return s.OtherCordon == plan.LiftCordon }) {
		return nil
	}
	for _, node := range targets {
		if mark.OtherCordon(node) {
			nodes = append(nodes, node.Name)
		}
	}
	return nodes
}
