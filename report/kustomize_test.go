package report

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestAPatchTargetsNoOtherWorkload(t *testing.T) {
	for other, want := range map[string]string{"api": `namespace: "shop|default", name: web}`, "stg-web": "namespace: shop, name: web}"} {
		s := cluster.FromObjects(clustertest.Sketch(t, []string{"n1"}, []clustertest.App{{On: "n1"}, {Name: other, On: "n1"}})...)
		web := s.Workload(cluster.Ref{Kind: cluster.KindDeployment, Namespace: "shop", Name: "web"})
		got := Component("test", s, []precheck.Patch{{Workload: web, Tolerations: []corev1.Toleration{{Key: "a"}}, First: true}})
		if !strings.Contains(got, want) || !strings.Contains(got, "/tolerations/0, value: {key: a}") {
			t.Errorf("beside %s, want %s in:\n%s", other, want, got)
		}
	}
}
