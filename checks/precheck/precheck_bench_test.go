package precheck

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

// BenchmarkPrecheck runs at 1x (500 nodes, 15,000 pods, 100 targets) and at 10x. A third of the workloads have anti-affinity or spread.
func BenchmarkPrecheck(b *testing.B) {
	const standard = "[taint: {effect: PreferNoSchedule, nodes: 1}, taint: {effect: NoSchedule, nodes: 1}, " +
		"taint: {effect: NoSchedule, batch: 25%}, drain: {effect: NoExecute, batch: 25%}]"
	for _, nodes := range []int{500, 5000} {
		roomy := clustertest.Objects(clustertest.Options{Nodes: nodes, Seed: 1})
		tight := clustertest.Objects(clustertest.Options{Nodes: nodes, Seed: 1, Tight: true})
		for _, c := range []struct {
			name, steps, more string
			objects           []runtime.Object
		}{
			{"standard", standard, "", roomy},
			{"services", standard, "", withServices(roomy)},
			{"taint-only", hardSteps, "", roomy},
			{"one-node-waves", noExecuteSteps, "", roomy},
			{"maintenance", rollingSteps, "", roomy},
			{"all-intended", standard, "intended: ['*/*']", roomy},
			{"no-room", noExecuteSteps, "", tight},
		} {
			b.Run(fmt.Sprintf("%s/nodes=%d", c.name, nodes), func(b *testing.B) {
				in := benchInput(b, c.objects, c.steps, c.more)
				var report *checks.Report
				for b.Loop() {
					report = Run(in)
				}
				b.ReportMetric(float64(len(report.Moves)), "moves")
				b.ReportMetric(float64(len(report.Findings)), "findings")
			})
		}

		b.Run(fmt.Sprintf("before-evicting/nodes=%d", nodes), func(b *testing.B) {
			wave := benchInput(b, roomy, noExecuteSteps, "").Waves[0]
			begun := make([]runtime.Object, len(roomy))
			for i, object := range roomy {
				if node, ok := object.(*corev1.Node); ok {
					node = node.DeepCopy()
					beginDrain(node, wave)
					object = node
				}
				begun[i] = object
			}
			in := benchInput(b, begun, noExecuteSteps, "")
			for b.Loop() {
				Drain(underWay(in, in.Waves[0]))
			}
		})
	}
}

func benchInput(b *testing.B, objects []runtime.Object, steps, more string) Input {
	b.ReportAllocs()
	p := fixture{taint: clustertest.Taint, targets: "selector: " + clustertest.Targets, steps: steps, more: more}.plan(b)
	in := Input{Plan: p, Snapshot: cluster.FromObjects(objects...), Now: clustertest.Now()}
	in.Targets, _ = Targets(p, in.Snapshot)
	in.Waves = p.Waves(in.Targets)
	return in
}

// withServices adds a Service for each Deployment and StatefulSet, and one for each tier of a namespace, which spans several.
func withServices(objects []runtime.Object) []runtime.Object {
	all := slices.Clone(objects)
	serve := func(namespace, key, value string) {
		all = append(all, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: value}, Spec: corev1.ServiceSpec{Selector: map[string]string{key: value}}})
	}
	for _, o := range objects {
		switch o := o.(type) {
		case *appsv1.Deployment:
			serve(o.Namespace, "app", o.Name)
		case *appsv1.StatefulSet:
			serve(o.Namespace, "app", o.Name)
			serve(o.Namespace, "tier", o.Spec.Template.Labels["tier"])
		}
	}
	return all
}
