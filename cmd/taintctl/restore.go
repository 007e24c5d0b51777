package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/mark"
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
		d := draft{Name: draftName("restore-", nodes), Nodes: nodes, Gates: draftGates{Timeout: *timeout}, OnFailure: plan.Halt, Steps: []draftStep{{plan.StepUntaint: {}}}}
		if _, err := d.load(); err != nil {
			return err
		}
		config, err := a.connect()
		if err != nil {
			return err
		}
		held, err := a.readHolders(cmd.Context(), config, nodes)
		if err != nil {
			return err
		}
		d.Steps[0][plan.StepUntaint] = draftOptions{Plans: held.plans}
		if err := a.runDrafts(cmd, f, report.ByNothing, nil, d); err != nil || f.printPlan {
			return err
		}
		_ = report.Write(a.err, a.invocation("").Adapt(held.left))
		if f.run.dryRun {
			return nil
		}
		return closeEmptyRuns(cmd.Context(), config, held.unfinished)
	}
	return cmd
}

// holders says what keeps some nodes closed.
type holders struct {
	// plans have taken them out for maintenance, and unfinished are those among them whose run has not ended.
	plans, unfinished []string
	// left tells of what is not for a restore to lift.
	left []report.Line
}

func (a *app) readHolders(ctx context.Context, config executor.Config, chosen draftNodes) (holders, error) {
	runs, err := executor.Runs(ctx, config)
	if err != nil {
		return holders{}, err
	}
	nodes, err := a.listNodes(ctx, chosen)
	return holdersOf(nodes, runs), err
}

func holdersOf(nodes []corev1.Node, runs []executor.Status) (h holders) {
	cordoned := sets.New[string]()
	for i := range nodes {
		if nodes[i].Spec.Unschedulable {
			cordoned.Insert(nodes[i].Name)
		}
	}
	for _, run := range runs {
		var tainted []string
		var takesOut bool
		for i := range nodes {
			m, _ := mark.Read(&nodes[i], run.Name)
			if m == nil {
				continue
			}
			takesOut = takesOut || m.TakesOut() || run.Returns && slices.ContainsFunc(m.Net(), func(c mark.Change) bool { return c.After != nil })
			for _, c := range m.Net() {
				if c.Field == mark.Cordon {
					cordoned.Delete(nodes[i].Name)
				} else if c.Field == mark.Taint && c.After != nil && c.Stands(&nodes[i]) {
					tainted = append(tainted, nodes[i].Name)
				}
			}
		}
		switch {
		case takesOut:
			h.plans = append(h.plans, run.Name)
			if !run.State.Finished() {
				h.unfinished = append(h.unfinished, run.Name)
			}
		case len(tainted) > 0:
			h.note("%s keeps the lasting taint of plan %s. To remove that too: taintctl rollback %[2]s", words.Some(slices.Compact(tainted)), run.Name)
		}
	}
	if cordoned.Len() > 0 {
		h.note("%s keeps a cordon that taintctl did not set. To remove that too: %s",
			words.Some(sets.List(cordoned)), words.Shell(append([]string{"kubectl", "uncordon"}, sets.List(cordoned)...)...))
	}
	return h
}

func (h *holders) note(format, nodes, subject string) {
	h.left = append(h.left, report.Line{Head: report.GlyphWarn + " ", Text: report.Clean(fmt.Sprintf(format, nodes, subject))})
}

// closeEmptyRuns ends those of the plans' runs that have no change left on any node, and would otherwise still claim their targets.
func closeEmptyRuns(ctx context.Context, config executor.Config, plans []string) error {
	if len(plans) == 0 {
		return nil
	}
	runs, err := executor.Runs(ctx, config)
	for _, run := range runs {
		abandoned := run.State == executor.StateStopped || run.State == executor.StateInterrupted
		if !abandoned || len(run.Changed) > 0 || !slices.Contains(plans, run.Name) {
			continue
		}
		if cause := executor.Rollback(ctx, config, run.Name, executor.RollbackOptions{Confirmed: true}).Result().Cause; cause != nil {
			return fmt.Errorf("the nodes are back, but the run of %s could not be closed: %w\nClose it with: taintctl rollback %[1]s", run.Name, cause)
		}
	}
	return err
}
