package preflight

import (
	"context"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/probe"
	"github.com/taintctl/taintctl/internal/rbac"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

type (
	right   = probe.Right
	refusal = probe.Refusal
)

func lacks(missing []refusal, r right) bool {
	return slices.ContainsFunc(missing, func(m refusal) bool { return m.Right == r })
}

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

// refusedIn returns, for each of the namespaces, those of the rights that are not granted there. One that is granted everywhere takes one request.
func (s *Server) refusedIn(ctx context.Context, rights []right, namespaces []string) ([]refusal, error) {
	refused, err := s.Probe.Refused(ctx, rights)
	if err != nil {
		return nil, err
	}
	return s.Probe.Refused(ctx, inEach(refused, namespaces))
}

func inEach(refused []refusal, namespaces []string) []right {
	var rights []right
	for _, r := range refused {
		for _, namespace := range namespaces {
			r.Namespace = namespace
			rights = append(rights, r.Right)
		}
	}
	return rights
}

// missingRights returns the rights that the plan needs and the user lacks.
// Evicting is needed only in the given namespaces, so a role may grant it there alone.
func (s *Server) missingRights(ctx context.Context, p *plan.Plan, namespaces []string) ([]refusal, error) {
	rules := rbac.ToRun(p)
	rights := slices.Concat(expandRules(rules.Cluster, ""), expandRules(rules.State, s.Store.Namespace), expandRules(rules.HookPods, s.Store.Namespace))
	for _, namespace := range autoscaler.Namespaces(p) {
		rights = append(rights, expandRules(rules.ScaleUp[namespace], namespace)...)
	}
	refused, err := s.Probe.Refused(ctx, rights)
	if err != nil {
		return nil, err
	}
	var missing, evictions []refusal
	for _, r := range refused {
		if r.Right == evictPods("") {
			evictions = append(evictions, r)
		} else {
			missing = append(missing, r)
		}
	}
	refused, err = s.Probe.Refused(ctx, inEach(evictions, namespaces))
	return append(missing, refused...), err
}

// forbidden words missing rights as one finding. Events alone are not worth blocking a run for.
func forbidden(missing []refusal, stateNamespace string, severity checks.Severity) []checks.Finding {
	if len(missing) == 0 {
		return nil
	}
	if len(missing) == 1 && isNodeEvent(missing[0].Right) {
		severity = checks.Warning
	}
	verbs, reasons := map[string][]string{}, sets.New[string]()
	fix := "run it under a role that has these rights."
	for _, r := range missing {
		if r.Reason != "" {
			reasons.Insert(r.Reason)
		}
		if r.Namespace == stateNamespace && (r.Resource == "configmaps" || r.Resource == "leases") {
			fix = "if " + stateNamespace + " is closed to you, keep the run's state elsewhere with --state-namespace. Otherwise run it under a role that has these rights."
		}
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
	if reasons.Len() > 0 {
		lines = append(lines, "the API server says: "+words.Some(sets.List(reasons)))
	}
	finding := failure.BlockerWith(checks.Forbidden, nil, strings.Join(lines, "\n"), remedy.Text(fix+" This prints the least one:"), remedy.PrintRole())
	finding.Severity = severity
	return []checks.Finding{finding}
}
