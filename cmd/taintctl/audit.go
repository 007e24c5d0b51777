package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/manifest"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/report"
)

// auditFlags holds the flags of audit.
type auditFlags struct {
	snapshot                          *string
	manifests, plans, selector, taint string
	ignore                            []string
	output                            *format
	failOn                            threshold
}

func (a *app) auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show who may ignore which taint, and what looks wrong",
		Long: `Show each pool of tainted nodes with the workloads that tolerate it and the share that they hold,
then what looks wrong, each with its fix. It only reads.

It covers every namespace, or that of --namespace.`,
		Example: `  # Who is on the GPU nodes?
  taintctl audit --selector pool=gpu

  # Fail a pull request whose manifests get a toleration wrong
  taintctl audit --manifests deploy/ --fail-on warning -o markdown

  # Fail a scheduled job when the nodes are not as the plans in Git say
  taintctl audit --plans plans/ --fail-on warning

  # Feed the node exporter's textfile collector
  taintctl audit -o prometheus > taintctl.tmp && mv taintctl.tmp taintctl.prom`,
		Args:              takesNothing(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	f := auditFlags{
		snapshot: snapshotFlag(cmd),
		output:   outputFlag(cmd, formatJSON, formatMarkdown, formatPrometheus),
		failOn:   failOnFlag(cmd, never, string(checks.Blocker), string(checks.Warning)),
	}
	cmd.Flags().StringVar(&f.manifests, "manifests", "", "audit only the workloads at this `PATH`, a file or folder, as if applied (- for stdin)")
	cmd.Flags().StringVar(&f.plans, "plans", "", "also compare the nodes with the plans at this `PATH`, a file or folder")
	cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "keep to the nodes that match this label `SELECTOR`")
	cmd.Flags().StringVar(&f.taint, "taint", "", "keep to the taints with this `KEY`")
	cmd.Flags().StringSliceVar(&f.ignore, "ignore", nil, "leave out the findings with these `CODES`")
	_ = cmd.RegisterFlagCompletionFunc("ignore", cobra.FixedCompletions(auditCodes(), cobra.ShellCompDirectiveNoFileComp))

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		in, err := f.input()
		if err != nil {
			return err
		}
		if f.plans != "" {
			in.Plans, err = loadPlans(f.plans)
			if err != nil {
				return err
			}
		}
		return a.audit(cmd.Context(), f, in)
	}
	return cmd
}

func auditCodes() []string {
	var names []string
	for _, code := range audit.Codes() {
		names = append(names, string(code))
	}
	return names
}

func (f auditFlags) input() (audit.Input, error) {
	in := audit.Input{TaintKey: f.taint, Declared: f.manifests != ""}
	if *f.snapshot == "-" && f.manifests == "-" {
		return in, usagef("only one of --snapshot and --manifests can come from stdin")
	}
	if f.taint != "" && len(validation.IsQualifiedName(f.taint)) > 0 {
		return in, usagef("--taint %q is not a taint key: give the key alone, such as dedicated or nvidia.com/gpu", f.taint)
	}
	for _, code := range f.ignore {
		if !slices.Contains(auditCodes(), code) {
			return in, usagef("--ignore %q is not a finding of audit: use one of: %s", code, strings.Join(auditCodes(), ", "))
		}
	}
	if f.selector != "" {
		var err error
		in.Nodes, err = labels.Parse(f.selector)
		if err != nil {
			return in, usagef("--selector %q is not a label selector such as pool=gpu: %w", f.selector, err)
		}
	}
	return in, nil
}

func (a *app) audit(ctx context.Context, f auditFlags, in audit.Input) error {
	// With manifests, --namespace only sets the namespace of those that name none.
	if !in.Declared {
		in.Namespace = a.connection.overrides.Context.Namespace
	}
	src, err := a.readSource(ctx, *f.snapshot, live.Options{Namespace: in.Namespace}, a.namespace())
	if err != nil {
		return err
	}
	in.Snapshot, in.Now = src.snapshot, src.clock.Now()
	if in.Declared {
		if err := manifest.Apply(in.Snapshot, f.manifests, a.in, a.namespace()); err != nil {
			return &event.InputError{Err: err}
		}
	} else if src.onlyNamespace != "" {
		in.Namespace = src.onlyNamespace
		fmt.Fprintf(a.err, "You may not list pods in every namespace, so this covers only %s.\n", report.Clean(src.onlyNamespace))
	}
	if err := a.keepPlansFor(src, &in); err != nil {
		return err
	}
	in.Runs = latestRuns(ctx, src)
	if f.output.name == formatMarkdown || f.output.name == formatJSON {
		in.Policies = policyActions(ctx, src)
	}
	result := audit.Run(in)
	if err := f.matched(ctx, src, in, result); err != nil {
		return err
	}
	result.Findings = slices.DeleteFunc(result.Findings, func(x checks.Finding) bool { return slices.Contains(f.ignore, string(x.Code)) })
	result.Findings = a.invocation("").AdaptFindings(result.Findings)

	switch f.output.name {
	case formatJSON:
		err = report.JSON(a.out, result)
	case formatMarkdown:
		_, err = io.WriteString(a.out, report.AuditMarkdown(result))
	case formatPrometheus:
		var runs []executor.Status
		if src.config.Client != nil {
			runs, _ = executor.Runs(ctx, src.config) // The role may allow only the rest.
		}
		err = report.AuditMetrics(a.out, result, runs, in.Now)
	default:
		err = report.Write(a.out, report.Audit(result))
	}
	if err != nil {
		return err
	}
	return f.failOn.verdict(result.Findings)
}

// matched refuses a mistyped selector or namespace, which would otherwise pass as a clean audit.
func (f auditFlags) matched(ctx context.Context, src *source, in audit.Input, result *audit.TaintReport) error {
	switch {
	case in.Nodes != nil && src.snapshot.Lacks(cluster.Nodes):
		return usagef("--selector needs the nodes, which could not be read: leave it out")
	case in.Nodes != nil && result.Nodes == 0:
		return usagef("--selector %s matches no node: \"kubectl get nodes --show-labels\" lists their labels", f.selector)
	case in.Namespace == "" || result.Workloads > 0:
	case src.config.Client == nil:
		if src.snapshot.LacksNamespace(in.Namespace) {
			return usagef("there is no namespace %s in the snapshot: check the name", in.Namespace)
		}
	default:
		if _, err := src.config.Client.CoreV1().Namespaces().Get(ctx, in.Namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return usagef("there is no namespace %s: \"kubectl get namespaces\" lists those that there are", in.Namespace)
		}
	}
	return nil
}

// latestRuns reads the records of the plans that have marks on nodes, each from where its mark says that it is.
// A record that cannot be read is left out, and the audit reports it as unchecked.
func latestRuns(ctx context.Context, src *source) map[string]audit.LatestRun {
	if src.config.Client == nil {
		return nil
	}
	homes, seen := map[string][]string{}, map[string]bool{}
	for _, node := range src.snapshot.Nodes() {
		for _, name := range mark.Plans(node) {
			if seen[name] {
				continue
			}
			if m, err := mark.Read(node, name); err == nil {
				home := cmp.Or(m.StateNamespace, src.config.StateNamespace)
				seen[name] = true
				homes[home] = append(homes[home], name)
			}
		}
	}
	latest := map[string]audit.LatestRun{}
	for home, plans := range homes {
		config := src.config
		config.StateNamespace = home
		runs, _ := executor.Runs(ctx, config)
		for _, run := range runs {
			if slices.Contains(plans, run.Name) && run.State != event.StateUnknown {
				live := slices.Contains([]executor.State{event.StateRunning, event.StatePaused, event.StateRollingBack}, run.State)
				latest[run.Name] = audit.LatestRun{ID: run.Run, Finished: run.State.Finished(), Live: live}
			}
		}
	}
	return latest
}
