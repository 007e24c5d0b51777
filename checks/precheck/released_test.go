package precheck

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestLeftReleasedPods(t *testing.T) {
	releasedBy := func(name string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Annotations = map[string]string{cluster.ReleasedAnnotation: fmt.Sprintf(`{"plan":%q}`, name)}
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", Controller: new(true)}}
		}
	}
	const restore = "[untaint: {plans: [other]}]"
	for _, c := range []struct {
		name, by, on, steps string
		running             []string
		// want is the command of the fix, or empty for no finding.
		want string
	}{
		{name: "another plan's", by: "other", on: "n2", want: "taintctl rollback other"},
		{name: "a running plan's", by: "other", on: "n2", running: []string{"other"}},
		{name: "its own", by: fixture{}.plan(t).Name, on: "n2"},
		{name: "one that its drain moves", by: "other", on: "n1"},
		{name: "one that it restores", by: "other", on: "n1", steps: restore},
		{name: "one on a node that it does not restore", by: "other", on: "n2", steps: restore, want: "taintctl rollback other"},
		{name: "one that names no plan", by: "--help", on: "n2", want: "taintctl drain n2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := fixture{apps: []clustertest.App{{On: c.on}}, steps: c.steps, edit: editEach(releasedBy(c.by))}.build(t)
			in.Running = c.running
			got := ""
			for _, f := range Run(in).Findings {
				if f.Code == checks.LeftReleased {
					_, got, _ = strings.Cut(f.Fix, "\n")
				}
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
