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

// objectionsToOpening has the blockers for the other plans' holds that the waves would break, as they stand now.
func (c *Checker) objectionsToOpening(record *state.Record, targets []*corev1.Node, waves []plan.Wave) []checks.Finding {
	opener, edits, wavesOf := opening.ByRollout(c.Plan), nodeedit.Edits{Plan: c.Plan}, wavesByNode(waves)
	var objections []opening.Objection
	for _, node := range targets {
		if !slices.ContainsFunc(mark.Holds(node), func(hold mark.Hold) bool { return hold.Plan != c.Plan.Name }) {
			continue
		}
		// Server.claimed reports a mark that cannot be read.
		end, _, err := edits.Play(node, wavesOf[node.Name], record.MarkRun())
		if err != nil {
			continue
		}
		c.View(func(snapshot *cluster.Snapshot) {
			objections = append(objections, opener.OfOthers(opener.Objections(snapshot, node, end, c.Clock.Now()))...)
		})
	}
	return opening.Findings(objections)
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
