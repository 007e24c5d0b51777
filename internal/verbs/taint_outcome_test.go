package verbs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/plan"
)

// taintsAfter gives the commands to a node in turn, each with --overwrite and the --name for its place. It returns the node's taints, or "refused".
func taintsAfter(t *testing.T, script string, name func(command int) string) string {
	t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
	for i, command := range strings.Split(script, ";") {
		names, changes, err := ParseTaintArgs(strings.Fields(command))
		if err != nil {
			t.Fatal(err)
		}
		plans, err := Taint(Request{Nodes: plan.Nodes{Names: append(names, "n1")}, Name: name(i)}, TaintOptions{Changes: changes, Overwrite: true})
		if err != nil {
			t.Fatal(err)
		}
		if changes.Verify(node, plans) != nil {
			return "refused"
		}
		var ok bool
		node, ok = playPlans(node, plans)
		if !ok {
			t.Fatalf("%s conflicts", command)
		}
	}
	return taintsText(node.Spec.Taints)
}

func unnamed(int) string { return "" }

func TestTaintEndsAsAskedOrRefuses(t *testing.T) {
	for script, want := range map[string]string{
		"k=1:NoExecute; k:NoExecute-":                                 "no taint",
		"k=1:NoExecute; k=2:NoExecute; k:NoExecute-":                  "no taint",
		"k=1:NoExecute; k=1:NoSchedule k:NoExecute-":                  "k=1:NoSchedule",
		"k=1:NoExecute; k=1:NoSchedule; k:NoExecute-":                 "k=1:NoSchedule",
		"k=1:NoExecute; n2 k=1:NoSchedule; k:NoExecute-":              "k=1:NoSchedule",
		"k=1:NoExecute; k=2:NoSchedule k:NoExecute-":                  "k=2:NoSchedule",
		"k=1:NoSchedule; k=1:NoExecute; k:NoExecute-":                 "k=1:NoSchedule",
		"k=1:NoSchedule; k=2:NoExecute; k:NoExecute-":                 "k=2:NoSchedule",
		"k=1:NoExecute; k-; k=1:NoSchedule; k:NoExecute-":             "k=1:NoSchedule",
		"k:NoExecute; k-; k:NoSchedule; n2 k:NoExecute; k:NoExecute-": "k:NoSchedule",
		"k=1:NoSchedule; k=1:NoExecute k:NoSchedule-":                 "k=1:NoExecute",
		"k=1:NoSchedule; k=1:PreferNoSchedule k:NoSchedule-":          "k=1:PreferNoSchedule",
		"k=1:NoSchedule; k=1:PreferNoSchedule; k:NoSchedule-":         "k=1:PreferNoSchedule",
		"k=1:NoExecute; k=2:PreferNoSchedule k:NoExecute-":            "k=2:PreferNoSchedule",
		"k=1:PreferNoSchedule; k=1:NoSchedule":                        "k=1:NoSchedule",
		"k=1:NoExecute; k=2:NoSchedule":                               "refused",
		"k=1:PreferNoSchedule k=1:NoSchedule":                         "refused",
	} {
		if got := taintsAfter(t, script, func(i int) string { return fmt.Sprint("mine", i) }); got != want {
			t.Errorf("%s with a --name for each ends with %s, want %s", script, got, want)
		}
		// A removal also lifts what its own plan has added, so under one name it may have to be refused.
		if got := taintsAfter(t, script, func(int) string { return "mine" }); got != want && got != "refused" {
			t.Errorf("%s under one --name ends with %s, want %s", script, got, want)
		}
		if got := taintsAfter(t, script, unnamed); got != want {
			t.Errorf("%s ends with %s, want %s", script, got, want)
		}
	}
}

func TestATaintThatWasAddedOutlastsTheRemovalOfAnotherEffect(t *testing.T) {
	for _, first := range effects() {
		for _, added := range effects() {
			for _, removed := range slices.DeleteFunc(effects(), func(e corev1.TaintEffect) bool { return e == added }) {
				for _, separator := range []string{" ", "; "} {
					script := "k=1:" + string(first) + "; k=1:" + string(added) + separator + "k:" + string(removed) + "-"
					if got := taintsAfter(t, script, unnamed); !slices.Contains(strings.Fields(got), "k=1:"+string(added)) {
						t.Errorf("%s ends with %s", script, got)
					}
				}
			}
		}
	}
}
