package main

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/taintctl/taintctl/internal/verbs"
	"github.com/taintctl/taintctl/internal/words"
)

// takes accepts from least to most arguments. What names them in the complaint, as in "a plan file".
func takes(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("%s needs %s", cmd.Name(), what)
		case len(args) > most:
			return fmt.Errorf("%s takes %s, but got: %s", cmd.Name(), what, words.Shell(args...))
		default:
			return nil
		}
	}
}

func takesNothing() cobra.PositionalArgs { return takes(0, 0, "no arguments") }

func takesPlan() cobra.PositionalArgs { return takes(1, 1, "one plan file (- for stdin)") }

// takesName accepts the name of a plan, which is easily confused with its file.
func takesName(least int) cobra.PositionalArgs {
	return cobra.MatchAll(takes(least, 1, "the name of one plan"), func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && len(validation.IsDNS1123Label(args[0])) > 0 {
			return fmt.Errorf("%q is not the name of a plan: give the name field inside the file, as \"%s status\" lists it",
				args[0], cmd.Root().CommandPath())
		}
		return nil
	})
}

// takesPlanOrNode is takesName for a command that also takes a node, whose name may have dots. That of a plan's file is still refused.
func takesPlanOrNode(cmd *cobra.Command, args []string) error {
	if len(args) == 1 && len(validation.IsDNS1123Subdomain(nodeName(args[0]))) == 0 && !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(args[0])) {
		return nil
	}
	return takesName(0)(cmd, args)
}

// nodeName takes the kind off node/NAME.
func nodeName(arg string) string {
	if kind, name, typed := strings.Cut(arg, "/"); typed && verbs.IsNodeKind(kind) {
		return name
	}
	return arg
}

// refuseEmptyFlags catches a variable that was not set. Taken as absent, its flag would choose
// another cluster, identity or run in silence.
func refuseEmptyFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if err == nil && flag.Value.String() == "" {
			err = fmt.Errorf("--%s is empty: give it a value, or leave it out", flag.Name)
		}
	})
	return err
}

// oneOf accepts only arguments from the list.
func oneOf(choices []string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		for _, arg := range args {
			if !slices.Contains(choices, arg) {
				return fmt.Errorf("%s does not know %q: use one of: %s", cmd.Name(), arg, strings.Join(choices, ", "))
			}
		}
		return nil
	}
}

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
	// kind is what the help calls its value.
	kind string
}

// outputFlag gives the command an -o that takes "text", the default, or one of the others.
func outputFlag(cmd *cobra.Command, others ...string) *format {
	return choiceFlag(cmd, "output", "o", append([]string{formatText}, others...)...)
}

// choiceFlag gives the command a flag that takes one of the choices, by default the first.
func choiceFlag(cmd *cobra.Command, name, shorthand string, choices ...string) *format {
	f := &format{name: choices[0], choices: choices, kind: name}
	if name == "output" {
		f.kind = "format"
	}
	cmd.Flags().VarP(f, name, shorthand, "one of: "+strings.Join(choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *format) String() string { return f.name }

func (f *format) Type() string { return f.kind }

func (f *format) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("use one of: %s", strings.Join(f.choices, ", "))
	}
	f.name = name
	return nil
}
