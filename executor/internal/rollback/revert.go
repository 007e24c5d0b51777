package rollback

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
)

// Revert is the edit that undoes a run on one node. Its zero value undoes all that the node's own mark lists.
type Revert struct {
	// recalled stands in for a mark that the node has lost, unless it is nil.
	recalled *mark.Mark
	// keepClosed leaves what keeps pods off the node.
	keepClosed bool
	weakened   []corev1.Taint
}

// Edit may be applied again after a conflict or a lost reply.
func (r *Revert) Edit(e *mark.Editor) *nodeedit.Conflict {
	if r.recalled != nil {
		e.Recall(*r.recalled)
	}
	if weakened := e.Revert(r.keeps); weakened != nil {
		r.weakened = weakened
	}
	return nil
}

// keeps picks what a node that stays closed keeps: all but a NoExecute taint, and a PreferNoSchedule that the run added.
func (r *Revert) keeps(c mark.Change) bool {
	return r.keepClosed && c.Effect != corev1.TaintEffectNoExecute && (c.Effect != corev1.TaintEffectPreferNoSchedule || c.After == nil)
}

// Weakened says why a NoExecute taint that the run removed is not back as it was. It is empty if there was none.
func (r *Revert) Weakened() string {
	if len(r.weakened) == 0 {
		return ""
	}
	return r.weakened[0].ToString() + " came back as NoSchedule, because NoExecute would delete the pods that have arrived since; a plan with a NoExecute drain restores it safely"
}

// staysClosed lists the nodes that are unwell, or whose hook has no recorded success.
func staysClosed(record *state.Record) []string {
	return slices.Concat(record.UnfinishedHooks(), names.Without(slices.Sorted(maps.Keys(record.Unwell)), record.Gone))
}

// whyClosed is for one of those nodes.
func whyClosed(record *state.Record, node string) string {
	switch {
	case slices.Contains(record.HooksToRetry(), node):
		return "its hook did not succeed, so it may not be fit to run pods"
	case record.Unwell[node] != "":
		return "it may not be fit to run pods: " + record.Unwell[node]
	}
	return "its hook has ended, but it was not yet seen to be back and Ready"
}
