package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

// draft is a plan that a command builds from its flags. It goes through the loader as a file does.
type draft struct {
	Name        string         `yaml:"name"`
	Description string         `yaml:"description,omitempty"`
	Taints      []string       `yaml:"taint,omitempty,flow"`
	Replaces    []string       `yaml:"replaces,omitempty,flow"`
	Nodes       draftNodes     `yaml:"nodes"`
	Gates       draftGates     `yaml:"gates,omitempty"`
	Allow       []draftWaiver  `yaml:"allow,omitempty"`
	OnFailure   plan.OnFailure `yaml:"onFailure,omitempty"`
	Steps       []draftStep    `yaml:"steps"`
}

type draftNodes struct {
	Selector string   `yaml:"selector,omitempty"`
	Names    []string `yaml:"names,omitempty,flow"`
	All      bool     `yaml:"all,omitempty"`
}

type draftGates struct {
	Soak    string `yaml:"soak,omitempty"`
	Timeout string `yaml:"timeout,omitempty"`
}

type draftWaiver struct {
	Finding       string   `yaml:"finding"`
	Workloads     []string `yaml:"workloads,omitempty,flow"`
	Volumes       []string `yaml:"volumes,omitempty,flow"`
	AcceptPending bool     `yaml:"acceptPending,omitempty"`
}

type draftStep map[plan.StepKind]draftOptions

type draftOptions struct {
	Effect       string   `yaml:"effect,omitempty"`
	Evict        string   `yaml:"evict,omitempty"`
	PodSelector  string   `yaml:"podSelector,omitempty"`
	Remove       []string `yaml:"remove,omitempty,flow"`
	Plans        []string `yaml:"plans,omitempty,flow"`
	To           string   `yaml:"to,omitempty"`
	Nodes        int      `yaml:"nodes,omitempty"`
	Batch        string   `yaml:"batch,omitempty"`
	Timeout      string   `yaml:"timeout,omitempty"`
	GracePeriod  string   `yaml:"gracePeriod,omitempty"`
	WaitForJobs  string   `yaml:"waitForJobs,omitempty"`
	Surge        bool     `yaml:"surge,omitempty"`
	Steer        bool     `yaml:"steer,omitempty"`
	ScaleUp      bool     `yaml:"scaleUp,omitempty"`
	OutOfService bool     `yaml:"outOfService,omitempty"`
}

func (d draft) text() []byte {
	text := bytes.NewBufferString("apiVersion: taintctl/v1\nkind: Plan\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	_ = encoder.Encode(d) // Text, numbers and lists always encode.
	return text.Bytes()
}

func (d draft) load() (*plan.Plan, error) { return parseFromFlags(d.text()) }

// parseFromFlags has the loader validate the values of flags. Its line numbers are dropped, since the user never sees this text.
func parseFromFlags(text []byte) (*plan.Plan, error) {
	p, err := plan.Parse("flags", text)
	if problems, ok := errors.AsType[plan.Problems](err); ok {
		var messages []string
		for _, problem := range problems {
			messages = append(messages, problem.Message)
		}
		return nil, usagef("these flags make no valid plan:\n  %s", strings.Join(slices.Compact(messages), "\n  "))
	}
	return p, err
}

// draftName is the same for the same command on the same nodes, so that giving it again resumes its run.
func draftName(prefix string, nodes draftNodes, taints ...string) string {
	sum := sha256.Sum256(fmt.Append(nil, nodes, slices.Sorted(slices.Values(taints))))
	return fmt.Sprintf("%s%x", prefix, sum[:4])
}

// draftFlags are those of every command that builds its plan.
type draftFlags struct {
	run                          *runFlags
	selector, name, reason, soak string
	printPlan                    bool
}

func newDraftFlags(cmd *cobra.Command, soak string) *draftFlags {
	f := &draftFlags{run: newRunFlags(cmd)}
	f.run.options.Amend = true
	flags := cmd.Flags()
	flags.StringVarP(&f.selector, "selector", "l", "", "choose the nodes by this label `SELECTOR`")
	flags.StringVar(&f.name, "name", "", "the plan's `NAME` (default: the command and a hash of its arguments)")
	flags.StringVar(&f.reason, "reason", "", "why, as `TEXT` that is kept on the nodes")
	flags.StringVar(&f.soak, "soak", soak, "how long the gates must stay clean after each wave, as a `DURATION`")
	flags.BoolVar(&f.printPlan, "print-plan", false, "print the plan, and do not run it")
	flags.VarPF((*dryRun)(&f.run.dryRun), "dry-run", "", "show the preview and write nothing; client and server mean the same").NoOptDefVal = "client"
	return f
}

// dryRun takes the values of kubectl's --dry-run.
type dryRun bool

func (d *dryRun) Type() string { return "mode" }

func (d *dryRun) String() string {
	if *d {
		return "client"
	}
	return "none"
}

func (d *dryRun) Set(mode string) error {
	on, err := strconv.ParseBool(mode)
	if err != nil && !slices.Contains([]string{"none", "client", "server"}, mode) {
		return errors.New("use none, client or server")
	}
	*d = dryRun(on || err != nil && mode != "none")
	return nil
}

// nodes reads NAME and node/NAME as kubectl does, or takes the selector.
func (f *draftFlags) nodes(cmd *cobra.Command, args []string) (draftNodes, error) {
	nodes := draftNodes{Selector: f.selector}
	switch {
	case len(args) > 0 && f.selector != "":
		return nodes, usagef("%s takes the names of nodes or --selector, not both", cmd.Name())
	case len(args) == 0 && f.selector == "":
		return nodes, usagef("%s needs the name of a node, or --selector", cmd.Name())
	}
	for _, arg := range args {
		if kind, name, typed := strings.Cut(arg, "/"); typed && isNodeKind(kind) {
			arg = name
		} else if typed {
			return nodes, usagef("%q is not a node: give NAME or node/NAME", arg)
		}
		nodes.Names = append(nodes.Names, arg)
	}
	nodes.Names = slices.Compact(slices.Sorted(slices.Values(nodes.Names)))
	return nodes, nil
}

func isNodeKind(word string) bool {
	return slices.Contains([]string{"node", "nodes", "no"}, strings.TrimSuffix(strings.ToLower(word), ".v1."))
}

// runDrafts completes the plans from the flags, and prints them or runs one after another. Verify, unless nil, may refuse to run them.
func (a *app) runDrafts(cmd *cobra.Command, f *draftFlags, undo report.Undo, verify func([]*plan.Plan) error, drafts ...draft) error {
	waivers, err := f.run.findings.waivers()
	if err != nil {
		return err
	}
	var texts [][]byte
	var plans []*plan.Plan
	for i, d := range drafts {
		d.Name = cmp.Or(f.name, d.Name)
		if f.name != "" && i > 0 {
			d.Name += "-" + strconv.Itoa(i+1)
		}
		d.Description, d.Gates.Soak, d.Allow = f.reason, f.soak, append(d.Allow, waivers...)
		p, err := d.load()
		if err != nil {
			return err
		}
		texts, plans = append(texts, d.text()), append(plans, p)
	}
	if f.printPlan {
		_, err := a.out.Write(bytes.Join(texts, []byte("---\n")))
		return err
	}
	called := a.invocation("")
	called.Verbose, called.Again, called.Undo = f.run.findings.verbose, givenAgain(cmd), undo
	if verify != nil {
		if err := verify(plans); err != nil {
			return err
		}
	}
	return a.rolloutAll(cmd.Context(), plans, f.run, called)
}

// givenAgain returns the command as it was given, less the flags that only say how it is confirmed and shown.
func givenAgain(cmd *cobra.Command) []string {
	args := append([]string{cmd.Name()}, cmd.Flags().Args()...)
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || slices.Contains([]string{"yes", "dry-run", "output", "no-tui", "verbose"}, flag.Name) {
			return
		}
		for _, value := range valuesOf(flag) {
			args = append(args, "--"+flag.Name)
			if value != flag.NoOptDefVal {
				args[len(args)-1] += "=" + value
			}
		}
	})
	return args
}

func valuesOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}
