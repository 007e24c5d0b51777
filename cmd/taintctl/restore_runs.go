package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/verbs"
)

// deletedTargets picks the names that were those of a run's targets and that no Node has now. The plans are those of the runs that this has left with no node.
func deletedTargets(overview event.Overview, names []string) (deleted, plans []string) {
	for _, name := range names {
		for _, run := range overview.Runs {
			if !slices.Contains(overview.Nodes, name) && slices.Contains(run.TargetNames, name) {
				deleted = append(deleted, name)
				if isAbandoned(run) && run.Maintenance && !run.Recreates && !holdsANode(overview, run) && !slices.Contains(plans, run.Name) {
					plans = append(plans, run.Name)
				}
			}
		}
	}
	return slices.Compact(deleted), plans
}

func runsOf(statuses []executor.Status, stateNamespace string) []verbs.Run {
	var runs []verbs.Run
	for _, s := range statuses {
		driven := s.State == event.StateRunning || s.State == event.StatePaused
		run := verbs.Run{Plan: s.Name, EndsInUntaint: s.Returns, Live: driven, StateNamespace: stateNamespace}
		if s.State == event.StateInterrupted && s.Maintenance && len(s.Changed) > 0 {
			run.Abandoned = s.TargetNames
		}
		runs = append(runs, run)
	}
	return runs
}

func isAbandoned(run executor.Status) bool {
	return run.State == event.StateStopped || run.State == event.StateInterrupted
}

// closeAbandonedRuns rolls back those of the plans' runs that the restore has left with no node, and so rids the cluster of all else that they left.
func closeAbandonedRuns(ctx context.Context, config executor.Config, before event.Overview, plans []string) error {
	if !slices.ContainsFunc(before.Runs, func(run executor.Status) bool { return slices.Contains(plans, run.Name) && !run.State.Finished() }) {
		return nil
	}
	after, err := executor.Survey(ctx, config)
	for _, run := range after.Runs {
		if !slices.Contains(plans, run.Name) || !isOver(run, before, after) {
			continue
		}
		if cause := executor.Rollback(ctx, config, run.Name, executor.RollbackOptions{Confirmed: true}).Result().Cause; cause != nil {
			return fmt.Errorf("the nodes are back, but the run of %s could not be closed: %w\nClose it with: taintctl rollback %[1]s", run.Name, cause)
		}
	}
	return err
}

// isOver reports whether a restore has left the run nothing to do but to roll back.
func isOver(run executor.Status, before, after event.Overview) bool {
	switch {
	// A new run in the place of one that has destroyed machines would destroy their successors.
	case !isAbandoned(run) || holdsANode(after, run) || run.Recreates:
		return false
	// What it still has in place is meant to last.
	case !run.Maintenance && len(run.Changed) > 0:
		return false
	case holdsANode(before, run):
		return true
	}
	// One that has stopped between two windows is meant to go on.
	return len(run.Done) == 0 && (len(run.Changed) == 0 || run.State == event.StateInterrupted)
}

func holdsANode(overview event.Overview, run executor.Status) bool {
	return slices.ContainsFunc(overview.Holds, func(hold event.Hold) bool { return hold.Plan == run.Name })
}
