package verbs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/plan"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func onN1() Request { return Request{Nodes: plan.Nodes{Names: []string{"n1"}}} }

func planFile(name, fields string) *plan.Plan {
	return must(Parse(fmt.Appendf(nil, "{apiVersion: taintctl/v1, kind: Plan, name: %s, nodes: {names: [n1]}, %s}", name, fields)))
}

// play takes the node through the plan's first waves, or through all if waves is 0.
func play(t *testing.T, node *corev1.Node, p *plan.Plan, waves int) *corev1.Node {
	t.Helper()
	list := p.Waves([]string{node.Name})
	if waves > 0 {
		list = list[:waves]
	}
	run := mark.Run{ID: fmt.Sprint("run-", len(node.Annotations[mark.Prefix+p.Name]))}
	played, conflict, err := nodeedit.Edits{Plan: p}.Play(node, list, run)
	if err != nil || conflict != nil {
		t.Fatalf("plan %s: error %v, conflict %v", p.Name, err, conflict)
	}
	return played
}

func restored(t *testing.T, node *corev1.Node) *corev1.Node {
	t.Helper()
	var runs []Run
	for _, name := range mark.Plans(node) {
		runs = append(runs, Run{Plan: name})
	}
	return play(t, node, must(Restore(onN1(), RestorationOf([]corev1.Node{*node}, runs), RestoreOptions{Timeout: time.Minute})), 0)
}

func describe(node *corev1.Node) string {
	parts := slices.Concat([]string{taintsText(node.Spec.Taints)}, slices.Sorted(maps.Keys(node.Labels)), slices.Sorted(maps.Keys(node.Annotations)))
	if node.Spec.Unschedulable {
		parts = append(parts, "cordoned")
	}
	return strings.Join(parts, ", ")
}

func TestRestoreLeavesOnlyWhatLasts(t *testing.T) {
	const pool, open = "k:NoSchedule, taintctl/p", "no taint"
	const fleet = "{each: {steps: [drain: {effect: NoExecute, evict: all}, untaint]}}"
	for _, c := range []struct {
		fields string
		waves  int
		want   string
	}{
		{"taint: k, steps: [taint: {effect: NoSchedule}]", 0, pool},
		{"taint: k, steps: [drain: {cordon: true}]", 0, pool},
		{"taint: k, steps: [drain: {evict: all, excludeFromLoadBalancers: 0s}]", 0, pool},
		{"taint: k, labels: {pool: a}, steps: [drain: {effect: NoExecute, cordon: true}]", 0, "k:NoExecute k:NoSchedule, pool, taintctl/p"},
		{"taint: k, purpose: lasting, steps: [drain: {evict: all, outOfService: true}]", 0, pool},
		{"taint: k, steps: [drain: {evict: all, outOfService: true}]", 0, open},
		{"taint: k, labels: {pool: a}, purpose: maintenance, steps: [drain]", 0, open},
		{"steps: [drain: {evict: all}]", 0, open},
		{"taint: k, steps: [taint: {effect: NoSchedule}, untaint]", 1, open},
		{"taint: k, steps: [" + fleet + "]", 1, open},
		{"taint: k, steps: [" + fleet + ", taint: {effect: NoSchedule}]", 1, open},
		{"taint: k, steps: [" + fleet + ", taint: {effect: NoSchedule}]", 0, pool},
		{"taint: k, steps: [drain: {evict: all}, untaint, taint: {effect: NoSchedule}]", 0, pool},
	} {
		t.Run(fmt.Sprint(c.fields, " ", c.waves), func(t *testing.T) {
			node := play(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}, planFile("p", c.fields), c.waves)
			uncordoned := node.DeepCopy()
			uncordoned.Spec.Unschedulable = false
			drain := must(Drain(onN1(), DrainOptions{}))
			for when, before := range map[string]*corev1.Node{
				"at once": node, "after a drain": play(t, node, drain, 0), "after an uncordon and a drain": play(t, uncordoned, drain, 0),
			} {
				if got := describe(restored(t, before)); got != c.want {
					t.Errorf("restored %s: %s, want %s", when, got, c.want)
				}
			}
		})
	}
}

func TestRunsUnderOneNameEachKeepTheirPurpose(t *testing.T) {
	request := onN1()
	request.Name = "p"
	node := play(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}, planFile("p", "taint: k, steps: [drain]"), 0)
	node = play(t, node, must(Drain(request, DrainOptions{})), 0)
	if hold, _ := mark.HoldOf(node, "p"); hold.Purpose != mark.Maintenance {
		t.Errorf("the drained node's hold is %+v", hold)
	}

	node = restored(t, node)

	if got, want := describe(node), "k:NoSchedule, taintctl/p"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if hold, _ := mark.HoldOf(node, "p"); hold.Purpose != mark.Lasting {
		t.Errorf("the restored node's hold is %+v", hold)
	}
}

func TestWhatALastingPlanAsksForOutlastsARestore(t *testing.T) {
	const taint = "steps: [taint: {effect: NoSchedule}]"
	const pool = "k:NoSchedule, taintctl/p"
	for name, c := range map[string]struct {
		runs []string
		want string
	}{
		"a taint that was for maintenance":            {[]string{"taint: k, purpose: maintenance, " + taint, "taint: k, " + taint}, pool},
		"a label that was for maintenance":            {[]string{"labels: {pool: a}, steps: [drain: {evict: all}]", "taint: k, labels: {pool: a}, " + taint}, "k:NoSchedule, pool, taintctl/p"},
		"beside another key for maintenance":          {[]string{"taint: other, purpose: maintenance, " + taint, "taint: k, " + taint}, pool},
		"before a run for maintenance":                {[]string{"taint: k, " + taint, "taint: k, purpose: maintenance, steps: [drain: {evict: all}]"}, pool},
		"with another key in one run for maintenance": {[]string{"taint: [k, other], purpose: maintenance, " + taint, "taint: k, " + taint}, pool},
		"for maintenance, and then after an untaint": {
			[]string{"taint: k, purpose: maintenance, " + taint, "taint: k, steps: [drain: {evict: all}, untaint: {remove: old}, taint: {effect: NoSchedule}]"}, pool,
		},
		"after an untaint that removes": {[]string{"taint: k, steps: [drain: {evict: all}, untaint: {remove: old}, taint: {effect: NoSchedule}]"}, pool},
	} {
		t.Run(name, func(t *testing.T) {
			old := corev1.Taint{Key: "old", Effect: corev1.TaintEffectNoSchedule}
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{old}}}
			for _, fields := range c.runs {
				node = play(t, node, planFile("p", fields), 0)
			}
			node = restored(t, node)
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t == old })
			if got := describe(node); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestARestoreMayNotTakeTheNameOfAPlanOnItsNodes(t *testing.T) {
	for _, fields := range []string{"taint: k, steps: [drain]", "taint: k, steps: [drain: {cordon: true}]", "steps: [drain: {evict: all}]"} {
		node := play(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}, planFile("p", fields), 0)
		restoration := RestorationOf([]corev1.Node{*node}, []Run{{Plan: "p"}})
		for name, refused := range map[string]bool{"p": true, "other": false, "": false} {
			request := onN1()
			request.Name = name
			_, err := Restore(request, restoration, RestoreOptions{Timeout: time.Minute})
			if (err != nil) != refused {
				t.Errorf("%s, restored as %q: error %v, want refused %t", fields, name, err, refused)
			}
		}
	}
}

func TestASteeringTaintIsLiftedOnlyOnceItsRunHasStopped(t *testing.T) {
	steered := must(nodeedit.Steering("p", "").Make.Apply(&corev1.Node{}, "p", mark.Run{ID: "run"})).Node
	for live, want := range map[bool][]string{true: nil, false: {"p"}} {
		got := RestorationOf([]corev1.Node{*steered}, []Run{{Plan: "p", Live: live}})
		if !slices.Equal(got.Plans, want) || len(got.LastingTaints) > 0 {
			t.Errorf("live %t: %+v", live, got)
		}
	}
}

func TestARestoreTakesInThePlansOfReleasedPods(t *testing.T) {
	var released []*cluster.Pod
	for _, name := range []string{"lifted", "pool", "gone", "gone", "", "not a name"} {
		released = append(released, &cluster.Pod{Release: &cluster.Release{Plan: name}})
	}
	restoration := Restoration{Plans: []string{"lifted"}, Lasting: []string{"pool"}}
	restoration.Settle(released)

	step := must(Restore(onN1(), restoration, RestoreOptions{Timeout: time.Minute})).Steps[0]
	if got, want := fmt.Sprint(step.Plans, step.KeepLasting), "[lifted pool gone] [pool]"; got != want {
		t.Errorf("it restores and keeps %s, want %s", got, want)
	}
}
