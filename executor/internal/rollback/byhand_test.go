package rollback

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/test/plantest"
)

func TestAFailedWriteDoesNotMakeAClosedNodeSafeToOpen(t *testing.T) {
	c, refused := Changes{Record: &state.Record{Unwell: map[string]string{"n1": "it is not Ready"}}}, errors.New("refused")
	if left := c.notWritten("n1", nil, true, refused); left.SafeToUndo || left.Kept != "it may not be fit to run pods: it is not Ready; refused" {
		t.Errorf("a node that was to stay closed is left as %+v", left)
	}
	if left := c.notWritten("n2", nil, false, refused); !left.SafeToUndo || left.Kept != "refused" {
		t.Errorf("a node that was to be opened is left as %+v", left)
	}
	inUse := failure.BlockedBy(checks.NodeClaimed, nil, "the plan patch relies on n2", "wait.")
	for _, err := range []error{fmt.Errorf("writing n2: %w", inUse), failure.Stop(event.ReasonAPI, "the lock was lost")} {
		if left := c.notWritten("n2", nil, false, err); left.SafeToUndo {
			t.Errorf("a node that another run may need is left as %+v", left)
		}
	}
}

func TestAWriteThatFailedEarlyStillHeedsARunningHook(t *testing.T) {
	node := clustertest.Node("n1")
	drain := plantest.Parse(t, "purpose: maintenance\nsteps: [drain: {evict: all}]")
	for _, edit := range (nodeedit.Edits{Plan: drain}).Of(drain.Waves([]string{"n1"})[0]) {
		edited, err := edit.Apply(node, drain.Name, mark.Run{ID: "r1"})
		if err != nil {
			t.Fatal(err)
		}
		node = edited.Node
	}
	c, timedOut := Changes{Plan: drain.Name, Run: "r1", Record: &state.Record{}}, errors.New("timed out")
	for phase, safe := range map[corev1.PodPhase]bool{corev1.PodRunning: false, corev1.PodSucceeded: true} {
		hook := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "hook", Labels: map[string]string{cluster.HookOf: "patch"}},
			Spec:       corev1.PodSpec{NodeName: "n1"}, Status: corev1.PodStatus{Phase: phase},
		}
		err := c.withObjections(timedOut, cluster.FromObjects(node, hook), node, clustertest.Now())
		if left := c.notWritten("n1", node, false, err); left.SafeToUndo != safe || !errors.Is(err, timedOut) {
			t.Errorf("with a hook that is %s, the node is left as %+v", phase, left)
		}
	}
}

func TestAWriteThatWasCancelledForALostLockSaysSo(t *testing.T) {
	ctx, giveUp := context.WithCancelCause(t.Context())
	lost := failure.Stop(event.ReasonAPI, "the lock was lost")
	giveUp(lost)
	if err := new(Rollback).whyNotWritten(ctx, "n1", ctx.Err()); !errors.Is(err, lost) {
		t.Errorf("the write failed with %v", err)
	}
}
