package main

import (
	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
)

func (a *app) abortCommand() *cobra.Command {
	return a.steerCommand(&cobra.Command{
		Use:   "abort NAME",
		Short: "Stop a running rollout and roll it back",
		Long: `Make a running rollout stop and roll back, wherever it runs and whatever its onFailure says.
This returns once the run has taken the command.

A run whose process has ended is undone with rollback instead.`,
		Example: `  # Stop a rollout that a pipeline is driving
  taintctl abort reserve-batch`,
	}, executor.Abort, "is rolling back")
}
