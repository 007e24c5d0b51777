package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/taintctl/taintctl/internal/nodeedit"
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
		names, changes, err := parseTaintArgs(args)
		if err != nil {
			return err
		}
		nodes := draftNodes{All: true}
		if *all && (len(names) > 0 || f.selector != "") {
			return usagef("--all chooses every node: leave it out, or leave out the names and --selector")
		} else if !*all {
			nodes, err = f.nodes(cmd, names)
			if err != nil {
				return err
			}
		}
		verify := func(plans []*plan.Plan) error {
			chosen, err := a.listNodes(cmd.Context(), nodes)
			// The check reports a missing right, with all the others.
			if apierrors.IsForbidden(err) {
				return nil
			}
			for i := 0; err == nil && i < len(chosen); i++ {
				err = changes.verify(&chosen[i], plans)
			}
			return err
		}
		return a.runDrafts(cmd, f, report.ByRollback, verify, changes.drafts(nodes, *overwrite, eviction.options())...)
	}
	return cmd
}

// taintChanges is what the arguments of kubectl taint ask for. A removal has no value, and may have no effect.
type taintChanges struct{ add, remove []corev1.Taint }

func effects() []corev1.TaintEffect {
	return []corev1.TaintEffect{corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute}
}

func parseTaintArgs(args []string) (nodes []string, changes taintChanges, _ error) {
	isTaint := func(arg string) bool { return strings.ContainsAny(arg, "=:") || strings.HasSuffix(arg, "-") }
	first := slices.IndexFunc(args, isTaint)
	if first < 0 {
		return nil, changes, usagef("taint needs a taint after the nodes, such as dedicated=batch:NoSchedule, or dedicated- to remove it")
	}
	for _, arg := range args[first:] {
		if !isTaint(arg) {
			return nil, changes, usagef("%q comes after a taint: give all the nodes first", arg)
		}
		if err := changes.parse(arg); err != nil {
			return nil, changes, err
		}
	}
	for i, t := range changes.add {
		if slices.ContainsFunc(changes.add[:i], func(other corev1.Taint) bool {
			return other.Key == t.Key && (other.Effect == t.Effect || other.Value != t.Value)
		}) {
			return nil, changes, usagef("the key %s is given twice with one effect, or with two values: keep one", t.Key)
		}
		if slices.ContainsFunc(changes.remove, func(r corev1.Taint) bool { return r.Key == t.Key && (r.Effect == "" || r.Effect == t.Effect) }) {
			return nil, changes, usagef("%s is both added and removed: keep one", t.ToString())
		}
	}
	nodes = args[:first]
	if len(nodes) > 0 && isNodeKind(nodes[0]) {
		nodes = nodes[1:]
	}
	if typed := slices.IndexFunc(nodes, func(name string) bool { return strings.Contains(name, "/") }); typed >= 0 {
		return nil, changes, usagef("%q is not the name of a node: write taint nodes NAME", nodes[typed])
	}
	return nodes, changes, nil
}

func (c *taintChanges) parse(arg string) error {
	text, removes := strings.CutSuffix(arg, "-")
	pair, effect, hasEffect := strings.Cut(text, ":")
	key, value, hasValue := strings.Cut(pair, "=")
	t := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
	switch {
	case (hasEffect || !removes) && !slices.Contains(effects(), t.Effect):
		return usagef("%q has no valid effect: end it in :PreferNoSchedule, :NoSchedule or :NoExecute", arg)
	case hasValue && !hasEffect:
		return usagef("%q has a value and no effect: to remove every taint with that key, write %s-", arg, key)
	case len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0:
		return usagef("%q is not a valid taint: its key and value may each have up to 63 letters, digits, '-', '_' and '.', and its key a prefix such as example.com/", arg)
	case removes:
		t.Value = ""
		c.remove = append(c.remove, t)
	default:
		c.add = append(c.add, t)
	}
	return nil
}

// drafts gives the standard plan for each effect, and then one for the removals, so that the nodes are never more open than at the end.
func (c taintChanges) drafts(nodes draftNodes, overwrite bool, drain draftOptions) (drafts []draft) {
	const quarter = "25%"
	for _, effect := range effects() {
		d := draft{Nodes: nodes}
		for _, t := range c.add {
			if t.Effect != effect {
				continue
			}
			d.Taints = append(d.Taints, plan.Taint{Key: t.Key, Value: t.Value}.String())
			if overwrite {
				d.Replaces = append(d.Replaces, t.Key)
			}
		}
		if d.Taints == nil {
			continue
		}
		slices.Sort(d.Taints)
		d.Name = draftName(nodeedit.TaintCommand, nodes, append([]string{":" + string(effect)}, d.Taints...)...)
		staged := string(effect)
		d.Steps = []draftStep{{plan.StepPrecheck: {}}, {plan.StepTaint: {Effect: string(corev1.TaintEffectPreferNoSchedule), Nodes: 1}}}
		if effect != corev1.TaintEffectPreferNoSchedule {
			staged = string(corev1.TaintEffectNoSchedule)
			d.Steps = append(d.Steps, draftStep{plan.StepTaint: {Effect: staged, Nodes: 1}})
		}
		d.Steps = append(d.Steps, draftStep{plan.StepTaint: {Effect: staged, Batch: quarter}})
		if effect == corev1.TaintEffectNoExecute {
			drain.Effect = string(effect)
			d.Steps = append(d.Steps, draftStep{plan.StepDrain: drain})
		}
		drafts = append(drafts, d)
	}
	if len(c.remove) == 0 {
		return drafts
	}
	var remove []string
	for _, t := range c.remove {
		remove = append(remove, t.ToString())
	}
	return append(drafts, draft{
		Name: draftName("untaint-", nodes, remove...), Nodes: nodes,
		Steps: []draftStep{{plan.StepUntaint: {Remove: remove, Nodes: 1}}, {plan.StepUntaint: {Remove: remove, Batch: quarter}}},
	})
}
