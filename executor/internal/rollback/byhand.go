package rollback

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/opening"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// byHand lists what stays on a node, which may be nil, with the kubectl commands that undo it.
func (c Changes) byHand(name string, node *corev1.Node, why string) event.NodeChanges {
	left := event.NodeChanges{Node: name, Changes: []string{}, Kept: why}
	if node == nil {
		return left
	}
	for _, change := range c.on(node) {
		if d, ofDevice := change.Device(); ofDevice && change.After != nil {
			rules := []string{"delete", "devicetaintrules", "--ignore-not-found"}
			for _, name := range d.Names() {
				rules = append(rules, d.RuleName(node, name))
			}
			left.Undo = append(left.Undo, rules)
		}
		left.Changes, left.Undo = append(left.Changes, change.String()), append(left.Undo, kubectlUndo(name, change))
	}
	if m, _ := mark.Read(node, c.Plan); m != nil && len(m.Runs) == 1 {
		left.Undo = append(left.Undo, []string{"annotate", "node", name, mark.Prefix + c.Plan + "-"})
	}
	return left
}

// withObjections adds to a failed write what speaks against opening the node, since it may have failed before that was asked.
func (c Changes) withObjections(err error, snapshot *cluster.Snapshot, node *corev1.Node, now time.Time) error {
	if node == nil || failure.Findings(err) != nil {
		return err
	}
	if blocked := failure.Blocked(opening.Findings(c.objectionsTo(snapshot, node, now))); blocked != nil {
		return fmt.Errorf("%w; %w", err, blocked)
	}
	return err
}

// notWritten is byHand for a node whose write failed. One that was to stay closed is no safer to open for that.
func (c Changes) notWritten(name string, node *corev1.Node, keepClosed bool, err error) event.NodeChanges {
	if keepClosed {
		return c.byHand(name, node, whyClosed(c.Record, name)+"; "+err.Error())
	}
	left := c.byHand(name, node, err.Error())
	// A refusal of taintctl's own says that the node is in use, and after a lost lock another process may have it.
	left.SafeToUndo = failure.Findings(err) == nil && !failure.Stops(err)
	return left
}

func kubectlUndo(node string, c mark.Change) []string {
	verb := map[mark.Field]string{mark.Taint: "taint", mark.Label: "label", mark.Annotation: "annotate"}[c.Field]
	switch {
	case c.Field == mark.Cordon && c.Before == nil:
		return []string{"uncordon", node}
	case c.Field == mark.Cordon:
		return []string{"cordon", node}
	case c.Field == mark.Taint && c.Before == nil:
		return []string{verb, "node", node, c.Key + ":" + string(c.Effect) + "-"}
	case c.Field == mark.Taint:
		taint := corev1.Taint{Key: c.Key, Value: *c.Before, Effect: c.Effect}
		if taint.Effect == corev1.TaintEffectNoExecute {
			taint.Effect = corev1.TaintEffectNoSchedule
		}
		return []string{verb, "node", node, taint.ToString(), "--overwrite"}
	case c.Before == nil:
		return []string{verb, "node", node, c.Key + "-"}
	}
	return []string{verb, "node", node, c.Key + "=" + *c.Before, "--overwrite"}
}
