package main

import (
	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/plan"
)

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
