package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// The output formats.
const (
	formatText       = "text"
	formatJSON       = "json"
	formatMarkdown   = "markdown"
	formatPrometheus = "prometheus"
)

// format is the value of -o.
type format struct {
	name    string
	choices []string
}

// outputFlag gives the command an -o that takes "text", the default, or one of the others.
func outputFlag(cmd *cobra.Command, others ...string) *format {
	f := &format{name: formatText, choices: append([]string{formatText}, others...)}
	cmd.Flags().VarP(f, "output", "o", "one of: "+strings.Join(f.choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(f.choices, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *format) String() string { return f.name }

func (f *format) Type() string { return "format" }

func (f *format) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("use one of: %s", strings.Join(f.choices, ", "))
	}
	f.name = name
	return nil
}
