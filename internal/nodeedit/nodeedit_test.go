package nodeedit

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/test/plantest"
)

func TestMain(m *testing.M) {
	// The same cases every time, unless the command line gives another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// sharedNode is a node with two writers. Theirs is what it would be had only the other one written.
type sharedNode struct {
	t      *rapid.T
	node   *corev1.Node
	theirs *corev1.Node
	// ourCordon says that the cordon is taintctl's. A second cordon on top of it leaves no trace, so none is tried.
	ourCordon bool
}

func (s *sharedNode) bump() {
	version, _ := strconv.Atoi(s.node.ResourceVersion)
	s.node.ResourceVersion = strconv.Itoa(version + 1)
}

// meddle lets the other writer make a few changes.
func (s *sharedNode) meddle() {
	for range rapid.IntRange(0, 2).Draw(s.t, "writes") {
		what := rapid.SampledFrom([]string{"taint", "label", "cordon"}).Draw(s.t, "what")
		key, on := rapid.SampledFrom([]string{"a", "b"}).Draw(s.t, "key"), rapid.Bool().Draw(s.t, "on")
		s.node = s.node.DeepCopy()
		for _, node := range []*corev1.Node{s.node, s.theirs} {
			switch {
			case what == "taint":
				node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
				if on {
					node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: noExecute, TimeAdded: new(metav1.Unix(1e9, 0))})
				}
			case what == "label" && on:
				metav1.SetMetaDataLabel(&node.ObjectMeta, key, "theirs")
			case what == "label":
				delete(node.Labels, key)
			case !s.ourCordon:
				node.Spec.Unschedulable = on
			}
		}
		s.bump()
	}
}

// write applies an edit as the executor does, with the other writer between its read and its patch, and replies that get lost.
func (s *sharedNode) write(e Edit) {
	for {
		read := s.node
		edited, err := e.Apply(read, "test", mark.Run{ID: "run"})
		if err != nil || edited.Conflict != nil {
			s.t.Fatal(err, edited.Conflict)
		}
		patch := mark.Patch(read, edited.Node)
		if patch == nil {
			return
		}
		s.meddle()
		before, _ := json.Marshal(s.node)
		after, err := jsonpatch.MergePatch(before, patch)
		patched := &corev1.Node{}
		if err != nil || json.Unmarshal(after, patched) != nil {
			s.t.Fatalf("patch %s does not apply: %v", patch, err)
		}
		if patched.ResourceVersion != s.node.ResourceVersion {
			continue
		}
		s.node = patched
		s.bump()
		for _, c := range edited.Changes {
			if c.Field == mark.Cordon {
				s.ourCordon = c.After != nil
			}
		}
		s.expectTheirsIntact()
		if !rapid.Bool().Draw(s.t, "reply lost") {
			return
		}
		s.meddle()
	}
}

func (s *sharedNode) expectTheirsIntact() {
	for _, taint := range s.theirs.Spec.Taints {
		if !slices.ContainsFunc(s.node.Spec.Taints, func(t corev1.Taint) bool { return cmp.Equal(t, taint) }) {
			s.t.Fatalf("their taint %v was lost", taint)
		}
	}
	for key, value := range s.theirs.Labels {
		if s.node.Labels[key] != value {
			s.t.Fatalf("their label %s was lost", key)
		}
	}
	if s.theirs.Spec.Unschedulable && !s.node.Spec.Unschedulable {
		s.t.Fatal("their cordon was undone")
	}
}

func TestAnotherWriterLosesNothingAndRollbackLeavesNothing(t *testing.T) {
	p := plantest.Parse(t, `
labels: {reserved: batch}
steps:
  - taint: {effect: PreferNoSchedule}
  - taint: {effect: NoSchedule}
  - drain: {effect: NoExecute, cordon: true, excludeFromLoadBalancers: 1s}
  - untaint`)
	var edits []Edit
	for _, w := range p.Waves([]string{"n1"}) {
		edits = append(edits, Edits{Plan: p}.Of(w)...)
	}
	rapid.Check(t, func(t *rapid.T) {
		s := &sharedNode{t: t, node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "1"}}, theirs: &corev1.Node{}}
		for _, e := range edits[:rapid.IntRange(0, len(edits)).Draw(t, "edits before the failure")] {
			s.meddle()
			s.write(e)
		}
		s.meddle()
		s.write(func(e *mark.Editor) *Conflict {
			e.Revert(func(mark.Change) bool { return false })
			return nil
		})
		s.theirs.ResourceVersion = s.node.ResourceVersion
		if diff := cmp.Diff(s.theirs, s.node, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("after the rollback (-theirs alone +got):\n%s", diff)
		}
	})
}

func TestTaintEdit(t *testing.T) {
	ed := Edits{Plan: plantest.Parse(t, "steps: [drain]")}
	for _, c := range []struct {
		has, writes corev1.TaintEffect
		value, want string
	}{
		{preferNoSchedule, noSchedule, "batch", "-dedicated=batch:PreferNoSchedule +dedicated=batch:NoSchedule"},
		{noSchedule, preferNoSchedule, "batch", ""},
		{noExecute, preferNoSchedule, "batch", ""},
		{noSchedule, noSchedule, "batch", ""},
		{noSchedule, noExecute, "batch", "+dedicated=batch:NoExecute"},
		{preferNoSchedule, noSchedule, "gpu", "taint-conflict: taint dedicated=gpu"},
	} {
		t.Run(fmt.Sprintf("%s over %s:%s", c.writes, c.value, c.has), func(t *testing.T) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
			node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: c.value, Effect: c.has}}
			edited, err := ed.Taint(c.writes).Apply(node, "test", mark.Run{ID: "run"})
			if err != nil {
				t.Fatal(err)
			}
			got := strings.Trim(fmt.Sprint(edited.Changes), "[]")
			if edited.Conflict != nil {
				got = fmt.Sprintf("%s: %s", edited.Conflict.Code, edited.Conflict.What)
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
