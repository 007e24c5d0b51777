package audit_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

// untidySnapshot taints the batch pool with no drain, so that most workloads camp there, and gives every 25th node a taint of its own.
func untidySnapshot(nodes int) *cluster.Snapshot {
	objects := clustertest.Objects(clustertest.Options{Nodes: nodes})
	for i, object := range objects {
		switch object := object.(type) {
		case *corev1.Node:
			if object.Labels["pool"] == "batch" {
				object.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule}}
			}
			if i%50 == 2 {
				object.Spec.Taints = append(object.Spec.Taints, corev1.Taint{Key: "tenant", Value: object.Name, Effect: corev1.TaintEffectNoSchedule})
			}
		case *appsv1.Deployment:
			if i%10 == 0 {
				object.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
			}
		}
	}
	return cluster.FromObjects(objects...)
}

func BenchmarkAudit(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprintf("nodes=%d", nodes), func(b *testing.B) {
			in := audit.Input{Snapshot: untidySnapshot(nodes)}
			b.ReportAllocs()
			var report *audit.TaintReport
			for b.Loop() {
				report = audit.Run(in)
			}
			b.ReportMetric(float64(len(report.Pools)), "pools")
			b.ReportMetric(float64(len(report.Findings)), "findings")
		})
	}
}
