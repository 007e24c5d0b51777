package mark

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func taintSlot(effect corev1.TaintEffect) Slot { return Slot{Field: Taint, Key: "k", Effect: effect} }

func keepNothing(Change) bool { return false }

// as applies one edit for a run, through the stored annotation.
func as(t *testing.T, node *corev1.Node, run string, edit func(*Editor)) *corev1.Node {
	t.Helper()
	e, err := Edit(node, "plan", Run{ID: run})
	if err != nil {
		t.Fatal(err)
	}
	edit(e)
	return e.Node()
}

func expect(t *testing.T, node *corev1.Node, marked bool, taints ...string) {
	t.Helper()
	var got []string
	for _, taint := range node.Spec.Taints {
		got = append(got, taint.ToString())
	}
	if diff := cmp.Diff(taints, got); diff != "" {
		t.Errorf("taints (-want +got):\n%s", diff)
	}
	if _, has := node.Annotations[Prefix+"plan"]; has != marked {
		t.Errorf("annotations are %v, and marked should be %t", node.Annotations, marked)
	}
}

func promote(e *Editor) {
	e.Set(taintSlot(corev1.TaintEffectPreferNoSchedule), nil)
	e.Set(taintSlot(corev1.TaintEffectNoSchedule), new("v"))
}

func revert(e *Editor) { e.Revert(keepNothing) }

func tainted(effect corev1.TaintEffect) *corev1.Node {
	return &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "k", Value: "v", Effect: effect}}}}
}

func TestRevertUndoesOneRunAndLeavesTheEarlier(t *testing.T) {
	node := as(t, &corev1.Node{}, "1", func(e *Editor) { e.Set(taintSlot(corev1.TaintEffectPreferNoSchedule), new("v")) })
	node = as(t, node, "2", promote)
	expect(t, node, true, "k=v:NoSchedule")
	node = as(t, node, "2", revert)
	expect(t, node, true, "k=v:PreferNoSchedule")
	expect(t, as(t, node, "1", revert), false)
}

func TestRevertLeavesAValueThatAnotherWriterChanged(t *testing.T) {
	node := as(t, &corev1.Node{}, "1", promote)
	node.Spec.Taints[0].Value = "theirs"
	expect(t, as(t, node, "1", revert), false, "k=theirs:NoSchedule")
}

func TestRevertNeverWritesNoExecute(t *testing.T) {
	node := as(t, tainted(corev1.TaintEffectNoExecute), "1", func(e *Editor) { e.Set(taintSlot(corev1.TaintEffectNoExecute), nil) })
	node = as(t, node, "1", func(e *Editor) {
		if weakened := e.Revert(keepNothing); len(weakened) != 1 {
			t.Errorf("weakened %v", weakened)
		}
	})
	expect(t, node, false, "k=v:NoSchedule")
}

func TestLiftGivesBackTheSoftTaintThatItReplaced(t *testing.T) {
	node := as(t, tainted(corev1.TaintEffectPreferNoSchedule), "1", promote)
	expect(t, as(t, node, "1", (*Editor).Lift), false, "k=v:PreferNoSchedule")
}

func TestLiftDoesNotBringBackWhatThePlanRemoved(t *testing.T) {
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute} {
		node := as(t, tainted(effect), "1", func(e *Editor) { e.Set(taintSlot(effect), nil) })
		expect(t, as(t, node, "2", (*Editor).Lift), true)
	}
}

func TestLiftOfAnEarlierRunCanBeReverted(t *testing.T) {
	node := as(t, as(t, &corev1.Node{}, "1", promote), "2", (*Editor).Lift)
	if m, _ := Read(node, "plan"); len(m.Net()) != 0 {
		t.Errorf("net changes are %v", m.Net())
	}
	expect(t, as(t, node, "2", revert), true, "k=v:NoSchedule")
}

func TestMarkDoesNotGrowWhenAnotherWriterKeepsRemovingTheTaint(t *testing.T) {
	node := &corev1.Node{}
	for _, run := range []string{"1", "2", "3"} {
		node.Spec.Taints = nil
		node = as(t, node, run, promote)
	}
	if m, _ := Read(node, "plan"); len(m.Runs) != 1 || m.Author(node.Spec.Taints[0]).ID != "3" {
		t.Errorf("runs are %+v", m.Runs)
	}
}

func TestPatchIsGuardedAndNamesOnlyWhatChanged(t *testing.T) {
	from := &corev1.Node{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7", Labels: map[string]string{"stays": "", "goes": ""}}}
	if patch := Patch(from, from); patch != nil {
		t.Errorf("no change gave %s", patch)
	}
	to := from.DeepCopy()
	delete(to.Labels, "goes")
	if got, want := string(Patch(from, to)), `{"metadata":{"resourceVersion":"7","labels":{"goes":null}}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestUnreadableMarksAreRefused(t *testing.T) {
	read := func(value string) error {
		_, err := Read(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{Prefix + "plan": value}}}, "plan")
		return err
	}
	if err := read(`{"format":2,"runs":"another type"}`); !errors.Is(err, ErrNewer) {
		t.Errorf("a newer format gave %v", err)
	}
	for _, value := range []string{"", "{", "{}", `{"format":1,"runs":7}`} {
		if err := read(value); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%q gave %v", value, err)
		}
	}
}
