package nodeedit

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

// Play returns a copy of the node as a run would leave it that takes it through these waves. The conflict is the first that the run would meet.
func (ed Edits) Play(node *corev1.Node, waves []plan.Wave, run mark.Run) (_ *corev1.Node, conflict *Conflict, _ error) {
	for _, w := range waves {
		for _, edit := range ed.Of(w) {
			edited, err := edit.Apply(node, ed.Plan.Name, run)
			if err != nil {
				return nil, nil, err
			}
			node = edited.Node
			conflict = cmp.Or(conflict, edited.Conflict)
		}
	}
	return node, conflict, nil
}
