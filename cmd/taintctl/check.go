package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/report"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check PLAN",
		Short: "Say what a plan would do, and write nothing",
		Long: `Say which pods a plan would move, whether they fit elsewhere, and what would block it.
It writes nothing, works with a read-only role, and exits 3 if the plan is blocked.`,
		Example: `  # Check a plan against the current cluster
  taintctl check plan.yaml

  # Write a comment for a pull request, as if its manifests were applied
  taintctl check plan.yaml --manifests deploy/ -o markdown

  # Check against a saved cluster, with no connection
  taintctl check plan.yaml --snapshot cluster.yaml`,
		Args:              takesPlan(),
		ValidArgsFunction: completePlan,
	}
	var options executor.CheckOptions
	snapshot := snapshotFlag(cmd)
	cmd.Flags().StringVar(&options.Manifests, "manifests", "", "treat the manifests at this `PATH`, a file or folder, as applied (- for stdin)")
	output := outputFlag(cmd, formatJSON, formatMarkdown)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Snapshot = *snapshot
		if args[0] == "-" && (options.Snapshot == "-" || options.Manifests == "-") || options.Snapshot == "-" && options.Manifests == "-" {
			return usagef("only one of the plan, --snapshot and --manifests can come from stdin")
		}
		return a.check(cmd.Context(), args[0], options, output.name)
	}
	return cmd
}

func (a *app) check(ctx context.Context, path string, options executor.CheckOptions, format string) error {
	p, err := a.loadPlan(path)
	if err != nil {
		return err
	}
	var config executor.Config
	if options.Snapshot == "" {
		if config, err = a.connect(); err != nil {
			return err
		}
	}
	options.Namespace, options.Stdin, options.Progress = a.namespace(), a.in, a.loadingProgress()
	preview, err := executor.Check(ctx, config, p, options)
	if err != nil {
		return err
	}
	switch format {
	case formatJSON:
		err = report.JSON(a.out, preview)
	case formatMarkdown:
		_, err = io.WriteString(a.out, report.PreviewMarkdown(*preview))
	default:
		err = report.Write(a.out, a.invocation(path).Adapt(report.Preview(*preview)))
	}
	if err == nil && preview.Verdict == checks.Blocked {
		return exitBlocked
	}
	return err
}
