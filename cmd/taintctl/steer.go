package main

import (
	"fmt"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/report"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.steerCommand(&cobra.Command{
		Use:   "pause NAME",
		Short: "Hold a running rollout at its next safe point",
		Long: `Hold a running rollout at its next safe point, wherever it runs. Its gates keep watching,
and a gate that fails still fails the run.`,
		Example: `  # Hold the rollout of a plan
  taintctl pause reserve-batch`,
	}, event.Pause, "will pause at its next safe point")
}

func (a *app) continueCommand() *cobra.Command {
	return a.steerCommand(&cobra.Command{
		Use:   "continue NAME",
		Short: "Let a paused rollout go on",
		Long: `Let a rollout go on after a pause, or past a pause step that waits for the operator.

A run whose process has ended is resumed with rollout instead.`,
		Example: `  # Go on past the canary's pause
  taintctl continue reserve-batch`,
	}, event.Continue, "continues")
}

func (a *app) abortCommand() *cobra.Command {
	return a.steerCommand(&cobra.Command{
		Use:   "abort NAME",
		Short: "Stop a running rollout and roll it back",
		Long: `Make a running rollout stop and roll back, wherever it runs and whatever its onFailure says.
This returns once the run has taken the command.

A run whose process has ended is undone with rollback instead.`,
		Example: `  # Stop a rollout that a pipeline is driving
  taintctl abort reserve-batch`,
	}, event.Abort, "is rolling back")
}

// steerCommand makes the verb send a command to a running rollout, and say what that run now does.
func (a *app) steerCommand(verb *cobra.Command, command executor.Command, effect string) *cobra.Command {
	verb.Args, verb.ValidArgsFunction = takesName(1), a.completeRuns
	verb.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := a.connect()
		if err != nil {
			return err
		}
		if err := executor.Steer(cmd.Context(), config, args[0], command); err != nil {
			return err
		}
		i := a.invocation("")
		purpose, next := "To watch it", i.Command("status", args[0], "--watch")
		if command == event.Pause {
			purpose, next = "To continue", i.Command("continue", args[0])
		}
		_, err = fmt.Fprintf(a.out, "%s %s %s\n\n%s:\n  %s\n", report.GlyphGood, args[0], effect, purpose, next)
		return err
	}
	return verb
}
