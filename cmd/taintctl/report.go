package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/report"
)

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report NAME",
		Short: "Print the account of a run, for a change ticket",
		Long: `Print the account of a plan's latest run: who started, steered and ended it, each node's times,
which workloads moved where, the plan with its waivers, and the outcome. The cluster keeps
those of the last ten runs.`,
		Example: `  # Attach last night's run to the ticket
  taintctl report patch-os > report.md

  # Read an earlier run, whose ID status shows
  taintctl report patch-os --run 20270306-220000-k7x2 -o json`,
		Args:              takesName(1),
		ValidArgsFunction: a.completeRuns,
	}
	run := cmd.Flags().String("run", "", "the `ID` of the run, if not the latest")
	output := choiceFlag(cmd, "output", "o", formatMarkdown, formatJSON)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := a.connect()
		if err != nil {
			return err
		}
		account, err := executor.Report(cmd.Context(), config, args[0], *run)
		if err != nil {
			return err
		}
		if output.name == formatJSON {
			return report.JSON(a.out, account)
		}
		_, err = io.WriteString(a.out, report.RunMarkdown(account))
		return err
	}
	return cmd
}
