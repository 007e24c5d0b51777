package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubectl/pkg/drain"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/probe"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/plan"
)

// Server finds what takes a request: other runs' claims, missing rights, and what admission refuses.
type Server struct {
	Store     state.Store
	Leases    lease.Client
	OtherRuns *state.OtherRuns
	Probe     *probe.Client
	// Unwatched lists the resources whose watch was refused.
	Unwatched []schema.GroupResource
}

// claimed reports the other runs that claim one of the targets that remain.
func (s *Server) claimed(ctx context.Context, name string, targets []*corev1.Node, remaining []string) ([]checks.Finding, error) {
	needs := sets.New(remaining...)
	needed := slices.DeleteFunc(slices.Clone(targets), func(node *corev1.Node) bool { return !needs.Has(node.Name) })
	claimed, err := s.OtherRuns.OnTargets(ctx, needed, nil)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, node := range targets {
		if failure.Blocked(claimed) != nil {
			break
		}
		if _, err := mark.Read(node, name); err != nil {
			return nil, failure.Because(event.ReasonRecord, err.Error())
		}
		if !needs.Has(node.Name) {
			continue
		}
		findings, err := s.OtherRuns.OnNode(ctx, node)
		if err != nil {
			return nil, err
		}
		claimed = append(claimed, findings...)
	}
	return claimed, nil //nolint:nilerr // A blocker among the findings only ends the search.
}

// stillRunning reports the plans, among those whose nodes are to be given back, that a process is running.
func (s *Server) stillRunning(ctx context.Context, plans []string, targets []*corev1.Node) ([]checks.Finding, error) {
	found := make([][]checks.Finding, len(plans))
	var g errgroup.Group
	g.SetLimit(s.Store.Retry.InFlight())
	for i, name := range plans {
		leases := s.Leases
		leases.Plan, leases.Namespace = name, cmp.Or(stateNamespaceOf(name, targets), leases.Namespace)
		g.Go(func() error {
			held, err := leases.GetLive(ctx)
			switch {
			case held != nil:
				found[i] = failure.Findings(leases.HeldError(held))
			case !apierrors.IsForbidden(err):
				return err
			// A right that is missing in our own namespace is reported with the others.
			case leases.Namespace != s.Leases.Namespace:
				found[i] = []checks.Finding{failure.Blocker(checks.NodeClaimed, nil,
					fmt.Sprintf("Plan %s may be running: your role may not read its lock in namespace %s", name, leases.Namespace),
					"ask its owner to give the nodes back, or get the right to read Leases there.")}
			}
			return nil
		})
	}
	err := g.Wait()
	return slices.Concat(found...), err
}

// stateNamespaceOf is where the plan's marks on the nodes say that it keeps its lock, or empty.
func stateNamespaceOf(name string, nodes []*corev1.Node) string {
	for _, node := range nodes {
		if m, _ := mark.Read(node, name); m != nil && m.StateNamespace != "" {
			return m.StateNamespace
		}
	}
	return ""
}

// refusals reports what the API server would not let the plan do. A missing right has the given severity.
func (s *Server) refusals(ctx context.Context, p *plan.Plan, namespaces []string, trials []trial, severity checks.Severity) ([]checks.Finding, error) {
	missing, err := s.missingRights(ctx, p, namespaces)
	if err != nil {
		return nil, err
	}
	// What a watch was told counts, whatever an access review says.
	for _, r := range s.Unwatched {
		if watch := (right{Verb: "watch", Group: r.Group, Resource: r.Resource}); !lacks(missing, watch) {
			missing = append(missing, refusal{Right: watch})
		}
	}
	findings := forbidden(missing, s.Store.Namespace, severity)
	if !lacks(missing, right{Verb: "patch", Resource: "nodes"}) {
		findings = append(findings, s.dryRun(ctx, trials)...)
	}
	if p.Has(plan.StepDrain) {
		// Discovery that fails proves nothing, and the first eviction would fail with its own reason.
		if api, err := drain.CheckEvictionSupport(s.Store.API); err == nil && api.Empty() {
			findings = append(findings, failure.BlockerWith(checks.Forbidden, nil,
				"This cluster does not serve the Eviction API, and taintctl never deletes a pod",
				remedy.FirstOf(remedy.PlanOnly("leave the drain out of the plan."), remedy.Text("move the pods yourself."))))
		}
	}
	return findings, nil
}
