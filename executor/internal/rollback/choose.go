package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/words"
)

// Choice is the run to undo.
type Choice struct {
	// Run has no ID if no run has changed anything, and a start only if it is not the record's.
	Run    mark.Run
	Record *state.Record
	// marked lists the runs that have left a mark, oldest first.
	marked []mark.Run
}

// Choose finds the run of the named plan to undo: the wanted one, or else the latest that changed anything.
// With no record to say which that is, it is the latest that the nodes' marks name.
func Choose(ctx context.Context, store state.Store, watcher *live.Watcher, name, wanted string, now time.Time, emit func(event.Data)) (Choice, error) {
	found, err := store.Get(ctx, name)
	if err != nil {
		return Choice{}, err
	}
	if errors.Is(found.Unreadable, mark.ErrNewer) {
		return Choice{}, found.Err()
	}
	runs, nodes, err := markedRuns(watcher, name, store.Namespace)
	if err != nil {
		return Choice{}, err
	}
	c := Choice{Record: found.Record, marked: runs}
	switch {
	case found.Unfinished():
		c.Run.ID = c.Record.Run
	case found.Record != nil:
		c.Run.ID = c.Record.LastChange
	case len(nodes) == 0 && found.Unreadable == nil && !HasReleasedPods(watcher, name):
		return c, failure.NoSuchRun(name, store.Namespace)
	default:
		emit(event.Notice{Reason: event.ReasonRecord, Message: "the run record is missing or damaged, so the nodes' annotations say what to undo"})
		c.Record = state.FromMarks(found, nodes, runs, now)
		c.Run.ID = c.Record.Run
	}
	switch {
	case wanted == "" && c.Run.ID == "" && len(runs) > 0:
		// A record that was lost before the latest run began does not know of the runs before it.
		c.Run.ID = runs[len(runs)-1].ID
	case wanted == "" || wanted == c.Run.ID:
	case indexOf(runs, wanted) < 0:
		return c, failure.Input(event.ReasonRecord, fmt.Sprintf("no node has changes of run %q; %s", wanted, c.runsInPlace()))
	case found.Unfinished():
		return c, failure.Input(event.ReasonRecord, fmt.Sprintf("run %s is unfinished: finish it or roll it back first", c.Run.ID))
	default:
		c.Run.ID = wanted
	}
	if i := indexOf(runs, c.Run.ID); i >= 0 && c.Run.ID != c.Record.Run {
		c.Run.Started = runs[i].Started
	}
	return c, nil
}

// HasReleasedPods reports whether a run of the named plan has left any. They say by themselves what to put back.
func HasReleasedPods(watcher *live.Watcher, name string) (found bool) {
	watcher.View(func(snapshot *cluster.Snapshot) {
		found = slices.ContainsFunc(snapshot.ReleasedPods(), func(pod *cluster.Pod) bool { return pod.Release.Plan == name })
	})
	return found
}

func indexOf(runs []mark.Run, id string) int {
	return slices.IndexFunc(runs, func(r mark.Run) bool { return r.ID == id })
}

// markedRuns returns the runs that have left a mark, oldest first, and the nodes that have one.
func markedRuns(watcher *live.Watcher, name, namespace string) (runs []mark.Run, marked []string, err error) {
	var nodes []*corev1.Node
	var unlisted bool
	watcher.View(func(snapshot *cluster.Snapshot) { nodes, unlisted = snapshot.Nodes(), snapshot.Lacks(cluster.Nodes) })
	if unlisted || slices.Contains(watcher.Unwatched(), corev1.Resource(string(cluster.Nodes))) {
		return nil, nil, failure.Because(event.ReasonAPI, "your role may not list and watch nodes, which a rollback needs")
	}
	for _, node := range nodes {
		m, err := mark.Read(node, name)
		if errors.Is(err, mark.ErrNewer) {
			return nil, nil, failure.Because(event.ReasonRecord, err.Error())
		}
		if err != nil || m != nil {
			marked = append(marked, node.Name)
		}
		if m == nil {
			continue
		}
		if m.StateNamespace != "" && m.StateNamespace != namespace {
			return nil, nil, failure.Input(event.ReasonRecord, fmt.Sprintf("%s keeps its record in namespace %s: pass --state-namespace %[2]s", name, m.StateNamespace))
		}
		for _, run := range m.Runs {
			if indexOf(runs, run.ID) < 0 {
				runs = append(runs, run)
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b mark.Run) int { return a.Started.Compare(b.Started) })
	return runs, marked, nil
}

func (c Choice) runsInPlace() string {
	if len(c.marked) == 0 {
		return "none of this plan's changes are in place"
	}
	var ids []string
	for _, run := range slices.Backward(c.marked) {
		ids = append(ids, run.ID)
	}
	return "changes are in place from run " + words.Some(ids) + ", which --run undoes"
}

// NothingToUndo tells the operator that the chosen run has no change in place, and which runs have.
func (c Choice) NothingToUndo() string {
	if c.Run.ID == "" {
		return "no run of this plan has changed anything"
	}
	return fmt.Sprintf("run %s has nothing left to undo; %s", c.Run.ID, c.runsInPlace())
}
