package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/executor/internal/eviction"
	"github.com/taintctl/taintctl/executor/internal/owned"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// surgeSample has the pods on which the writes of a surge are tried, for one namespace. Either is nil if no pod there would get that write.
type surgeSample struct {
	handover  *owned.Handover
	withdrawn *cluster.Pod
	// onlyReplica says that a workload there would be down if the release were refused.
	onlyReplica bool
}

// mostNamespacesInACheck bounds the dry runs of a check where a refusal would only be a warning. A rollout makes them in every namespace.
const mostNamespacesInACheck = 8

// surgeRefusals finds in which of the namespaces the drains that remain may not release a pod, or mark one not Ready.
func (c *Checker) surgeRefusals(ctx context.Context, record *state.Record, namespaces []string) (move.Refusals, error) {
	drains := slices.DeleteFunc(slices.Clone(record.RemainingWaves(c.Plan)), func(w plan.Wave) bool { return w.Action.Kind != plan.StepDrain || !w.Action.Surge })
	if len(drains) == 0 || len(namespaces) == 0 {
		return move.Refusals{}, nil
	}
	missing, err := c.Server.refusedIn(ctx, []right{getPods(""), patchPods(""), patchPodStatus(""), evictPods("")}, namespaces)
	if err != nil {
		return move.Refusals{}, err
	}
	var samples map[string]surgeSample
	c.View(func(snapshot *cluster.Snapshot) {
		samples = surgeSamples(snapshot, c.Plan, drains, cluster.Release{Plan: c.Plan.Name, Run: record.Run, At: c.Clock.Now()})
	})
	if c.ReadOnly {
		thinOut(samples, mostNamespacesInACheck)
	}

	release, status := make([]string, len(namespaces)), make([]bool, len(namespaces))
	var g errgroup.Group
	g.SetLimit(c.Server.Store.Retry.InFlight())
	for i, namespace := range namespaces {
		// The rollout will run under another role, of which this one says nothing.
		if c.ReadOnly && lacks(missing, evictPods(namespace)) {
			continue
		}
		g.Go(func() error {
			release[i] = c.Server.whyNoRelease(ctx, namespace, missing, samples[namespace].handover)
			return nil
		})
		g.Go(func() error {
			status[i] = c.Server.refusesWithdrawal(ctx, namespace, missing, samples[namespace].withdrawn)
			return nil
		})
	}
	_ = g.Wait() // None fails.

	refusals := move.Refusals{Release: map[string]string{}, Status: map[string]bool{}}
	for i, namespace := range namespaces {
		refusals.Release[namespace] = release[i]
		refusals.Status[namespace] = status[i]
	}
	return refusals, nil
}

// surgeSamples takes the first fit pods of each namespace. Admission rarely tells one pod of a namespace from the next.
func surgeSamples(s *cluster.Snapshot, p *plan.Plan, drains []plan.Wave, release cluster.Release) map[string]surgeSample {
	samples := map[string]surgeSample{}
	for _, w := range drains {
		rules := move.RulesOf(p, w, move.Refusals{})
		for _, node := range w.Nodes {
			for _, pod := range s.PodsOn(node) {
				sample := samples[pod.Namespace]
				m := rules.Of(s, s.WorkloadOf(pod), pod)
				sample.onlyReplica = sample.onlyReplica || m.By(move.Surge) && m.Workload.DesiredReplicas == 1
				if sample.handover == nil && m.By(move.Surge) && !pod.Released() {
					sample.handover = new(owned.HandoverOf(s, pod, release))
				}
				if sample.withdrawn == nil && m.EndpointDelay > 0 {
					sample.withdrawn = pod
				}
				if sample != (surgeSample{}) {
					samples[pod.Namespace] = sample
				}
			}
		}
	}
	return samples
}

// thinOut keeps the samples of the namespaces that have an only replica, and that many of the others.
func thinOut(samples map[string]surgeSample, most int) {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(samples)), func(namespace string) bool { return samples[namespace].onlyReplica })
	for _, namespace := range others[min(len(others), most):] {
		delete(samples, namespace)
	}
}

// whyNoRelease is empty unless the namespace's pods cannot be released, or cannot be given back.
func (s *Server) whyNoRelease(ctx context.Context, namespace string, missing []refusal, sample *owned.Handover) string {
	var verbs []string
	for _, r := range []right{getPods(namespace), patchPods(namespace)} {
		if lacks(missing, r) {
			verbs = append(verbs, r.Verb)
		}
	}
	if len(verbs) > 0 {
		return fmt.Sprintf("your role cannot %s pods in %s", strings.Join(verbs, " or "), namespace)
	}
	if sample == nil {
		return ""
	}
	if err := s.refusalOf(ctx, func(ctx context.Context) error { return sample.DryRun(ctx, s.Store.API) }); err != nil {
		return "the API server refused a dry run of releasing a pod in " + namespace + ": " + words.OneLine(err.Error())
	}
	if err := s.refusalOf(ctx, func(ctx context.Context) error { return sample.DryRunGiveBack(ctx, s.Store.API) }); err != nil {
		return "the API server refused a dry run of giving back a pod in " + namespace + ": " + words.OneLine(err.Error())
	}
	return ""
}

func (s *Server) refusesWithdrawal(ctx context.Context, namespace string, missing []refusal, sample *cluster.Pod) bool {
	if lacks(missing, patchPodStatus(namespace)) {
		return true
	}
	if sample == nil {
		return false
	}
	return s.refusalOf(ctx, func(ctx context.Context) error { return eviction.DryRunWithdrawal(ctx, s.Store.API, sample) }) != nil
}

// refusalOf returns the dry run's error if the real request would get it too. A pod that has gone or changed proves nothing, nor does an outage.
func (s *Server) refusalOf(ctx context.Context, dryRun func(context.Context) error) error {
	err := s.Store.Retry.DoUntil(ctx, wallclock.Now(), dryRun)
	switch {
	case err == nil, retry.DeniedByAdmission(err):
		return err
	case apierrors.IsNotFound(err), s.Store.Retry.Classify(err) != retry.Refused:
		return nil
	}
	return err
}

func getPods(namespace string) right {
	return right{Namespace: namespace, Verb: "get", Resource: "pods"}
}

func patchPods(namespace string) right {
	return right{Namespace: namespace, Verb: "patch", Resource: "pods"}
}

func patchPodStatus(namespace string) right {
	return right{Namespace: namespace, Verb: "patch", Resource: "pods", Subresource: "status"}
}

func evictPods(namespace string) right {
	return right{Namespace: namespace, Verb: "create", Resource: "pods", Subresource: "eviction"}
}
