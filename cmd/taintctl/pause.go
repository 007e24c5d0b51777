package main

import (
	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.steerCommand(&cobra.Command{
		Use:   "pause NAME",
		Short: "Hold a running rollout at its next safe point",
		Long: `Hold a running rollout at its next safe point, wherever it runs. Its gates keep watching,
and a gate that fails still fails the run.`,
		Example: `  # Hold the rollout of a plan
  taintctl pause reserve-batch`,
	}, executor.Pause, "will pause at its next safe point")
}
