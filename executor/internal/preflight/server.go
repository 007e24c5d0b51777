package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubectl/pkg/drain"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/rbac"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/plan"
)

// Server finds what takes a request: other runs' claims, missing rights, and what admission refuses.
type Server struct {
	Store  state.Store
	Claims *state.Claims
	// Unwatched lists the resources whose watch was refused.
	Unwatched []schema.GroupResource
}

// claimed reports the other runs that hold a target.
func (s *Server) claimed(ctx context.Context, name string, record *state.Record, targets []*corev1.Node) ([]checks.Finding, error) {
	claimed, err := s.Claims.OnTargets(ctx, record.Targets, nil)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	// A run that is under way won its claim when it began.
	if !record.Claiming {
		claimed = nil
	}
	for _, node := range targets {
		if failure.Blocked(claimed) != nil {
			break
		}
		if _, err := mark.Read(node, name); err != nil {
			return nil, failure.Because(event.ReasonRecord, err.Error())
		}
		findings, err := s.Claims.OnNode(ctx, node)
		if err != nil {
			return nil, err
		}
		claimed = append(claimed, findings...)
	}
	return claimed, nil //nolint:nilerr // A blocker among the findings only ends the search.
}

// refusals reports what the API server would not let the plan do. A missing right has the given severity.
func (s *Server) refusals(ctx context.Context, p *plan.Plan, namespaces []string, trials []trial, severity checks.Severity) ([]checks.Finding, error) {
	missing, err := s.missingRights(ctx, p, namespaces)
	if err != nil {
		return nil, err
	}
	// What a watch was told counts, whatever an access review says.
	for _, r := range s.Unwatched {
		if watch := (right{Verb: "watch", Group: r.Group, Resource: r.Resource}); !slices.Contains(missing, watch) {
			missing = append(missing, watch)
		}
	}
	findings := forbidden(missing, severity)
	if !slices.Contains(missing, right{Verb: "patch", Resource: "nodes"}) {
		findings = append(findings, s.dryRun(ctx, trials)...)
	}
	if p.Has(plan.StepDrain) {
		// Discovery that fails proves nothing, and the first eviction would fail with its own reason.
		if api, err := drain.CheckEvictionSupport(s.Store.API); err == nil && api.Empty() {
			findings = append(findings, failure.Blocker(checks.Forbidden, nil,
				"This cluster does not serve the Eviction API, and taintctl never deletes a pod", "leave the drain out of the plan."))
		}
	}
	return findings, nil
}

// right is one verb on one resource.
type right = authorizationv1.ResourceAttributes

// expandRules lists the rights in the rules, but for listing the cluster, which loading it tries for real.
func expandRules(rules []rbacv1.PolicyRule, namespace string) []right {
	var rights []right
	for _, rule := range rules {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				r := right{Namespace: namespace, Verb: verb, Group: rule.APIGroups[0], Name: strings.Join(rule.ResourceNames, "")}
				r.Resource, r.Subresource, _ = strings.Cut(resource, "/")
				if isNodeEvent(r) {
					r.Namespace = metav1.NamespaceDefault
				}
				if verb != "list" || namespace != "" {
					rights = append(rights, r)
				}
			}
		}
	}
	return rights
}

func isNodeEvent(r right) bool { return r.Resource == "events" && r.Verb == "create" }

// refused returns those of the rights that the API server does not grant.
func (s *Server) refused(ctx context.Context, rights []right) ([]right, error) {
	allowed := make([]bool, len(rights))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(retry.MaxInFlight)
	for i := range rights {
		g.Go(func() error {
			return s.Store.Retry.Do(ctx, func(ctx context.Context) error {
				review, err := s.Store.API.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
					Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &rights[i]},
				}, metav1.CreateOptions{})
				allowed[i] = err == nil && review.Status.Allowed
				return err
			})
		})
	}
	if err := g.Wait(); err != nil {
		return nil, fmt.Errorf("asking what your role allows: %w", err)
	}
	var refused []right
	for i, r := range rights {
		if !allowed[i] {
			refused = append(refused, r)
		}
	}
	return refused, nil
}

// missingRights returns the rights that the plan needs and the user lacks. Evicting and
// restarting are needed only in the given namespaces, so a role may grant them there alone.
func (s *Server) missingRights(ctx context.Context, p *plan.Plan, namespaces []string) ([]right, error) {
	rules := rbac.ToRun(p)
	refused, err := s.refused(ctx, slices.Concat(expandRules(rules.Cluster, ""), expandRules(rules.State, s.Store.Namespace)))
	if err != nil {
		return nil, err
	}
	var missing, narrower []right
	for _, r := range refused {
		if r.Subresource != "eviction" && (r.Resource != "deployments" || r.Verb != "patch") {
			missing = append(missing, r)
			continue
		}
		for _, r.Namespace = range namespaces {
			narrower = append(narrower, r)
		}
	}
	refused, err = s.refused(ctx, narrower)
	return append(missing, refused...), err
}

// forbidden words missing rights as one finding. Events alone are not worth blocking a run for.
func forbidden(missing []right, severity checks.Severity) []checks.Finding {
	if len(missing) == 0 {
		return nil
	}
	if len(missing) == 1 && isNodeEvent(missing[0]) {
		severity = checks.Warning
	}
	verbs := map[string][]string{}
	for _, r := range missing {
		what := strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/")
		if r.Namespace != "" {
			what += " in " + r.Namespace
		}
		verbs[what] = append(verbs[what], r.Verb)
	}
	// A read-only role lacks the same verb on every resource, which takes one line.
	resources := map[string][]string{}
	for _, what := range slices.Sorted(maps.Keys(verbs)) {
		lacked := strings.Join(verbs[what], ", ")
		resources[lacked] = append(resources[lacked], what)
	}
	lines := []string{"Your role does not allow all that a rollout of this plan needs"}
	for _, lacked := range slices.Sorted(maps.Keys(resources)) {
		lines = append(lines, "cannot "+lacked+" "+strings.Join(resources[lacked], ", "))
	}
	return []checks.Finding{{
		Code: checks.Forbidden, Severity: severity, Nodes: []string{}, Message: strings.Join(lines, "\n"),
		Fix: "run it under a role that has these rights. This prints the least one:\ntaintctl rbac PLAN",
	}}
}
