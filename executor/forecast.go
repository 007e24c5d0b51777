package executor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/kubectl/pkg/drain"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/process"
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
	waves := f.remaining()
	preview := &Preview{Plan: f.plan, Cluster: f.where, Total: len(f.waves), Done: f.record.done(), States: map[string]NodeState{}}

	nodes, namespaces := map[string]*corev1.Node{}, map[string]bool{}
	f.view(func(snapshot *cluster.Snapshot) {
		preview.Cluster.Nodes = len(snapshot.Nodes())
		for _, name := range f.record.Targets {
			if node := snapshot.Node(name); node != nil {
				nodes[name] = node
			}
			for _, pod := range snapshot.PodsOn(name) {
				if snapshot.WorkloadOf(pod).Kind != "DaemonSet" && !pod.Mirror {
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
		preview.Resumes = new(describe(f.name, f.record, nil, slices.Collect(maps.Values(nodes))))
	}

	trials := f.editor().trials(nodes, f.record.Targets, waves, f.markRun())
	f.known = append(f.known, f.missingExecutables()...)
	if !f.offline {
		if err := f.askCluster(ctx, nodes, slices.Sorted(maps.Keys(namespaces)), trials); err != nil {
			return nil, err
		}
	}
	preview.Report = f.precheck(waves, f.readOnly || f.waits, f.known)
	f.idle = len(trials) == 0 && len(preview.Moves) == 0 && !f.resumes &&
		!hasStep(f.plan.Steps, func(s plan.Step) bool { return s.Kind == plan.StepRun }) &&
		hasStep(f.plan.Steps, func(s plan.Step) bool { return s.Effect != "" || s.Kind == plan.StepUntaint })
	return preview, nil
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
		targets, findings := checks.Targets(f.plan, snapshot)
		f.record, f.known = newRecord(found.record, targets), append(f.known, findings...)
	})
	f.record.Plan = current
	// Of an earlier attempt's done nodes, only those that this plan would do again count.
	keys := map[string]bool{}
	for i := range f.plan.Steps {
		keys[eachKey(f.plan, i)] = keys[eachKey(f.plan, i)] || f.plan.Steps[i].Kind == plan.StepEach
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
	severity := checks.Blocker
	if f.readOnly {
		severity = checks.Warning
	}
	f.known = append(f.known, forbidden(missing, severity)...)
	if !slices.Contains(missing, right{Verb: "patch", Resource: "nodes"}) {
		f.known = append(f.known, f.dryRun(ctx, trials)...)
	}

	if hasStep(f.plan.Steps, func(s plan.Step) bool { return s.Kind == plan.StepDrain }) {
		if api, err := drain.CheckEvictionSupport(f.Client); err == nil && api.Empty() {
			f.known = append(f.known, checks.Finding{
				Code: checks.Forbidden, Severity: checks.Blocker, Nodes: []string{},
				Message: "this cluster does not serve the Eviction API, and taintctl never deletes a pod",
				Fix:     "Leave the drain out of the plan.",
			})
		}
	}
	return nil
}

func (f *forecast) missingExecutables() []checks.Finding {
	var commands [][]string
	hasStep(f.plan.Steps, func(s plan.Step) bool {
		if s.Kind == plan.StepRun {
			commands = append(commands, s.Command)
		}
		return false
	})
	for _, gate := range f.plan.Gates.Commands {
		commands = append(commands, gate.Command)
	}
	var findings []checks.Finding
	seen := map[string]bool{}
	for _, argv := range commands {
		_, err := process.Command{Argv: argv, Dir: f.plan.Dir}.Path()
		if err == nil || seen[argv[0]] {
			continue
		}
		seen[argv[0]] = true
		finding := checks.Finding{
			Code: checks.MissingExecutable, Severity: checks.Blocker, Nodes: []string{},
			Message: fmt.Sprintf("the plan runs %s, which is not executable", argv[0]),
			Fix:     "Make it executable.\nchmod +x " + argv[0],
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
			finding.Message = fmt.Sprintf("the plan runs %s, which was not found", argv[0])
			finding.Fix = "Install it or correct the name. A name with a slash is relative to the plan's folder, any other is looked for on the PATH, and no shell splits it."
		}
		findings = append(findings, finding)
	}
	return findings
}
