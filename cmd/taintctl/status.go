package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/report"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME | NODE]",
		Short: "List the nodes that are out and the runs, or show one",
		Long: `List the nodes that are out of service, with since when, who, why and how to give each back, and
then the latest run of every plan.

Of one plan it says who ran it, when, where it stands and why, and lists the last ten runs. Of one
node it says what keeps pods off it. If a plan has the node's name, write node/NAME.

With --watch it follows a run to its end, and exits with that run's code. Leaving early
does nothing to the run.`,
		Example: `  # List the nodes that are out, and all runs
  taintctl status

  # Say who took a node out, and why
  taintctl status node-7

  # Follow a run that a pipeline is driving
  taintctl status reserve-batch --watch

  # Read a run's state in a script
  taintctl status reserve-batch -o json | jq -r .state`,
		Args:              takesPlanOrNode,
		ValidArgsFunction: a.completeRuns,
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "follow the run until it ends")
	noTUI := noTUIFlag(cmd)
	output := outputFlag(cmd, formatJSON)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *watch && len(args) == 0 {
			return usagef("--watch needs the name of a plan; \"%s\" lists them", a.invocation("").Command("status"))
		}
		if *watch {
			if err := takesName(1)(cmd, args); err != nil {
				return usagef("%w", err)
			}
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
		overview, err := executor.Survey(cmd.Context(), config)
		if err != nil {
			return err
		}
		var clock wallclock.Server
		live.SetClock(cmd.Context(), config.Client, &clock)
		if len(args) == 0 {
			return a.printOverview(overview, json, clock.Now())
		}
		return a.printOne(overview, args[0], json, clock.Now())
	}
	return cmd
}

func (a *app) printOverview(overview event.Overview, json bool, now time.Time) error {
	if json {
		return report.JSON(a.out, overview)
	}
	called := a.invocation("")
	lines := report.NodesOut(overview.Holds, called, now)
	if len(overview.Runs) == 0 {
		defer fmt.Fprintf(a.err, "No runs are recorded in namespace %s.\n", a.connection.stateNamespace)
		return report.Write(a.out, lines)
	}
	return report.Write(a.out, append(lines, called.Adapt(report.Runs(overview.Runs, now))...))
}

// printOne takes the name of a plan, or else of a node.
func (a *app) printOne(overview event.Overview, name string, json bool, now time.Time) error {
	if i := slices.IndexFunc(overview.Runs, func(s executor.Status) bool { return s.Name == name }); i >= 0 {
		if json {
			return report.JSON(a.out, overview.Runs[i])
		}
		return report.Write(a.out, report.Status(overview.Runs[i], a.invocation(""), now))
	}
	node := nodeName(name)
	if !slices.Contains(overview.Nodes, node) {
		return usagef("there is no run of %q in namespace %s, and no node has that name; \"%s\" lists the runs",
			name, a.connection.stateNamespace, a.invocation("").Command("status"))
	}
	holds := slices.DeleteFunc(overview.Holds, func(hold event.Hold) bool { return hold.Node != node })
	if json {
		return report.JSON(a.out, nodeStatus{Node: node, Holds: holds})
	}
	return report.Write(a.out, report.NodeStatus(node, holds, a.invocation(""), now))
}

type nodeStatus struct {
	Node  string       `json:"node"`
	Holds []event.Hold `json:"holds"`
}
