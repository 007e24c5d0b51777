package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/report"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "List the runs in the cluster, or show one",
		Long: `List the latest run of every plan, or say of one who ran it, when, where it stands and why.
For one plan it also lists the last ten runs, and the nodes that each still holds.

With --watch it follows a run to its end, and exits with that run's code. Leaving early
does nothing to the run.`,
		Example: `  # List all runs
  taintctl status

  # Follow a run that a pipeline is driving
  taintctl status reserve-batch --watch

  # Read a run's state in a script
  taintctl status reserve-batch -o json | jq -r .state`,
		Args:              takesName(0),
		ValidArgsFunction: a.completeRuns,
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "follow the run until it ends")
	noTUI := noTUIFlag(cmd)
	output := outputFlag(cmd, formatJSON)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *watch && len(args) == 0 {
			return usagef("--watch needs the name of a plan; \"%s\" lists them", a.invocation("").Command("status"))
		}
		config, err := a.connect()
		if err != nil {
			return err
		}
		json := output.name == formatJSON
		if *watch {
			d := display{app: a, name: args[0], called: a.invocation(""), json: json, useTUI: !*noTUI, following: true}
			return d.show(cmd.Context(), func(ctx context.Context) *executor.Run { return executor.Follow(ctx, config, args[0]) })
		}
		runs, err := executor.Runs(cmd.Context(), config)
		if err != nil {
			return err
		}
		var clock wallclock.Server
		live.SetClock(cmd.Context(), config.Client, &clock)
		if len(args) == 0 {
			return a.printRuns(runs, json, clock.Now())
		}
		return a.printRun(runs, args[0], json, clock.Now())
	}
	return cmd
}

func (a *app) printRuns(runs []executor.Status, json bool, now time.Time) error {
	switch {
	case json:
		return report.JSON(a.out, map[string][]executor.Status{"runs": append([]executor.Status{}, runs...)})
	case len(runs) == 0:
		fmt.Fprintf(a.err, "No runs are recorded in namespace %s.\n", a.connection.stateNamespace)
		return nil
	default:
		return report.Write(a.out, a.invocation("").Adapt(report.Runs(runs, now)))
	}
}

func (a *app) printRun(runs []executor.Status, name string, json bool, now time.Time) error {
	i := slices.IndexFunc(runs, func(s executor.Status) bool { return s.Name == name })
	switch {
	case i < 0:
		return usagef("no run of %s is recorded in namespace %s; \"%s\" lists those that are",
			name, a.connection.stateNamespace, a.invocation("").Command("status"))
	case json:
		return report.JSON(a.out, runs[i])
	default:
		return report.Write(a.out, report.Status(runs[i], a.invocation(""), now))
	}
}
