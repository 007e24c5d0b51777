package main

import (
	"context"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/internal/verbs"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

func (a *app) taintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "taint [nodes] NODE... | --selector SELECTOR | --all KEY[=VALUE]:EFFECT...",
		Short: "Add or remove taints, in stages",
		Long: `Add or remove taints with the arguments of kubectl taint, but check first what that would do, try it on
one node, go on in batches, and roll back if pods are left Pending. NoExecute evicts pods within their
budgets before it is written.

Each effect is a plan of its own, the weakest first, and the removals are the last. All are checked
before the first is begun.`,
		Example: `  # Keep other pods off a pool
  taintctl taint nodes --selector pool=batch dedicated=batch:NoSchedule

  # Change the value, with no moment at which the pool is open
  taintctl taint nodes --selector pool=batch dedicated=ml:NoSchedule --overwrite

  # Remove it
  taintctl taint nodes --selector pool=batch dedicated-`,
		ValidArgsFunction: a.completeNodes,
	}
	f, eviction := newDraftFlags(cmd, "30s"), newEvictionFlags(cmd)
	all := cmd.Flags().Bool("all", false, "choose every node")
	overwrite := cmd.Flags().Bool("overwrite", false, "replace a taint that has the same key and another value")
	cmd.Flags().String("field-manager", "", "")
	cmd.Flags().String("validate", "", "")
	cmd.Flags().Lookup("validate").NoOptDefVal = "strict"
	hideFlags(cmd, "field-manager", "validate")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names, changes, err := verbs.ParseTaintArgs(args)
		if err != nil {
			return usagef("%w", err)
		}
		if *all && (len(names) > 0 || f.selector != "") {
			return usagef("--all chooses every node: leave it out, or leave out the names and --selector")
		}
		nodes := plan.Nodes{All: true}
		if !*all {
			nodes, err = f.nodes(cmd, names)
			if err != nil {
				return err
			}
		}
		request, err := f.request(nodes)
		if err != nil {
			return err
		}
		plans, err := verbs.Taint(request, verbs.TaintOptions{Changes: changes, Overwrite: *overwrite, Eviction: eviction.options()})
		if err != nil {
			return usagef("%w", err)
		}
		if !f.printPlan {
			if err := a.verifyTaints(cmd.Context(), nodes, changes, plans); err != nil {
				return err
			}
		}
		return a.runDrafts(cmd, f, report.ByRollback, plans...)
	}
	return cmd
}

// verifyTaints refuses plans that would leave a node with other taints than were asked for.
func (a *app) verifyTaints(ctx context.Context, nodes plan.Nodes, changes verbs.TaintChanges, plans []*plan.Plan) error {
	config, err := a.connect()
	if err != nil {
		return err
	}
	chosen, err := listNodes(ctx, config, nodes)
	// The check reports a missing right, with all the others.
	if apierrors.IsForbidden(err) {
		return nil
	}
	if err != nil {
		return err
	}
	for i := range chosen {
		if err := changes.Verify(&chosen[i], plans); err != nil {
			return usagef("%w", err)
		}
	}
	return nil
}
