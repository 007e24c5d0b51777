package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/words"
)

// chooseUndo finds the run to undo. With no record to say which, it is the latest that the nodes' marks name.
func (s *session) chooseUndo(ctx context.Context, wanted string) (*undo, error) {
	found, err := s.store.get(ctx, s.name)
	if err != nil {
		return nil, err
	}
	if errors.Is(found.unreadable, mark.ErrNewer) {
		return nil, because(ReasonRecord, found.unreadable.Error())
	}
	runs, marked, err := s.markedRuns()
	if err != nil {
		return nil, err
	}
	u := &undo{session: s, timeout: defaultTimeout}
	switch s.record = found.record; {
	case found.unfinished():
		u.run = s.record.Run
	case found.record != nil:
		u.run = s.record.LastChange
	case len(marked) == 0 && found.unreadable == nil:
		return nil, &InputError{noSuchRun(s.name, s.store.namespace)}
	default:
		s.emit(Notice{Reason: ReasonRecord, Message: "the run record is missing or damaged, so the nodes' annotations say what to undo"})
		s.record = newRecord(nil, marked)
		if len(runs) > 0 {
			s.record.Run, s.record.Started = runs[len(runs)-1].ID, runs[len(runs)-1].Started
		}
		s.record.version, s.record.Baseline = found.version, &gates.Baseline{}
		s.record.noteChange()
		u.run = s.record.Run
	}
	if wanted != "" && wanted != u.run {
		if !slices.ContainsFunc(runs, func(r mark.Run) bool { return r.ID == wanted }) {
			return nil, &InputError{because(ReasonRecord, fmt.Sprintf("no node has changes of run %q; %s", wanted, runsInPlace(runs)))}
		}
		if found.unfinished() {
			return nil, &InputError{because(ReasonRecord, fmt.Sprintf("run %s is unfinished: finish it or roll it back first", u.run))}
		}
		u.run = wanted
	}
	// A record that was lost before the latest run began does not know of the runs before it.
	if u.run == "" && len(runs) > 0 {
		u.run = runs[len(runs)-1].ID
	}
	if i := slices.IndexFunc(runs, func(r mark.Run) bool { return r.ID == u.run }); i >= 0 && u.run != s.record.Run {
		u.started = runs[i].Started
	}
	if p, err := s.record.plan(); err == nil {
		u.timeout = p.Gates.Timeout
	}
	return u, nil
}

// markedRuns returns the runs that have left a mark, oldest first, and the nodes that have one.
func (s *session) markedRuns() (runs []mark.Run, marked []string, err error) {
	var nodes []*corev1.Node
	var unlisted bool
	s.live.View(func(snapshot *cluster.Snapshot) { nodes, unlisted = snapshot.Nodes(), snapshot.Lacks(cluster.Nodes) })
	if unlisted || slices.Contains(s.live.Unwatched(), corev1.Resource(string(cluster.Nodes))) {
		return nil, nil, because(ReasonAPI, "your role may not list and watch nodes, which a rollback needs")
	}
	for _, node := range nodes {
		m, readErr := mark.Read(node, s.name)
		if errors.Is(readErr, mark.ErrNewer) {
			return nil, nil, because(ReasonRecord, readErr.Error())
		}
		if readErr != nil {
			marked = append(marked, node.Name)
		}
		if m == nil {
			continue
		}
		if m.StateNamespace != "" && m.StateNamespace != s.store.namespace {
			return nil, nil, &InputError{because(ReasonRecord, fmt.Sprintf(
				"%s keeps its record in namespace %s: pass --state-namespace %[2]s", s.name, m.StateNamespace))}
		}
		marked = append(marked, node.Name)
		for _, run := range m.Runs {
			if !slices.ContainsFunc(runs, func(r mark.Run) bool { return r.ID == run.ID }) {
				runs = append(runs, run)
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b mark.Run) int { return a.Started.Compare(b.Started) })
	return runs, marked, nil
}

func runsInPlace(runs []mark.Run) string {
	if len(runs) == 0 {
		return "none of this plan's changes are in place"
	}
	var ids []string
	for _, run := range slices.Backward(runs) {
		ids = append(ids, run.ID)
	}
	return "changes are in place from run " + words.Some(ids) + ", which --run undoes"
}

func (s *session) nothingToUndo(run string) string {
	runs, _, _ := s.markedRuns() // It has been read without error before.
	if run == "" {
		return "no run of this plan has changed anything"
	}
	return fmt.Sprintf("run %s has nothing left to undo; %s", run, runsInPlace(runs))
}
