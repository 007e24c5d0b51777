package precheck

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/plan"
)

// Stuck returns, in their order, those of the nodes whose own pods raise the blockers among the findings.
// It returns none if any blocker is of another kind, or about other nodes.
func Stuck(findings []checks.Finding, nodes []string) []checks.Skip {
	ofPods := []checks.Code{
		checks.Stranded, checks.NoCapacity, checks.OffTarget, checks.BudgetBlocks, checks.BudgetOverlap, checks.UnmanagedPod, checks.LocalData,
		checks.DoNotEvict, checks.JobInterrupted, checks.PodReturns, checks.PodsRemain, checks.LastReplica, checks.RevisionChange, checks.SelfEviction,
	}
	causes := map[string]string{}
	for _, f := range slices.Backward(findings) {
		if f.Severity != checks.Blocker {
			continue
		}
		if !slices.Contains(ofPods, f.Code) || !slices.ContainsFunc(f.Nodes, func(name string) bool { return slices.Contains(nodes, name) }) {
			return nil
		}
		headline, _, _ := strings.Cut(f.Message, "\n")
		for _, name := range f.Nodes {
			causes[name] = string(f.Code) + ": " + headline
		}
	}
	var stuck []checks.Skip
	for _, name := range nodes {
		if cause, ok := causes[name]; ok {
			stuck = append(stuck, checks.Skip{Node: name, Cause: cause})
		}
	}
	return stuck
}

// RunSkipping is Run, but sets aside up to so many of the nodes if the plan then passes.
func RunSkipping(in Input, nodes []string, most int) *checks.Report {
	in.Undisturbed = !newFacts(in).afterBatch()
	whole := Run(in)
	report, skipped, excused := whole, []checks.Skip(nil), []checks.Finding(nil)
	for report.Verdict == checks.Blocked {
		stuck := Stuck(report.Findings, nodes)
		skipped = append(skipped, stuck...)
		if len(stuck) == 0 || len(skipped) > most {
			return whole
		}
		for _, f := range report.Findings {
			if f.Severity == checks.Blocker {
				f.Severity, f.Waivable = checks.Warning, false
				excused = append(excused, f)
			}
		}
		aside := func(name string) bool {
			return slices.ContainsFunc(stuck, func(s checks.Skip) bool { return s.Node == name })
		}
		nodes, in.Waves = slices.DeleteFunc(slices.Clone(nodes), aside), without(in.Waves, aside)
		report = Run(in)
	}
	report.Skipped, report.Findings = skipped, append(report.Findings, excused...)
	slices.SortFunc(report.Findings, findingOrder())
	return report
}

// without takes the nodes out of the waves, and drops the waves that were only for them.
func without(waves []plan.Wave, aside func(string) bool) (left []plan.Wave) {
	for _, w := range waves {
		if slices.ContainsFunc(w.Nodes, aside) {
			w.Nodes = slices.DeleteFunc(slices.Clone(w.Nodes), aside)
			if len(w.Nodes) == 0 {
				continue
			}
		}
		left = append(left, w)
	}
	return left
}
