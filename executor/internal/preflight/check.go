package preflight

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// check judges the waves that remain, and reports whether they have nothing to do. The known findings are added to its report.
func (c *Checker) check(ctx context.Context, run PreparedRun, targets []*corev1.Node, known []checks.Finding, finishing bool) (_ *checks.Report, idle bool, _ error) {
	p, record := c.Plan, run.Record
	var namespaces []string
	c.View(func(snapshot *cluster.Snapshot) { namespaces = namespacesOn(snapshot, record.Targets) })
	waves := record.RemainingWaves(p)
	patches := c.trials(record, targets, waves)
	known = slices.Concat(known, c.objectionsToOpening(record, targets, waves), missingExecutables(p, c.Image, c.ofThisMachine()))

	// What the server says of the nodes and the rights has no bearing on what it is asked about the pods.
	var asking errgroup.Group
	var ofServer []checks.Finding
	asking.Go(func() (err error) {
		ofServer, err = c.askServer(ctx, record, targets, namespaces, patches)
		return err
	})
	in, err := c.askAboutPods(ctx, record, waves, namespaces)
	if err := cmp.Or(asking.Wait(), err); err != nil {
		return nil, false, err
	}
	ofThisProcess := slices.Concat(known, ofServer)
	in.Known = ofThisProcess
	prediction := c.predict(record, in)
	c.NoGap = prediction.NoGap
	report := prediction.Report

	idle = c.idle(run, patches, report)
	if !idle {
		findings := c.readGates(ctx, run)
		if c.Server != nil {
			findings = slices.Concat(findings, c.Server.dryRunPlaceholders(ctx, prediction.Placeholders), c.Server.dryRunHookPods(ctx, p, c.Image, targets))
		}
		if len(findings) > 0 {
			in.Known = slices.Concat(in.Known, findings)
			report = c.predict(record, in).Report
		}
	}
	if finishing {
		leaveToTheWaves(report, ofThisProcess)
	}
	return report, idle, nil
}

func (c *Checker) trials(record *state.Record, targets []*corev1.Node, waves []plan.Wave) []trial {
	return trials(c.Edits(), targets, waves, record.MarkRun())
}

// askAboutPods finds out how the pods may be moved, and whether they could come back.
func (c *Checker) askAboutPods(ctx context.Context, record *state.Record, waves []plan.Wave, namespaces []string) (_ precheck.Input, err error) {
	if c.Server != nil {
		c.Refusals, err = c.surgeRefusals(ctx, record, namespaces)
		if err != nil {
			return precheck.Input{}, err
		}
	}
	c.running = c.runningReleasers(ctx)
	return c.inputFor(ctx, record, waves)
}

func (c *Checker) askServer(ctx context.Context, record *state.Record, targets []*corev1.Node, namespaces []string, patches []trial) ([]checks.Finding, error) {
	if c.Server == nil {
		return savedKubelets(record.RemainingWaves(c.Plan), targets), nil
	}
	claimed, err := c.Server.claimed(ctx, c.Plan.Name, targets, record.RemainingNodes(c.Plan))
	if err != nil {
		return nil, err
	}
	running, err := c.Server.stillRunning(ctx, names.Without(c.Plan.Restores(), []string{c.Plan.Name}), targets)
	if err != nil {
		return nil, err
	}
	refusals, err := c.Server.refusals(ctx, c.Plan, namespaces, patches, c.ofThisMachine())
	if err != nil {
		return nil, err
	}
	hooked := record.HookedNodes()
	unhooked := slices.DeleteFunc(slices.Clone(targets), func(n *corev1.Node) bool { return slices.Contains(hooked, n.Name) })
	kubelets, err := c.Server.kubelets(ctx, record.RemainingWaves(c.Plan), unhooked, c.Clock.Now(), c.ofThisMachine())
	return slices.Concat(claimed, running, refusals, kubelets), err
}

// ofThisMachine is the severity of what this user or this machine lacks. A check, such as that of a pull request, may run elsewhere than its rollout.
func (c *Checker) ofThisMachine() checks.Severity {
	if c.ReadOnly {
		return checks.Warning
	}
	return checks.Blocker
}

func (c *Checker) idle(run PreparedRun, patches []trial, report *checks.Report) bool {
	return run.Needless || len(patches) == 0 && len(report.Moves) == 0 && !run.Resumes &&
		!c.Plan.Has(plan.StepRun) && c.Plan.Has(plan.StepTaint, plan.StepDrain, plan.StepUntaint)
}

// namespacesOn lists those of the pods that a drain of the nodes could evict.
func namespacesOn(snapshot *cluster.Snapshot, nodes []string) []string {
	namespaces := sets.New[string]()
	for _, name := range nodes {
		for _, pod := range snapshot.PodsOn(name) {
			if snapshot.WorkloadOf(pod).Kind != cluster.KindDaemonSet && !pod.Mirror {
				namespaces.Insert(pod.Namespace)
			}
		}
	}
	return sets.List(namespaces)
}
