package executor

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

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
			Message: fmt.Sprintf("Plan %s has changed, and a run of it as it was is unfinished\nrun %s, by %s", f.name, found.record.Run, found.record.By),
			Fix:     "finish that run with the plan as it was, or roll it back first.\ntaintctl rollback " + f.name,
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

// remaining returns the waves that the record has yet to get through, without the nodes that need nothing more.
func (f *forecast) remaining() []plan.Wave {
	rec := f.record
	waves := slices.Clone(f.waves[rec.Wave:])
	if b := rec.Batch; b != nil && len(waves) > 0 && waves[0].Batch > 0 {
		first := waves[0]
		whole := f.waves[first.Index-first.Inner:][:len(f.plan.Steps[first.Step].Steps)]
		waves = slices.Concat(onNodes(whole[first.Inner:], b.Nodes), onNodes(whole, b.Rest), waves[len(whole)-first.Inner:])
	}
	passed := map[int]sets.Set[string]{}
	left := waves[:0]
	for _, w := range waves {
		if passed[w.Step] == nil {
			passed[w.Step] = sets.New(rec.passed(f.plan, w.Step)...)
		}
		had := len(w.Nodes)
		if len(passed[w.Step]) > 0 {
			w.Nodes = slices.DeleteFunc(slices.Clone(w.Nodes), passed[w.Step].Has)
		}
		if len(w.Nodes) > 0 || had == 0 && w.Batch == 0 {
			left = append(left, w)
		}
	}
	return left
}

func onNodes(waves []plan.Wave, nodes []string) []plan.Wave {
	waves = slices.Clone(waves)
	for i := range waves {
		waves[i].Nodes = nodes
	}
	return waves
}
