package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/mark"
)

// latestRuns reads the records of the plans that have marks on nodes, each from where its mark says that it is.
// A record that cannot be read is left out, and the audit reports it as unchecked.
func latestRuns(ctx context.Context, src *source) map[string]audit.LatestRun {
	if src.config.Client == nil {
		return nil
	}
	homes, seen := map[string][]string{}, map[string]bool{}
	for _, node := range src.snapshot.Nodes() {
		for _, name := range mark.Plans(node) {
			if seen[name] {
				continue
			}
			if m, err := mark.Read(node, name); err == nil {
				home := cmp.Or(m.StateNamespace, src.config.StateNamespace)
				seen[name], homes[home] = true, append(homes[home], name)
			}
		}
	}
	latest := map[string]audit.LatestRun{}
	for home, plans := range homes {
		config := src.config
		config.StateNamespace = home
		runs, _ := executor.Runs(ctx, config)
		for _, run := range runs {
			if slices.Contains(plans, run.Name) && run.State != executor.StateUnknown {
				live := slices.Contains([]executor.State{executor.StateRunning, executor.StatePaused, executor.StateRollingBack}, run.State)
				latest[run.Name] = audit.LatestRun{ID: run.Run, Finished: run.State.Finished(), Live: live}
			}
		}
	}
	return latest
}
