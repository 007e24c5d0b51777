package executor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

// forecast works out what a plan has left to do and what stands in its way, for
// Check and Rollout alike. It adds to the pre-check what a snapshot cannot show.
type forecast struct {
	*session
	plan *plan.Plan
	view func(read func(*cluster.Snapshot))
	// readOnly is a check, offline one without a cluster, and waits a rollout that will wait for its window.
	readOnly, offline, waits bool

	where Cluster
	known []checks.Finding
	// waves is the whole plan, and resumes says that record is an unfinished run of it.
	waves   []plan.Wave
	resumes bool
	// idle says that all of the plan's work is there already.
	idle bool
}

func (f *forecast) editor() editor { return editor{plan: f.plan, stateNamespace: f.store.namespace} }

// markRun is this run as the marks on nodes name it.
func (f *forecast) markRun() mark.Run {
	return mark.Run{ID: f.record.Run, Started: f.record.Started, Wave: f.record.Wave}
}

func (f *forecast) preview(ctx context.Context) (*Preview, error) {
	var homeless bool
	f.view(func(snapshot *cluster.Snapshot) { homeless = snapshot.LacksNamespace(f.store.namespace) })
	if homeless && !f.offline {
		return nil, noStateNamespace(f.store.namespace)
	}
	if err := f.chooseRun(ctx); err != nil {
		return nil, err
	}
	f.waves = f.plan.Waves(f.record.Targets)
	if f.record.Wave > len(f.waves) {
		return nil, because(ReasonRecord, "the run record does not match its plan: roll the run back, and start again")
	}
	preview := &Preview{Plan: f.plan, Cluster: f.where, Total: len(f.waves), Done: f.record.done(), States: map[string]NodeState{}}

	var nodes map[string]*corev1.Node
	namespaces := map[string]bool{}
	f.view(func(snapshot *cluster.Snapshot) {
		preview.Cluster.Nodes, nodes = len(snapshot.Nodes()), f.targetsIn(snapshot)
		for _, name := range f.record.Targets {
			for _, pod := range snapshot.PodsOn(name) {
				if snapshot.WorkloadOf(pod).Kind != cluster.KindDaemonSet && !pod.Mirror {
					namespaces[pod.Namespace] = true
				}
			}
		}
	})
	for name, state := range nodeStates(f.plan, f.record, nodes) {
		if state != NodeUntouched {
			preview.States[name] = state
		}
	}
	if f.resumes {
		targets := slices.Collect(maps.Values(nodes))
		preview.Resumes = new(describe(f.name, f.record, nil, targets))
		f.rewindIfUntainted(targets)
	}

	waves := f.remaining()
	trials := f.editor().trials(nodes, f.record.Targets, waves, f.markRun())
	f.known = append(f.known, f.missingExecutables()...)
	if !f.offline {
		if err := f.askCluster(ctx, nodes, slices.Sorted(maps.Keys(namespaces)), trials); err != nil {
			return nil, err
		}
	}
	preview.Report = f.predict(precheck.Input{Waves: waves, Known: f.known})
	for i, finding := range preview.Findings {
		if f.waits && finding.Code == checks.OutsideWindow {
			preview.Findings[i].Fix = "none is needed: the run waits for the window, and checks again when it opens."
		}
	}
	f.idle = f.findsNoWork(trials, preview.Report)
	return preview, nil
}

// targetsIn returns, by name, the targets that exist.
func (f *forecast) targetsIn(snapshot *cluster.Snapshot) map[string]*corev1.Node {
	nodes := map[string]*corev1.Node{}
	for _, name := range f.record.Targets {
		if node := snapshot.Node(name); node != nil {
			nodes[name] = node
		}
	}
	return nodes
}

func (f *forecast) findsNoWork(trials []trial, report *checks.Report) bool {
	return len(trials) == 0 && len(report.Moves) == 0 && !f.resumes &&
		!hasStep(f.plan.Steps, plan.StepRun) &&
		hasStep(f.plan.Steps, plan.StepTaint, plan.StepDrain, plan.StepUntaint)
}

// connect refuses the wrong context before any request is made to it.
func (f *forecast) connect(ctx context.Context) (err error) {
	if want := f.plan.Context; want != "" && want != f.Context {
		return &InputError{because(ReasonContext,
			fmt.Sprintf("plan %s runs only against context %q, and this is %q", f.name, want, f.Context),
			fmt.Sprintf("Pass --context %s, or change the plan's context.", want))}
	}
	f.where, err = f.reach(ctx)
	return err
}

// predict runs the pre-check on the cluster as it is now. It fills in all of the input that the run knows.
func (f *forecast) predict(in precheck.Input) (report *checks.Report) {
	in.Plan, in.Targets, in.Self = f.plan, f.record.Targets, f.Pod
	in.Now, in.WindowWarns = now(), f.readOnly || f.waits
	f.view(func(snapshot *cluster.Snapshot) {
		in.Snapshot = snapshot
		report = precheck.Run(in)
	})
	return report
}
