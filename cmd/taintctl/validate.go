package main

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate PLAN...",
		Short: "Check plan files, with no cluster",
		Long:  "Check plan files, with no cluster. Every problem of every file is given as file:line:column.",
		Example: `  # Validate all the plans in a folder
  taintctl validate plans/*.yaml`,
		Args:              takes(1, math.MaxInt, "one or more plan files (- for stdin)"),
		ValidArgsFunction: completePlans,
		RunE: func(_ *cobra.Command, paths []string) error {
			code := exitDone
			for _, path := range paths {
				p, err := a.loadPlan(path)
				if err != nil {
					a.printError(err)
					code = exitUsage
					continue
				}
				if _, err := fmt.Fprintf(a.out, "%s %s: plan %s is valid\n", report.GlyphGood, report.Clean(planName(path)), p.Name); err != nil {
					return err
				}
			}
			return code
		},
	}
}

// stdinLimit is far above the loader's own limit, so that the loader reports a plan that is too large.
const stdinLimit = 64 << 20

// loadPlan reads the plan at the path, or on stdin for "-".
func (a *app) loadPlan(path string) (p *plan.Plan, err error) {
	if path == "-" {
		data, readErr := io.ReadAll(io.LimitReader(a.in, stdinLimit))
		if readErr != nil {
			return nil, usagef("reading the plan from stdin: %w", readErr)
		}
		p, err = plan.Parse(planName(path), data)
	} else {
		p, err = plan.Load(path)
	}
	if _, faulty := errors.AsType[plan.Problems](err); err != nil && !faulty {
		return nil, &event.InputError{Err: err}
	}
	return p, err
}

// planName is what messages call the plan at the path.
func planName(path string) string {
	if path == "-" {
		return "<stdin>"
	}
	return path
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a plan, for editors",
		Long: `Print the JSON Schema of a plan. Editors that use yaml-language-server then complete and
check any plan that starts with this line:

  # yaml-language-server: $schema=plan.schema.json`,
		Example: `  # Save the schema beside the plans
  taintctl schema > plan.schema.json`,
		Args:              takesNothing(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			_, err := a.out.Write(plan.Schema())
			return err
		},
	}
}
