package preflight

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/plan"
)

// kubelets reports what depends on the nodes' Leases: whether a hook's node can be proved well, and whether a node is off.
// A missing right has the given severity.
func (s *Server) kubelets(ctx context.Context, waves []plan.Wave, targets []*corev1.Node, now time.Time, severity checks.Severity) (findings []checks.Finding, err error) {
	declared := outOfService(waves, targets)
	refusals := make([][]checks.Finding, len(declared))
	var g errgroup.Group
	g.SetLimit(s.Store.Retry.InFlight())
	for i, node := range declared {
		g.Go(func() (err error) {
			refusals[i], err = retry.Get(ctx, s.Store.Retry, func(ctx context.Context) ([]checks.Finding, error) {
				return nodes.CheckOff(ctx, s.Store.API, node, now)
			})
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	findings = slices.Concat(refusals...)
	if !provesNodes(waves) {
		return findings, nil
	}
	refused, err := s.Probe.Refused(ctx, []right{{Namespace: corev1.NamespaceNodeLease, Verb: "get", Group: coordinationv1.GroupName, Resource: "leases"}})
	if len(refused) > 0 {
		finding := failure.BlockerWith(checks.Forbidden, nil,
			"Your role may not read the nodes' Leases, which show that a kubelet is alive before its node is given back",
			remedy.Text("get the right to read Leases in "+corev1.NamespaceNodeLease+". This prints it:"), remedy.PrintRole())
		finding.Severity = severity
		findings = append(findings, finding)
	}
	return findings, err
}

// provesNodes reports whether a wave waits for its nodes to be well: after a hook, or before it gives back those of other plans.
func provesNodes(waves []plan.Wave) bool {
	return slices.ContainsFunc(waves, func(w plan.Wave) bool { return w.Action.Kind == plan.StepRun || w.Action.Restores() })
}

// savedKubelets is kubelets for a snapshot, which has no Leases.
func savedKubelets(waves []plan.Wave, targets []*corev1.Node) (findings []checks.Finding) {
	var unknown []string
	for _, node := range outOfService(waves, targets) {
		if refusal := nodes.CheckNotReady(node); refusal != nil {
			findings = append(findings, refusal...)
		} else {
			unknown = append(unknown, node.Name)
		}
	}
	if len(unknown) == 0 {
		return findings
	}
	return append(findings, checks.Finding{
		Code: checks.Unchecked, Severity: checks.Warning, Nodes: unknown,
		Message: "A snapshot has no Leases, so it cannot show that the nodes to be declared out of service are off",
		Fix:     "none is needed: a rollout reads them, and refuses a node whose kubelet is alive.",
	})
}

// outOfService returns the targets that a wave declares out of service.
func outOfService(waves []plan.Wave, targets []*corev1.Node) []*corev1.Node {
	declared := map[string]bool{}
	for _, w := range waves {
		for _, name := range w.Nodes {
			declared[name] = declared[name] || w.Action.OutOfService
		}
	}
	return slices.DeleteFunc(slices.Clone(targets), func(node *corev1.Node) bool { return !declared[node.Name] })
}
