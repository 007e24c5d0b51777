package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/report"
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
		now := src.clock.Now()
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
		result = a.invocation("").AdaptWhy(result)
		if output.name == formatJSON {
			return report.JSON(a.out, result)
		}
		return report.Write(a.out, report.Why(result, now))
	}
	return cmd
}

// parseRef reads NAME or KIND/NAME, with the kind spelled in any way that kubectl takes or prints.
func parseRef(arg, namespace string) (cluster.Ref, error) {
	word, name, typed := strings.Cut(arg, "/")
	if !typed {
		word, name = "pod", arg
	}
	if name == "" || strings.Contains(name, "/") {
		return cluster.Ref{}, usagef("%q is not a pod or KIND/NAME; a namespace goes in --namespace", arg)
	}
	resource, _, _ := strings.Cut(strings.ToLower(word), ".")
	for kind, short := range map[string]string{
		cluster.KindPod: "po", cluster.KindDeployment: "deploy", cluster.KindStatefulSet: "sts", cluster.KindDaemonSet: "ds",
		cluster.KindReplicaSet: "rs", cluster.KindReplicationController: "rc", cluster.KindJob: "job", cluster.KindCronJob: "cj",
	} {
		if resource == short || strings.TrimSuffix(resource, "s") == strings.ToLower(kind) {
			return cluster.Ref{Kind: kind, Namespace: namespace, Name: name}, nil
		}
	}
	return cluster.Ref{}, usagef("%q is not a kind that why knows: use deployment, statefulset, daemonset, replicaset, job or cronjob, "+
		"or name one of its pods\nif it is a namespace, write: %s", word, words.Shell(name, "--namespace", word))
}

// notFound suggests what may have been meant: the same name in another kind or namespace, or a pod with the same prefix.
func notFound(s *cluster.Snapshot, ref cluster.Ref) error {
	var meant []string
	suggest := func(other cluster.Ref) {
		meant = append(meant, strings.TrimPrefix(strings.ToLower(other.Kind)+"/", "pod/")+other.Name+" --namespace "+other.Namespace)
	}
	for _, w := range s.Workloads() {
		// The name of a pod that has been replaced still starts with that of its workload.
		if w.Kind != cluster.KindPod && (w.Name == ref.Name || w.Namespace == ref.Namespace && strings.HasPrefix(ref.Name, w.Name+"-")) {
			suggest(w.Ref)
		}
	}
	if len(meant) == 0 {
		for pod := range s.Pods() {
			if pod.Name == ref.Name || pod.Namespace == ref.Namespace && strings.HasPrefix(pod.Name, ref.Name) {
				suggest(cluster.Ref{Kind: cluster.KindPod, Namespace: pod.Namespace, Name: pod.Name})
			}
		}
	}
	kind := strings.ToLower(ref.Kind)
	problem := fmt.Sprintf("there is no %s %s in namespace %s", kind, ref.Name, ref.Namespace)
	if ref.Kind == cluster.KindReplicaSet || ref.Kind == cluster.KindJob {
		problem += ", or its owner keeps it with no pod"
	}
	if s.Lacks(cluster.Resource(kind + "s")) {
		problem = fmt.Sprintf("%s %s was not found in namespace %s, but no %ss could be read", kind, ref.Name, ref.Namespace, kind)
	}
	if len(meant) == 0 {
		return usagef("%s: check the name, or pass --namespace", problem)
	}
	slices.Sort(meant)
	return usagef("%s; did you mean: %s", problem, report.Names(meant, 3))
}
