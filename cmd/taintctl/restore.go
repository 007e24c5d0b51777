package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/verbs"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore NODE... | --selector SELECTOR",
		Short: "Give back nodes that a drain or a maintenance run took out",
		Long: `Remove the cordon and the taints by which drain, or any maintenance run, took these nodes out.
Each must first be Ready, with a live kubelet and the static and DaemonSet pods that it had.

A taint that is meant to last stays, and so does a cordon that taintctl did not set.`,
		Example: `  # Give a node back after its repair
  taintctl restore node-7`,
		ValidArgsFunction: a.completeNodes,
	}
	f := newDraftFlags(cmd, "0s")
	timeout := cmd.Flags().String("timeout", "5m", "how long the nodes may take to be well, as a `DURATION`")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		nodes, err := f.nodes(cmd, args)
		if err != nil {
			return err
		}
		request, err := f.request(nodes)
		if err != nil {
			return err
		}
		wait, err := plan.ParseDuration(*timeout)
		if err != nil {
			return usagef("--timeout: %w", err)
		}
		if wait == 0 {
			return usagef("--timeout must be longer than zero: give a duration such as 5m")
		}
		return a.restore(cmd, f, request, wait)
	}
	return cmd
}

func (a *app) restore(cmd *cobra.Command, f *draftFlags, request verbs.Request, timeout time.Duration) error {
	// Bad flags are refused before the cluster is asked.
	if _, err := verbs.Restore(request, verbs.Restoration{}, timeout); err != nil {
		return usagef("%w", err)
	}
	config, err := a.connect()
	if err != nil {
		return err
	}
	statuses, err := executor.Runs(cmd.Context(), config)
	if err != nil {
		return err
	}
	nodes, err := a.listNodes(cmd.Context(), request.Nodes)
	if err != nil {
		return err
	}
	restoration := verbs.RestorationOf(nodes, runsOf(statuses))
	var names []string
	for i := range nodes {
		names = append(names, nodes[i].Name)
	}
	// The check reports a missing right.
	released, err := live.ReleasedOn(cmd.Context(), config.Client, names)
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	restoration.Settle(released)
	p, err := verbs.Restore(request, restoration, timeout)
	if err != nil {
		return usagef("%w", err)
	}
	if err := a.runDrafts(cmd, f, report.ByNothing, p); err != nil || f.printPlan {
		return err
	}
	_ = report.Write(a.err, a.invocation("").Adapt(leftInPlace(restoration)))
	if f.run.dryRun {
		return nil
	}
	return closeEmptyRuns(cmd.Context(), config, unfinished(statuses, restoration.Plans))
}

func runsOf(statuses []executor.Status) []verbs.Run {
	var runs []verbs.Run
	for _, s := range statuses {
		driven := s.State == event.StateRunning || s.State == event.StatePaused
		runs = append(runs, verbs.Run{Plan: s.Name, EndsInUntaint: s.Returns, Live: driven})
	}
	return runs
}

// unfinished picks those of the plans whose run has not ended.
func unfinished(statuses []executor.Status, plans []string) []string {
	var names []string
	for _, s := range statuses {
		if slices.Contains(plans, s.Name) && !s.State.Finished() {
			names = append(names, s.Name)
		}
	}
	return names
}

// leftInPlace tells of what is not for a restore to lift.
func leftInPlace(r verbs.Restoration) []report.Line {
	var lines []report.Line
	warn := func(format, nodes, subject string) {
		lines = append(lines, report.Line{Head: report.GlyphWarn + " ", Text: report.Clean(fmt.Sprintf(format, nodes, subject))})
	}
	for _, taint := range r.LastingTaints {
		warn("%s keeps the lasting taint of plan %s. To remove that too: taintctl rollback %[2]s", words.Some(taint.Nodes), taint.Plan)
	}
	if len(r.OtherCordons) > 0 {
		uncordon := words.Shell(append([]string{"kubectl", "uncordon"}, r.OtherCordons...)...)
		warn("%s keeps a cordon that taintctl did not set. To remove that too: %s", words.Some(r.OtherCordons), uncordon)
	}
	return lines
}

// closeEmptyRuns ends those of the plans' runs that have no change left on any node, and would otherwise still claim their targets.
func closeEmptyRuns(ctx context.Context, config executor.Config, plans []string) error {
	if len(plans) == 0 {
		return nil
	}
	runs, err := executor.Runs(ctx, config)
	for _, run := range runs {
		abandoned := run.State == event.StateStopped || run.State == event.StateInterrupted
		if !abandoned || len(run.Changed) > 0 || !slices.Contains(plans, run.Name) {
			continue
		}
		if cause := executor.Rollback(ctx, config, run.Name, executor.RollbackOptions{Confirmed: true}).Result().Cause; cause != nil {
			return fmt.Errorf("the nodes are back, but the run of %s could not be closed: %w\nClose it with: taintctl rollback %[1]s", run.Name, cause)
		}
	}
	return err
}
