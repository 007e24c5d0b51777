package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/policy"
	"github.com/taintctl/taintctl/report"
)

func (a *app) policyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy PLAN",
		Short: "Print an admission policy that keeps a plan's pool for its workloads",
		Long: `Print a ValidatingAdmissionPolicy and its binding, under which only the plan's intended workloads
and its exceptions may tolerate its taint, or name one of its nodes. It applies nothing.

With --action deny, the workloads that would be refused today are listed on stderr.
With --check, it exits 3 if there are any, or if you may not read some kind of workload.`,
		Example: `  # See who would be refused
  taintctl policy plan.yaml --check

  # Warn them first, and refuse them later
  taintctl policy plan.yaml | kubectl apply --server-side -f -
  taintctl policy plan.yaml --action deny | kubectl apply --server-side -f -`,
		Args:              takesPlan(),
		ValidArgsFunction: completePlan,
	}
	actions := map[string]admissionv1.ValidationAction{"warn": admissionv1.Warn, "audit": admissionv1.Audit, "deny": admissionv1.Deny}
	action := choiceFlag(cmd, "action", "", "warn", "audit", "deny")
	check := cmd.Flags().Bool("check", false, "list who would be refused today, and print no policy")
	snapshot := snapshotFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, src, err := a.planAndCluster(cmd.Context(), args[0], *snapshot)
		if err != nil {
			return err
		}
		// A pool may be scaled to zero, and its taint is then still worth guarding.
		targets, findings := precheck.Targets(p, src.snapshot)
		guard, err := policy.New(p, src.snapshot, targets)
		if err != nil {
			return usagef("%w", err)
		}
		if err := report.Write(a.err, report.TargetWarnings(findings)); err != nil {
			return err
		}
		refused := guard.Refused(src.snapshot)
		unread := unreadWorkloads(src.snapshot)
		refusals := report.Refusals(refused, unread)
		if *check {
			err := report.Write(a.out, refusals)
			// A saved cluster also lacks the kinds of which there were none, which is no reason to fail.
			forbidden := slices.ContainsFunc(workloadResources(), src.snapshot.Forbids)
			if err == nil && (len(refused) > 0 || forbidden) {
				return exitBlocked
			}
			return err
		}
		objects, binding, err := guard.Objects(actions[action.name])
		if err != nil {
			return usagef("%w", err)
		}
		if actions[action.name] == admissionv1.Deny {
			_ = report.Write(a.err, refusals)
		}
		return printObjects(a.out, objects, binding)
	}
	return cmd
}

func workloadResources() []cluster.Resource {
	return []cluster.Resource{cluster.Pods, cluster.Deployments, cluster.StatefulSets, cluster.DaemonSets, cluster.Jobs, cluster.CronJobs}
}

// unreadWorkloads names the kinds of workload that the snapshot lacks.
func unreadWorkloads(s *cluster.Snapshot) (unread []string) {
	for _, r := range workloadResources() {
		if s.Lacks(r) {
			unread = append(unread, string(r))
		}
	}
	return unread
}

func printObjects(out io.Writer, objects ...runtime.Object) error {
	for _, object := range objects {
		document, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "---\n%s", document); err != nil {
			return err
		}
	}
	return nil
}

// policyActions says, by taint, which of the policies that taintctl prints guards it. It is nil if they cannot be read.
func policyActions(ctx context.Context, src *source) map[string]string {
	if src.config.Client == nil {
		return nil
	}
	api := src.config.Client.AdmissionregistrationV1()
	policies, err := api.ValidatingAdmissionPolicies().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	bindings, err := api.ValidatingAdmissionPolicyBindings().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	return policy.Actions(policies.Items, bindings.Items)
}
