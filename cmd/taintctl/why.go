package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/report"
)

func (a *app) whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why POD | KIND/NAME",
		Short: "Say why a pod is Pending, or sits where it does",
		Long: `Set a pod's tolerations beside the nodes' taints, group the nodes by the reason that they refuse it,
and give the smallest fix. Of a pod that has a node, say what let it in and when NoExecute would remove it.

It only reads. KIND is deployment, statefulset, daemonset, replicaset, job, cronjob or their short names.`,
		Example: `  # Why is this pod Pending?
  taintctl why trainer-0 --namespace ml

  # Where are this workload's pods, and why?
  taintctl why deployment/cache --namespace shop`,
		Args:              takes(1, 1, "one pod, or one workload such as deployment/NAME"),
		ValidArgsFunction: a.completePods,
	}
	snapshot, output := snapshotFlag(cmd), outputFlag(cmd, formatJSON)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := parseRef(args[0], a.namespace())
		if err != nil {
			return err
		}
		src, err := a.readSource(cmd.Context(), *snapshot, live.Options{Events: true}, ref.Namespace)
		if err != nil {
			return err
		}
		now := time.Now()
		result := audit.Why(src.snapshot, ref, now)
		if result == nil {
			return notFound(src.snapshot, ref)
		}
		if src.onlyNamespace != "" && !src.snapshot.Lacks(cluster.Nodes) {
			result.Findings = append(result.Findings, checks.Finding{
				Code: checks.Unchecked, Severity: checks.Warning, Nodes: []string{},
				Message: fmt.Sprintf("You may list pods only in %s, so the room and ports that other pods hold are not counted", src.onlyNamespace),
				Fix:     "go by the scheduler's event for that part.",
			})
		}
		if output.name == formatJSON {
			return report.JSON(a.out, result)
		}
		return report.Write(a.out, a.invocation("").Adapt(report.Why(result, now)))
	}
	return cmd
}
