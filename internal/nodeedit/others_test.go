package nodeedit

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

// editedByMany is one that several plans edit.
type editedByMany struct {
	t    *testing.T
	node *corev1.Node
}

func (s *editedByMany) edit(name string, edit Edit) {
	edited, err := edit.Apply(s.node, name, mark.Run{ID: name})
	if err != nil || edited.Conflict != nil {
		s.t.Fatal(err, edited.Conflict)
	}
	s.node = edited.Node
}

func (s *editedByMany) run(name, fields string) {
	p, err := plan.Parse("plan.yaml", []byte("apiVersion: taintctl/v1\nkind: Plan\nname: "+name+"\nnodes: {names: [n1]}\n"+fields))
	if err != nil {
		s.t.Fatal(err)
	}
	for _, w := range p.Waves([]string{s.node.Name}) {
		for _, edit := range (Edits{Plan: p}).Of(w) {
			s.edit(name, edit)
		}
	}
}

func (s *editedByMany) rollBack(name string) {
	s.edit(name, func(e *mark.Editor) *Conflict {
		e.Revert(func(mark.Change) bool { return false })
		return nil
	})
}

func TestPlansThatShareANode(t *testing.T) {
	const maintain = "purpose: maintenance\ntaint: repair=a\nsteps: [drain]"
	for name, c := range map[string]struct {
		play func(*editedByMany)
		// want has the node's taints, the plans with a mark there, and whether it is protected.
		want string
	}{
		"a taint that is overwritten and comes back is still held": {func(s *editedByMany) {
			s.run("first", maintain)
			s.run("second", "taint: repair=b\nreplaces: [repair]\nsteps: [taint: {effect: NoSchedule}]")
			s.rollBack("second")
		}, "[repair=a:NoSchedule] [first] false"},
		"once it is restored, it does not come back": {func(s *editedByMany) {
			s.run("first", maintain)
			s.run("second", "purpose: maintenance\ntaint: repair=b\nreplaces: [repair]\nsteps: [drain]")
			s.run("restore", "steps: [untaint: {plans: [first, second]}]")
		}, "[] [] false"},
		"nor once it is rolled back": {func(s *editedByMany) {
			s.run("first", maintain)
			s.run("second", "purpose: maintenance\ntaint: repair=b\nreplaces: [repair]\nsteps: [drain]")
			s.rollBack("first")
			s.rollBack("second")
		}, "[] [] false"},
		"protection ends with a plan that also lifts its author": {func(s *editedByMany) {
			s.run("first", maintain)
			s.edit("first", Edit(func(*mark.Editor) *Conflict { return nil }).Protecting([]string{"n1"}, ""))
			s.run("second", "taint: b\nsteps: [drain, untaint: {plans: [first]}]")
		}, "[] [] false"},
		"protection passes to the plan that still holds the node": {func(s *editedByMany) {
			for name, taint := range map[string]string{"first": "a", "second": "b"} {
				s.run(name, "purpose: maintenance\ntaint: "+taint+"\nsteps: [drain]")
			}
			for _, name := range []string{"first", "second"} {
				s.edit(name, Edit(func(*mark.Editor) *Conflict { return nil }).Protecting([]string{"n1"}, ""))
			}
			s.rollBack("first")
		}, "[b:NoSchedule] [second] true"},
		"another's preference for maintenance does not come back": {func(s *editedByMany) {
			s.run("first", "purpose: maintenance\ntaint: repair=a\nsteps: [taint: {effect: PreferNoSchedule}]")
			s.run("second", maintain)
			s.run("restore", "steps: [untaint: {plans: [first, second]}]")
		}, "[] [] false"},
		"a node that is closed stays protected when another's reserve ends": {func(s *editedByMany) {
			s.edit("first", Protection("").Make)
			s.run("second", maintain)
			s.edit("second", Edit(func(*mark.Editor) *Conflict { return nil }).Protecting([]string{"n1"}, ""))
			s.edit("first", Protection("").End)
		}, "[repair=a:NoSchedule] [second] true"},
	} {
		s := &editedByMany{t, clustertest.Node("n1")}
		c.play(s)
		var taints []string
		for _, taint := range s.node.Spec.Taints {
			taints = append(taints, taint.ToString())
		}
		if got := fmt.Sprint(taints, mark.Plans(s.node), Protected(s.node)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
