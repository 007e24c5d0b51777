package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
)

func (a *app) rolloutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout PLAN",
		Short: "Preview a plan, confirm it, and run it",
		Long: `Preview a plan, ask for confirmation, and run it wave by wave. If the plan has an unfinished
run, this resumes it.

A failure or a signal rolls the run back, unless the plan says onFailure: halt. A second
signal leaves at once, and the run can then be resumed or rolled back from anywhere.`,
		Example: `  # Run a plan, with the full-screen view on a terminal
  taintctl rollout plan.yaml

  # Run it in a pipeline, with one JSON object a line
  taintctl rollout plan.yaml --yes -o json

  # Wait for the plan's maintenance window, then start
  taintctl rollout plan.yaml --yes --wait

  # Resume after a hook failed, running that hook again
  taintctl rollout plan.yaml --retry-hooks`,
		Args:              takesPlan(),
		ValidArgsFunction: completePlan,
	}
	var options executor.RolloutOptions
	cmd.Flags().BoolVarP(&options.Confirmed, "yes", "y", false, "start without asking; this waives no finding and passes no pause")
	cmd.Flags().BoolVar(&options.Wait, "wait", false, "wait for the plan's window to open")
	cmd.Flags().BoolVar(&options.RetryHooks, "retry-hooks", false, "run again the hooks that have no recorded success")
	dryRun := cmd.Flags().Bool("dry-run", false, "show the preview and write nothing, as check does")
	noTUI := noTUIFlag(cmd)
	output := outputFlag(cmd, formatJSON)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dryRun {
			return a.check(cmd.Context(), args[0], executor.CheckOptions{}, output.name)
		}
		p, err := a.loadPlan(args[0])
		if err != nil {
			return err
		}
		d := display{
			app: a, name: p.Name, path: args[0],
			json: output.name == formatJSON, useTUI: !*noTUI && !options.Confirmed, confirmed: options.Confirmed,
		}
		if err := d.checkConfirmable(); err != nil {
			return err
		}
		config, err := a.connect()
		if err != nil {
			return err
		}
		return d.show(cmd.Context(), func(ctx context.Context) *executor.Run { return executor.Rollout(ctx, config, p, options) })
	}
	return cmd
}
