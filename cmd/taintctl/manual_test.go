package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newRoot(program string) (*app, *cobra.Command) {
	a := &app{out: io.Discard, err: newSpool(io.Discard), program: program}
	a.warnings.out = a.err
	return a, a.rootCommand()
}

func TestCommandsPageIsCurrent(t *testing.T) {
	const path = "../../docs/commands.md"
	_, root := newRoot("taintctl")
	page := commandsPage(root)
	if *rewriteGolden {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(saved), page); diff != "" {
		t.Errorf("%s is stale; run: go test ./cmd/taintctl -run CommandsPage -update\n%s", path, diff)
	}
}

func commandsPage(root *cobra.Command) string {
	var verbs []*cobra.Command
	for _, group := range root.Groups() {
		verbs = append(verbs, slices.DeleteFunc(slices.Clone(root.Commands()), func(c *cobra.Command) bool { return c.GroupID != group.ID })...)
	}
	var b strings.Builder
	b.WriteString("<!-- Generated from the help texts by: go test ./cmd/taintctl -run CommandsPage -update -->\n\n# Commands\n\n")
	b.WriteString("`PLAN` is a file, or `-` for stdin, and `NAME` is the `name` in a plan. Results go to stdout and progress to stderr.\n")
	b.WriteString("[ci.md](ci.md) has the exit codes and the JSON fields.\n\n| Command | Does |\n|---|---|\n")
	for _, verb := range verbs {
		fmt.Fprintf(&b, "| [`%s`](#taintctl-%[1]s) | %s |\n", verb.Name(), verb.Short)
	}
	for _, verb := range verbs {
		description := verb.Long
		if description == "" {
			description = verb.Short + "."
		}
		fmt.Fprintf(&b, "\n## %s\n\n`%s`\n\n%s\n\n```sh\n%s\n```\n", verb.CommandPath(), verb.UseLine(),
			strings.ReplaceAll(description, "\n  ", "\n    "), strings.ReplaceAll("\n"+verb.Example, "\n  ", "\n")[1:])
		if verb.HasAvailableLocalFlags() {
			b.WriteString("\n" + flagTable(verb.LocalFlags()))
		}
	}
	return b.String() + "\n## Flags of every command\n\n" + flagTable(root.PersistentFlags())
}

func flagTable(flags *pflag.FlagSet) string {
	var b strings.Builder
	b.WriteString("| Flag | Meaning | Default |\n|---|---|---|\n")
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		name, fallback := strings.TrimSpace("--"+flag.Name+" "+value), ""
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "[]", "0"}, flag.DefValue) {
			fallback = "`" + flag.DefValue + "`"
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s |\n", name, usage, fallback)
	})
	return b.String()
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	const program = "kubectl taintctl"
	_, root := newRoot(program)
	for _, cmd := range append(root.Commands(), root) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()+" ") && !strings.HasSuffix(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			_, example, ok := strings.Cut(line, program+" ")
			if !ok {
				continue
			}
			if end := strings.IndexAny(example, "|>)"); end >= 0 {
				example = example[:end]
			}
			if err := parse(strings.Fields(example)); err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
	}
}

func parse(args []string) error {
	_, root := newRoot("taintctl")
	verb, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	if err := verb.ParseFlags(rest); err != nil {
		return err
	}
	return verb.ValidateArgs(verb.Flags().Args())
}
