package nodeedit

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/plantest"
)

func TestAnotherWritersTaintIsNoCompanionThoughAnOldMarkNamesIt(t *testing.T) {
	ed, node := Edits{Plan: plantest.Parse(t, "requestedEffect: NoExecute\nsteps: [drain]")}, &corev1.Node{}
	apply := func(e Edit, name string, second int64) {
		edited, err := e.Apply(node, name, mark.Run{ID: "run", Started: time.Unix(second, 0)})
		if err != nil {
			t.Fatal(err)
		}
		node = edited.Node
	}
	hard := ed.Plan.Taints[0].With(noSchedule)
	apply(ed.Taint(noExecute), "evict", 1)
	if !IsCompanion(node, hard) {
		t.Error("what was written with NoExecute is no companion")
	}
	both := node.Spec.Taints
	apply(ed.Untaint(plan.Wave{Action: plan.Step{Remove: []corev1.Taint{{Key: hard.Key}}}}), "untaint-1", 2)
	node.Spec.Taints = both
	if IsCompanion(node, hard) {
		t.Error("what another writer put back is a companion")
	}
}
