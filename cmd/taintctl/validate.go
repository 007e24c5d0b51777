package main

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/internal/report"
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
