package executor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/kubectl/pkg/drain"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

// askCluster adds the findings that take a request: claims, rights and admission.
func (f *forecast) askCluster(ctx context.Context, nodes map[string]*corev1.Node, namespaces []string, trials []trial) error {
	claimed, err := f.claims.onTargets(ctx, f.record.Targets, nil)
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	// A run that is under way won its claim when it began.
	if f.resumes && !f.record.Claiming {
		claimed = nil
	}
	for _, name := range f.record.Targets {
		if nodes[name] == nil || len(blockers(claimed)) > 0 {
			continue
		}
		if _, err := mark.Read(nodes[name], f.name); err != nil {
			return because(ReasonRecord, err.Error())
		}
		findings, err := f.claims.onNode(ctx, nodes[name])
		if err != nil {
			return err
		}
		claimed = append(claimed, findings...)
	}
	f.known = append(f.known, claimed...)

	missing, err := f.missingRights(ctx, f.plan, namespaces)
	if err != nil {
		return err
	}
	// What a watch was told counts, whatever an access review says.
	if f.live != nil {
		for _, r := range f.live.Unwatched() {
			if watch := (right{Verb: "watch", Group: r.Group, Resource: r.Resource}); !slices.Contains(missing, watch) {
				missing = append(missing, watch)
			}
		}
	}
	severity := checks.Blocker
	if f.readOnly {
		severity = checks.Warning
	}
	f.known = append(f.known, forbidden(missing, severity)...)
	if !slices.Contains(missing, right{Verb: "patch", Resource: "nodes"}) {
		f.known = append(f.known, f.dryRun(ctx, trials)...)
	}

	if hasStep(f.plan.Steps, plan.StepDrain) {
		if api, err := drain.CheckEvictionSupport(f.Client); err == nil && api.Empty() {
			f.known = append(f.known, checks.Finding{
				Code: checks.Forbidden, Severity: checks.Blocker, Nodes: []string{},
				Message: "This cluster does not serve the Eviction API, and taintctl never deletes a pod",
				Fix:     "leave the drain out of the plan.",
			})
		}
	}
	return nil
}
