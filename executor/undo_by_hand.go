package executor

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/mark"
)

// leave notes what stays on a node, with the kubectl commands that undo it.
func (u *undo) leave(name string, node *corev1.Node, why string) {
	left := NodeChanges{Node: name, Changes: []string{}, Kept: why}
	if node != nil {
		changes := stillOn(node, u.markOf(node).Run(u.run))
		left.Changes = append(left.Changes, phrases(changes)...)
		for _, c := range changes {
			left.Undo = append(left.Undo, kubectlUndo(name, c))
		}
		if m, _ := mark.Read(node, u.name); m != nil && len(m.Runs) == 1 {
			left.Undo = append(left.Undo, []string{"annotate", "node", name, mark.Prefix + u.name + "-"})
		}
	}
	u.left[name] = left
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
		if taint.Effect == noExecute {
			taint.Effect = hard
		}
		return []string{verb, "node", node, taint.ToString(), "--overwrite"}
	case c.Before == nil:
		return []string{verb, "node", node, c.Key + "-"}
	}
	return []string{verb, "node", node, c.Key + "=" + *c.Before, "--overwrite"}
}
