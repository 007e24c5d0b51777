package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/report"
)

// completionTimeout is as long as a shell may hang on Tab.
const completionTimeout = 3 * time.Second

func (a *app) completionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Long: `Print a shell's completion script, which knows commands, flags, plan files, contexts, run names and pods.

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

func completePlans(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}

func completePlan(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return completePlans(cmd, args, prefix)
}

func (a *app) completeRuns(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	config, err := a.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	runs, _ := executor.Runs(ctx, config) // A shell has no place for an error.
	var names []cobra.Completion
	for _, run := range runs {
		if strings.HasPrefix(run.Name, prefix) {
			names = append(names, cobra.CompletionWithDesc(report.Clean(run.Name), report.Clean(string(run.State))))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	file, err := a.connection.loadingRules().Load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names := slices.Sorted(maps.Keys(file.Contexts))
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}

// completePods offers the namespace's pods, with the phase or node beside each.
func (a *app) completePods(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	config, err := a.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	pods, err := config.Client.CoreV1().Pods(a.namespace()).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp // A shell has no place for an error.
	}
	var names []cobra.Completion
	for i := range pods.Items {
		if pod := &pods.Items[i]; strings.HasPrefix(pod.Name, prefix) {
			state := string(pod.Status.Phase)
			if pod.Spec.NodeName != "" {
				state += " on " + pod.Spec.NodeName
			}
			names = append(names, cobra.CompletionWithDesc(report.Clean(pod.Name), report.Clean(state)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
