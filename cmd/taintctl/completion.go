package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/report"
)

func (a *app) completionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Long: `Print a shell's completion script, which knows commands, flags, plan files, contexts, namespaces, nodes, run names and pods.

For the kubectl plugin no script is needed: link the program into PATH as kubectl_complete-taintctl,
and kubectl's own completion uses it.`,
		Example: `  # bash or zsh, in the shell's startup file
  source <( taintctl completion bash )

  # fish
  taintctl completion fish > ~/.config/fish/completions/taintctl.fish`,
		Args:      cobra.MatchAll(takes(1, 1, "one of: "+strings.Join(shells, ", ")), oneOf(shells)),
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.out, true)
			case "zsh":
				return root.GenZshCompletion(a.out)
			case "fish":
				return root.GenFishCompletion(a.out, true)
			default:
				return root.GenPowerShellCompletionWithDesc(a.out)
			}
		},
	}
}

// completeFlags gives every flag that has none its completion. Left alone, each would offer files.
func (a *app) completeFlags(root *cobra.Command) {
	for _, cmd := range append(root.Commands(), root) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			complete := cobra.NoFileCompletions
			switch flag.Name {
			case "kubeconfig", "cache-dir", "snapshot", "manifests", clientcmd.FlagCAFile, clientcmd.FlagCertFile, clientcmd.FlagKeyFile:
				return
			case clientcmd.FlagContext:
				complete = a.completeContexts
			case clientcmd.FlagNamespace, "state-namespace":
				complete = a.completeNamespaces
			}
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // It refuses a flag that has one already.
		})
	}
}

func completePlans(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}

func completePlan(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return completePlans(cmd, args, prefix)
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	file, err := a.connection.loadingRules().Load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names := slices.Sorted(maps.Keys(file.Contexts))
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}

// completionTimeout is as long as a shell may hang on Tab.
const completionTimeout = 3 * time.Second

// completeFromCluster completes a word with what list finds in the cluster. A shell has no place for an error, so a failure offers nothing.
func (a *app) completeFromCluster(cmd *cobra.Command, prefix string, list func(context.Context, executor.Config) map[string]string) ([]cobra.Completion, cobra.ShellCompDirective) {
	config, err := a.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	described := list(ctx, config)
	var words []cobra.Completion
	for _, word := range slices.Sorted(maps.Keys(described)) {
		if strings.HasPrefix(word, prefix) {
			words = append(words, cobra.CompletionWithDesc(report.Clean(word), report.Clean(described[word])))
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// completeRuns offers the plans that have a run, with its state beside each.
func (a *app) completeRuns(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeFromCluster(cmd, prefix, func(ctx context.Context, config executor.Config) map[string]string {
		runs, _ := executor.Runs(ctx, config)
		states := map[string]string{}
		for _, run := range runs {
			states[run.Name] = string(run.State)
		}
		return states
	})
}

// completeRunIDs offers the runs that have changes on some node: those of the plan, once it is named.
func (a *app) completeRunIDs(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.completeFromCluster(cmd, prefix, func(ctx context.Context, config executor.Config) map[string]string {
		nodes, err := config.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return nil
		}
		plans := map[string]string{}
		for i := range nodes.Items {
			for _, name := range mark.Plans(&nodes.Items[i]) {
				if m, err := mark.Read(&nodes.Items[i], name); err == nil && (len(args) == 0 || args[0] == name) {
					for _, run := range m.Runs {
						plans[run.ID] = name
					}
				}
			}
		}
		return plans
	})
}

// completeNodes offers the nodes that have not been named yet, with the state beside each.
func (a *app) completeNodes(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.completeFromCluster(cmd, prefix, func(ctx context.Context, config executor.Config) map[string]string {
		nodes, err := config.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return nil
		}
		states := map[string]string{}
		for i := range nodes.Items {
			switch node := &nodes.Items[i]; {
			case slices.Contains(args, node.Name):
			case node.Spec.Unschedulable:
				states[node.Name] = "cordoned"
			case cluster.Ready(node):
				states[node.Name] = "Ready"
			default:
				states[node.Name] = "not Ready"
			}
		}
		return states
	})
}

// completePods offers the namespace's pods, with the phase and node beside each.
func (a *app) completePods(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeFromCluster(cmd, prefix, func(ctx context.Context, config executor.Config) map[string]string {
		pods, err := config.Client.CoreV1().Pods(a.namespace()).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return nil
		}
		states := map[string]string{}
		for i := range pods.Items {
			pod := &pods.Items[i]
			states[pod.Name] = string(pod.Status.Phase)
			if pod.Spec.NodeName != "" {
				states[pod.Name] += " on " + pod.Spec.NodeName
			}
		}
		return states
	})
}

func (a *app) completeNamespaces(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.completeFromCluster(cmd, prefix, func(ctx context.Context, config executor.Config) map[string]string {
		namespaces, err := config.Client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return nil
		}
		phases := map[string]string{}
		for i := range namespaces.Items {
			phases[namespaces.Items[i].Name] = string(namespaces.Items[i].Status.Phase)
		}
		return phases
	})
}
