package nodeedit

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/mark"
)

// IsCompanion reports whether the node has this NoSchedule taint only because a run was asked for NoExecute.
// Whoever removes that NoExecute expects its companion to go with it.
func IsCompanion(node *corev1.Node, t corev1.Taint) bool {
	if t.Effect != noSchedule || mark.TaintSlot(corev1.Taint{Key: t.Key, Effect: noExecute}).Get(node) == nil {
		return false
	}
	if _, run := companionAuthor(node, t); run == nil || removedSince(node, t, run.Started) {
		return false
	}
	// One that took the place of another value is a companion if that was.
	for seen := []string{}; !slices.Contains(seen, t.Value); {
		seen = append(seen, t.Value)
		_, run := companionAuthor(node, t)
		if run == nil {
			return false
		}
		wrote := run.Changes[slices.IndexFunc(run.Changes, func(c mark.Change) bool { return c.Slot == mark.TaintSlot(t) })]
		if wrote.Before == nil {
			return true
		}
		t.Value = *wrote.Before
	}
	return false
}

// removedSince reports whether a later run took the taint off. If it is there all the same, another writer has put it back.
func removedSince(node *corev1.Node, t corev1.Taint, since time.Time) bool {
	return slices.ContainsFunc(mark.Plans(node), func(name string) bool {
		m, _ := mark.Read(node, name)
		return m != nil && slices.ContainsFunc(m.Runs, func(run mark.Run) bool {
			return run.Started.After(since) && slices.ContainsFunc(run.Changes, func(c mark.Change) bool { return c.Slot == mark.TaintSlot(t) && c.After == nil })
		})
	})
}

// companionAuthor finds the run that wrote the taint as the companion of its NoExecute.
func companionAuthor(node *corev1.Node, t corev1.Taint) (plan string, run *mark.Run) {
	for _, name := range mark.Plans(node) {
		m, _ := mark.Read(node, name)
		if run := m.Author(t); run != nil && run.Companion && run == m.Author(corev1.Taint{Key: t.Key, Value: t.Value, Effect: noExecute}) {
			return name, run
		}
	}
	return "", nil
}

// disownCompanion takes the taint off the node and out of the mark of the run that wrote it as a companion.
// The caller writes it back in the same patch, as its own plan's, so that it outlasts the NoExecute.
func disownCompanion(e *mark.Editor, t corev1.Taint) {
	node, slot := e.Node(), mark.TaintSlot(t)
	// A taint with another value has taken its place, and is not ours to touch.
	if value := e.Get(slot); value != nil && *value != t.Value {
		return
	}
	for name, run := companionAuthor(node, t); run != nil; name, run = companionAuthor(node, t) {
		author, err := mark.Edit(node, name, *run)
		if err != nil {
			return
		}
		// The first is for a mark that has outlived the taint, which an empty slot would leave as it is.
		author.Set(slot, &t.Value)
		author.Set(slot, nil)
		*node = *author.Node()
	}
}

// removals returns the node's taints that match, and the companions of those.
func removals(e *mark.Editor, patterns []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(e.Taints(), func(t corev1.Taint) bool {
		return !slices.ContainsFunc(patterns, func(r corev1.Taint) bool {
			return r.Key == t.Key && (r.Effect == "" || r.Effect == t.Effect || r.Effect == noExecute && IsCompanion(e.Node(), t))
		})
	})
}
