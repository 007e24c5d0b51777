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
	b.WriteString("[When a run goes wrong](recovery.md) has the exit codes, and `taintctl COMMAND --help` has examples.\n\n| Command | Does |\n|---|---|\n")
	for _, verb := range verbs {
		fmt.Fprintf(&b, "| [`%s`](#taintctl-%[1]s) | %s |\n", verb.Name(), verb.Short)
	}
	shared := sharedFlags(verbs)
	for _, verb := range verbs {
		b.WriteString(commandSection(verb, shared))
	}
	own, ofKubectl := split(flagsOf(root.PersistentFlags()), func(f flagDoc) bool { return f.name == "--qps" || f.name == "--state-namespace" })
	return b.String() + "\n## Shared flags\n\n" + flagTable(shared) + "\n## Flags of every command\n\n" + flagTable(own) +
		"\nThese are kubectl's, and [choose the cluster](install.md) as they do there: " + flagNames(ofKubectl) + ".\n"
}

func commandSection(verb *cobra.Command, shared []flagDoc) string {
	section := fmt.Sprintf("\n## %s\n\n`%s`\n", verb.CommandPath(), strings.TrimSuffix(verb.UseLine(), " [flags]"))
	if verb.Long != "" {
		section += "\n" + strings.ReplaceAll(verb.Long, "\n  ", "\n    ") + "\n"
	}
	common, own := split(flagsOf(verb.LocalFlags()), func(f flagDoc) bool { return slices.Contains(shared, f) })
	if len(own) > 0 {
		section += "\n" + flagTable(own)
	}
	if len(common) > 0 {
		section += "\n[Shared flags](#shared-flags): " + flagNames(common) + ".\n"
	}
	return section
}

// flagDoc is a flag as the page shows it.
type flagDoc struct{ name, synopsis, usage, fallback string }

// sharedFlags has those that several commands take in just the same way. Of a name that has two such meanings, it has the first.
func sharedFlags(verbs []*cobra.Command) (shared []flagDoc) {
	seen := map[flagDoc]bool{}
	for _, verb := range verbs {
		for _, f := range flagsOf(verb.LocalFlags()) {
			if seen[f] && !slices.ContainsFunc(shared, func(other flagDoc) bool { return other.name == f.name }) {
				shared = append(shared, f)
			}
			seen[f] = true
		}
	}
	slices.SortFunc(shared, func(a, b flagDoc) int { return strings.Compare(a.name, b.name) })
	return shared
}

func split(flags []flagDoc, chosen func(flagDoc) bool) (in, out []flagDoc) {
	for _, f := range flags {
		if chosen(f) {
			in = append(in, f)
		} else {
			out = append(out, f)
		}
	}
	return in, out
}

func flagsOf(flags *pflag.FlagSet) (docs []flagDoc) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		doc := flagDoc{name: "--" + flag.Name, synopsis: strings.TrimSpace("--" + flag.Name + " " + value), usage: usage}
		if flag.Shorthand != "" {
			doc.synopsis = "-" + flag.Shorthand + ", " + doc.synopsis
		}
		if !slices.Contains([]string{"", "false", "[]", "0"}, flag.DefValue) {
			doc.fallback = " (default: `" + flag.DefValue + "`)"
		}
		docs = append(docs, doc)
	})
	return docs
}

func flagTable(flags []flagDoc) string {
	var b strings.Builder
	b.WriteString("| Flag | Meaning |\n|---|---|\n")
	for _, f := range flags {
		fmt.Fprintf(&b, "| `%s` | %s%s |\n", f.synopsis, f.usage, f.fallback)
	}
	return b.String()
}

func flagNames(flags []flagDoc) string {
	var names []string
	for _, f := range flags {
		names = append(names, "`"+f.name+"`")
	}
	return strings.Join(names, ", ")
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
