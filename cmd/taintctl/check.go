package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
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
	findings, failOn := newFindingFlags(cmd), failOnFlag(cmd, string(checks.Blocker), string(checks.Warning))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Snapshot = *snapshot
		if args[0] == "-" && (options.Snapshot == "-" || options.Manifests == "-") || options.Snapshot == "-" && options.Manifests == "-" {
			return usagef("only one of the plan, --snapshot and --manifests can come from stdin")
		}
		p, called, err := a.loadWithWaivers(args[0], findings)
		if err != nil {
			return err
		}
		found, err := a.check(cmd.Context(), p, options, output.name, called)
		if err != nil {
			return err
		}
		return failOn.verdict(found)
	}
	return cmd
}

// check prints the preview, and returns its findings. A blocker is an error.
func (a *app) check(ctx context.Context, p *plan.Plan, options executor.CheckOptions, format string, called report.Invocation) (_ []checks.Finding, err error) {
	var config executor.Config
	if options.Snapshot == "" {
		config, err = a.connect()
		if err != nil {
			return nil, err
		}
	}
	options.Namespace, options.Stdin, options.Progress = a.namespace(), a.in, a.loadingProgress()
	preview, err := executor.Check(ctx, config, p, options)
	if err != nil {
		return nil, err
	}
	preview.Findings = called.AdaptFindings(preview.Findings)
	switch format {
	case formatJSON:
		err = report.JSON(a.out, preview)
	case formatMarkdown:
		_, err = io.WriteString(a.out, called.PreviewMarkdown(*preview))
	default:
		err = report.Write(a.out, called.Preview(*preview))
	}
	if err == nil && preview.Verdict == checks.Blocked {
		err = exitBlocked
	}
	return preview.Findings, err
}
