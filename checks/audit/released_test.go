package audit_test

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/internal/cluster"
)

func TestReleasedPodsAreNamedUnlessTheirRunIsLive(t *testing.T) {
	s := newFixture(t)
	_, pods := s.deployment("shop/web", "", "n1")
	pods[0].Annotations = map[string]string{cluster.ReleasedAnnotation: `{"plan":"patch"}`}
	pods[0].OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", Controller: new(true)}}
	for _, c := range []struct {
		name  string
		in    audit.Input
		named bool
	}{
		{"no record", audit.Input{}, true},
		{"a killed run", audit.Input{Runs: map[string]audit.LatestRun{"patch": {}}}, true},
		{"a live run", audit.Input{Runs: map[string]audit.LatestRun{"patch": {Live: true}}}, false},
		{"its namespace", audit.Input{Namespace: "shop"}, true},
		{"another namespace", audit.Input{Namespace: "ml"}, false},
	} {
		c.in.Snapshot = s.snapshot()
		named := slices.ContainsFunc(audit.Run(c.in).Findings, func(f checks.Finding) bool {
			return f.Code == checks.LeftReleased && strings.Contains(f.Message, pods[0].Name) && strings.Contains(f.Fix, "taintctl rollback patch")
		})
		if named != c.named {
			t.Errorf("%s: named is %t", c.name, named)
		}
	}
}
