package main

import (
	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
)

func (a *app) continueCommand() *cobra.Command {
	return a.steerCommand(&cobra.Command{
		Use:   "continue NAME",
		Short: "Let a paused rollout go on",
		Long: `Let a rollout go on after a pause, or past a pause step that waits for the operator.

A run whose process has ended is resumed with rollout instead.`,
		Example: `  # Go on past the canary's pause
  taintctl continue reserve-batch`,
	}, executor.Continue, "continues")
}
