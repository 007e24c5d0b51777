package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
)

func (a *app) rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback NAME",
		Short: "Undo a run, finished or not",
		Long: `Undo the latest run of a plan that changed anything, finished or not. It needs no plan file,
and reverts only values that are still as the run wrote them. Evicted pods are not moved back.

To roll back a run that another process is still driving, use abort.`,
		Example: `  # See what would be undone, and confirm
  taintctl rollback reserve-batch

  # Undo it without asking
  taintctl rollback reserve-batch --yes`,
		Args:              takesName(1),
		ValidArgsFunction: a.completeRuns,
	}
	var options executor.RollbackOptions
	cmd.Flags().BoolVarP(&options.Confirmed, "yes", "y", false, "undo without asking, even on nodes whose hook did not finish")
	cmd.Flags().StringVar(&options.Run, "run", "", "undo the run with this `ID`, and not the latest")
	_ = cmd.RegisterFlagCompletionFunc("run", a.completeRunIDs)
	noTUI := noTUIFlag(cmd)
	output := outputFlag(cmd, formatJSON)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		d := display{
			app: a, name: args[0], called: a.invocation(""),
			json: output.name == formatJSON, useTUI: !*noTUI && !options.Confirmed, confirmed: options.Confirmed,
		}
		if err := d.checkConfirmable(); err != nil {
			return err
		}
		config, err := a.connect()
		if err != nil {
			return err
		}
		return d.show(cmd.Context(), func(ctx context.Context) *executor.Run { return executor.Rollback(ctx, config, args[0], options) })
	}
	return cmd
}
