package preflight

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/plan"
)

// unmatchedPodSelectors warns of a drain that would close its nodes and move nothing, as after a typo.
// It does not block, since a script may well give the same command for every node.
func unmatchedPodSelectors(p *plan.Plan, snapshot *cluster.Snapshot, targets []string) (findings []checks.Finding) {
	for _, step := range p.Actions() {
		selector, err := labels.Parse(step.PodSelector)
		if step.PodSelector == "" || err != nil || len(targets) == 0 {
			continue
		}
		matches := func(pod *cluster.Pod) bool {
			return !pod.Daemon() && !pod.Mirror && selector.Matches(labels.Set(pod.Labels))
		}
		if !slices.ContainsFunc(targets, func(node string) bool { return slices.ContainsFunc(snapshot.PodsOn(node), matches) }) {
			finding := failure.BlockerWith(checks.NoPods, targets,
				"No pod that a drain could move matches "+step.PodSelector+", so the nodes are closed and keep all their pods",
				remedy.Format("nothing, if those pods have left already. Otherwise correct %s.", remedy.OfDrain(remedy.PodSelector)))
			finding.Severity = checks.Warning
			findings = append(findings, finding)
		}
	}
	return findings
}
