package executor

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/precheck"
	"github.com/taintctl/taintctl/internal/words"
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
	if err := f.chooseRun(ctx); err != nil {
		return nil, err
	}
	f.waves = f.plan.Waves(f.record.Targets)
	if f.record.Wave > len(f.waves) {
		return nil, because(ReasonRecord, "the run record does not match its plan: roll the run back, and start again")
	}
	preview := &Preview{Plan: f.plan, Cluster: f.where, Total: len(f.waves), Done: f.record.done(), States: map[string]NodeState{}}

	nodes, namespaces := map[string]*corev1.Node{}, map[string]bool{}
	f.view(func(snapshot *cluster.Snapshot) {
		preview.Cluster.Nodes = len(snapshot.Nodes())
		for _, name := range f.record.Targets {
			if node := snapshot.Node(name); node != nil {
				nodes[name] = node
			}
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
			preview.Findings[i].Fix = "None is needed: the run waits for the window, and checks again when it opens."
		}
	}
	f.idle = len(trials) == 0 && len(preview.Moves) == 0 && !f.resumes &&
		!hasStep(f.plan.Steps, plan.StepRun) &&
		hasStep(f.plan.Steps, plan.StepTaint, plan.StepDrain, plan.StepUntaint)
	return preview, nil
}

// rewindIfUntainted goes through the plan again if another writer has removed a
// taint of this run. Just writing it back would skip the drain that made it safe.
func (f *forecast) rewindIfUntainted(nodes []*corev1.Node) {
	var untainted []string
	for _, node := range nodes {
		m, _ := mark.Read(node, f.name) // askCluster reports a mark that cannot be read.
		if run := m.Run(f.record.Run); run != nil && slices.ContainsFunc(run.Changes, func(c mark.Change) bool {
			return c.Field == mark.Taint && c.After != nil && !c.Stands(node)
		}) {
			untainted = append(untainted, node.Name)
		}
	}
	if len(untainted) > 0 {
		f.record.rewind(nodes, f.name)
		f.emit(Notice{Reason: ReasonRecord, Message: fmt.Sprintf(
			"another writer has removed this run's taint from %s, so it resumes from its first wave", words.Some(untainted))})
	}
}

// chooseRun takes up the plan's unfinished run, or opens a new one.
func (f *forecast) chooseRun(ctx context.Context) error {
	var found stored
	if !f.offline {
		var err error
		// A missing right is reported with the others.
		if found, err = f.store.get(ctx, f.name); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	if found.unreadable != nil {
		return because(ReasonRecord, found.unreadable.Error())
	}
	current, err := f.plan.MarshalJSON()
	if err != nil {
		return err
	}
	if found.unfinished() {
		if f.resumes = samePlan(found.record, current); f.resumes {
			f.record = found.record
			return nil
		}
		f.known = append(f.known, checks.Finding{
			Code: checks.NodeClaimed, Severity: checks.Blocker, Nodes: found.record.Targets,
			Message: fmt.Sprintf("plan %s has changed, and a run of it as it was is unfinished\nrun %s, by %s", f.name, found.record.Run, found.record.By),
			Fix:     "Finish that run with the plan as it was, or roll it back first.\ntaintctl rollback " + f.name,
		})
	}
	f.view(func(snapshot *cluster.Snapshot) {
		targets, findings := precheck.Targets(f.plan, snapshot)
		f.record, f.known = newRecord(found.record, targets), append(f.known, findings...)
	})
	f.record.Plan = current
	// Of an earlier attempt's done nodes, only those that this plan would do again count.
	keys := map[string]bool{}
	for i, s := range f.plan.Steps {
		if s.Kind == plan.StepEach {
			keys[eachKey(f.plan, i)] = true
		}
	}
	maps.DeleteFunc(f.record.Done, func(key string, _ []string) bool { return !keys[key] })
	return nil
}

// samePlan goes through the loader, so that a release which spells out a new default still resumes an older one's run.
func samePlan(r *record, current []byte) bool {
	p, err := r.plan()
	if err != nil {
		return false
	}
	stored, err := p.MarshalJSON()
	return err == nil && bytes.Equal(stored, current)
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
