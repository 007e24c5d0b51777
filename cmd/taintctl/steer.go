package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/report"
)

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
		if command == executor.Pause {
			purpose, next = "To continue", i.Command("continue", args[0])
		}
		_, err = fmt.Fprintf(a.out, "%s %s %s\n\n%s:\n  %s\n", report.GlyphGood, args[0], effect, purpose, next)
		return err
	}
	return verb
}
