package precheck

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/plan"
)

// Pieces of pod specs and plans that many fixtures share.
const (
	inPool            = "nodeSelector: {pool: batch}"
	toleratesAll      = "tolerations: [{operator: Exists}]"
	toleratesTaint    = "tolerations: [{key: dedicated, value: batch}]"
	toleratesSchedule = "tolerations: [{key: dedicated, value: batch, effect: NoSchedule}]"
	toleratesMinute   = "tolerations: [{key: dedicated, value: batch, effect: NoExecute, tolerationSeconds: 60}]"
	onePerNode        = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
		"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}"

	softSteps      = "[taint: {effect: PreferNoSchedule}]"
	hardSteps      = "[taint: {effect: NoSchedule}]"
	evictSteps     = "[drain: {surge: false}]"
	noExecuteSteps = "[drain: {effect: NoExecute}]"
	rebootSteps    = "[drain: {evict: all}, run: {command: [patch], reboot: true}, untaint]"
	rollingSteps   = "[each: {steps: " + rebootSteps + "}]"
	pairwiseSteps  = "[each: {batch: 2, steps: " + rebootSteps + "}]"
)

// fixture is a cluster, a plan, and all that the pre-check must find.
type fixture struct {
	name string
	// nodes are as clustertest.Node reads them. By default there are three, of which n1 is in the pool.
	nodes []string
	apps  []clustertest.App
	// The plan taints dedicated=batch on pool=batch and drains, unless these say otherwise. more is further fields.
	taint, targets, steps, more string
	// edit changes the objects, and input what is checked.
	edit  func([]runtime.Object)
	input func(*Input)
	// want has every finding in order, as "severity code workload". says is text that they must hold.
	want, says []string
}

func runFixtures(t *testing.T, fixtures []fixture) {
	t.Helper()
	for _, f := range fixtures {
		t.Run(f.name, func(t *testing.T) {
			report := Run(f.build(t))
			text := findingsText(report.Findings)
			t.Log("\n" + text)
			if diff := gocmp.Diff(f.want, findingNames(report.Findings), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
			for _, said := range f.says {
				if !strings.Contains(text, said) {
					t.Errorf("no finding says %q", said)
				}
			}
			if blocked := len(f.want) > 0 && strings.HasPrefix(f.want[0], "blocker"); blocked != (report.Verdict == checks.Blocked) {
				t.Errorf("verdict is %s", report.Verdict)
			}
			for _, finding := range report.Findings {
				if finding.Fix == "" || finding.Nodes == nil {
					t.Errorf("%s lacks a fix or its list of nodes", finding.Code)
				}
			}
		})
	}
}

func findingNames(findings []checks.Finding) []string {
	var names []string
	for _, f := range findings {
		names = append(names, strings.TrimSpace(fmt.Sprintf("%s %s %s", f.Severity, f.Code, strings.TrimPrefix(f.Workload, "shop/"))))
	}
	return names
}

func findingsText(findings []checks.Finding) string {
	var b strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&b, "%s  %s\nFix: %s\n", f.Code, f.Message, f.Fix)
	}
	return b.String()
}

func (f fixture) plan(t clustertest.Fataler) *plan.Plan {
	p, err := plan.Parse("plan.yaml", fmt.Appendf(nil, "apiVersion: taintctl/v1\nkind: Plan\nname: test\ntaint: %s\nnodes: {%s}\nsteps: %s\n%s",
		cmp.Or(f.taint, "dedicated=batch"), cmp.Or(f.targets, "selector: pool=batch"), cmp.Or(f.steps, "[drain]"), f.more))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return p
}

func (f fixture) objects(t clustertest.Fataler) []runtime.Object {
	if f.nodes == nil {
		f.nodes = []string{"n1 pool=batch", "n2", "n3"}
	}
	objects := clustertest.Sketch(t, f.nodes, f.apps)
	if f.edit != nil {
		f.edit(objects)
	}
	return objects
}

func (f fixture) build(t clustertest.Fataler) Input {
	in := Input{Plan: f.plan(t), Snapshot: cluster.FromObjects(f.objects(t)...), Now: clustertest.Now()}
	in.Targets, in.Known = Targets(in.Plan, in.Snapshot)
	in.Waves = in.Plan.Waves(in.Targets)
	if f.input != nil {
		f.input(&in)
	}
	return in
}

// editEach makes an edit of every object of one type.
func editEach[T runtime.Object](edit func(T)) func([]runtime.Object) {
	return func(objects []runtime.Object) {
		for _, object := range objects {
			if typed, ok := object.(T); ok {
				edit(typed)
			}
		}
	}
}
