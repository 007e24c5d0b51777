package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/catalog"
	"github.com/taintctl/taintctl/internal/verbs"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

// findingFlags say which findings are waived, and how many are shown.
type findingFlags struct {
	allow                  []string
	acceptPending, verbose bool
}

func newFindingFlags(cmd *cobra.Command) *findingFlags {
	f := &findingFlags{}
	cmd.Flags().StringArrayVar(&f.allow, "allow", nil, "waive a finding, as `CODE[=NAMESPACE/NAME]`, with :VOLUME,... after it for local-data; may be repeated")
	cmd.Flags().BoolVar(&f.acceptPending, "accept-pending", false, "with --allow stranded: those pods may stay Pending")
	cmd.Flags().BoolVar(&f.verbose, "verbose", false, "show every warning in full")
	var codes []string
	for _, finding := range catalog.Findings() {
		if finding.Instead == "" {
			codes = append(codes, finding.Code)
		}
	}
	_ = cmd.RegisterFlagCompletionFunc("allow", cobra.FixedCompletions(codes, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *findingFlags) waivers() ([]plan.Waiver, error) {
	var waivers []plan.Waiver
	for _, text := range f.allow {
		code, workload, named := strings.Cut(text, "=")
		w := plan.Waiver{Finding: code, AcceptPending: f.acceptPending && code == string(checks.Stranded)}
		// A colon in a workload's own name has a backslash before it.
		if at := strings.LastIndexByte(workload, ':'); code == string(checks.LocalData) && at > 0 && workload[at-1] != '\\' {
			workload, w.Volumes = workload[:at], strings.Split(workload[at+1:], ",")
		}
		if named {
			w.Workloads = []string{workload}
		}
		if code == "" || slices.Contains(w.Workloads, "") || slices.Contains(w.Volumes, "") {
			return nil, usagef("--allow %q has an empty part: write CODE, CODE=NAMESPACE/NAME or local-data=NAMESPACE/NAME:VOLUME", text)
		}
		waivers = append(waivers, w)
	}
	if f.acceptPending && !slices.ContainsFunc(waivers, func(w plan.Waiver) bool { return w.AcceptPending }) {
		return nil, usagef("--accept-pending goes with --allow stranded: add that, or leave it out")
	}
	return waivers, nil
}

// loadWithWaivers loads a plan, and adds the waivers of the flags to its own.
func (a *app) loadWithWaivers(path string, f *findingFlags) (*plan.Plan, report.Invocation, error) {
	called := a.invocation(path)
	called.Verbose = f.verbose
	p, err := a.loadPlan(path)
	if err != nil {
		return nil, called, err
	}
	waivers, err := f.waivers()
	if err != nil || len(waivers) == 0 {
		return p, called, err
	}
	p, err = verbs.Waive(p, waivers)
	if err != nil {
		return nil, called, usagef("%w", err)
	}
	called.Again = []string{"rollout", path}
	for _, text := range f.allow {
		called.Again = append(called.Again, "--allow", text)
	}
	if f.acceptPending {
		called.Again = append(called.Again, "--accept-pending")
	}
	return p, called, nil
}

const never = "never"

// threshold is the value of --fail-on.
type threshold struct{ *format }

// failOnFlag gives the command a --fail-on that takes these values, the first by default.
func failOnFlag(cmd *cobra.Command, choices ...string) threshold {
	f := &format{name: choices[0], choices: choices}
	cmd.Flags().Var(f, "fail-on", "exit 3 at a finding of this `SEVERITY` or worse: "+strings.Join(choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	return threshold{f}
}

func (t threshold) verdict(findings []checks.Finding) error {
	if slices.ContainsFunc(findings, func(f checks.Finding) bool {
		return t.name == string(f.Severity) || t.name == string(checks.Warning) && f.Severity == checks.Blocker
	}) {
		return exitBlocked
	}
	return nil
}
