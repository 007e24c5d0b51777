package verbs

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/plan"
)

func taintPlans(t *testing.T, r Request, arguments string) []*plan.Plan {
	t.Helper()
	_, changes, err := ParseTaintArgs(strings.Fields(arguments))
	if err != nil {
		t.Fatal(err)
	}
	return must(Taint(r, TaintOptions{Changes: changes, Overwrite: true}))
}

// Clusters hold runs under these names, which the same command must resume.
func TestGeneratedNamesAreStable(t *testing.T) {
	plans := slices.Concat(
		[]*plan.Plan{
			must(Drain(Request{Nodes: plan.Nodes{Names: []string{"n2", "n1", "n2"}}}, DrainOptions{})),
			must(Drain(Request{Nodes: plan.Nodes{Selector: "b=2, a=1"}}, DrainOptions{})),
		},
		taintPlans(t, Request{Nodes: plan.Nodes{All: true}}, "z=1:NoExecute a:NoExecute b:PreferNoSchedule d- c:NoSchedule-"),
	)
	var names []string
	for _, p := range plans {
		names = append(names, p.Name)
	}
	if got, want := strings.Join(names, " "), "drain-550e13ea drain-82dfec75 taint-b8fee176 taint-01af22a7 untaint-119e7592"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAPrintedPlanIsThePlanThatRuns(t *testing.T) {
	request := Request{
		Nodes: plan.Nodes{Names: []string{"010", "no", "true"}}, Reason: "a: b\n# c", Soak: time.Minute,
		Allow: []plan.Waiver{{Finding: "stranded", Workloads: []string{"*/pg"}, AcceptPending: true}},
	}
	eviction := Eviction{Timeout: time.Hour, GracePeriod: new(time.Duration(0)), To: "!spot"}
	plans := append(taintPlans(t, request, "a=1:NoExecute b:PreferNoSchedule c:NoSchedule d- e:NoExecute-"),
		must(Drain(request, DrainOptions{Eviction: eviction, AutoBatch: true, OutOfService: true})),
		must(Restore(request, Restoration{Plans: []string{"a", "b"}, Lasting: []string{"b"}}, RestoreOptions{Timeout: time.Hour})))
	var printed strings.Builder
	if err := Print(&printed, plans...); err != nil {
		t.Fatal(err)
	}
	documents := strings.Split(printed.String(), "---\n")
	for i, p := range plans {
		if read := must(Parse([]byte(documents[i]))); !reflect.DeepEqual(read, p) {
			t.Errorf("%s reads as %+v, want %+v", documents[i], read, p)
		}
	}
}

func TestOnlyTheRequestedEffectMakesACompanion(t *testing.T) {
	const steps = "taint: k, steps: [taint: {effect: NoSchedule}, drain: {effect: NoExecute}]"
	for _, name := range []string{"gpus", "taint-gpus", "taint-7773d315"} {
		for fields, want := range map[string]string{steps: "k:NoSchedule", "requestedEffect: NoExecute, " + steps: "no taint"} {
			node := play(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}, planFile(name, fields), 0)
			node = play(t, node, taintPlans(t, onN1(), "k:NoExecute-")[0], 0)
			if got := taintsText(node.Spec.Taints); got != want {
				t.Errorf("%s with %s leaves %s, want %s", name, fields, got, want)
			}
		}
	}
}
