package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

func (a *app) completionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Long: `Print a shell's completion script, which knows commands, flags, plan files, contexts, namespaces, run names and pods.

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
