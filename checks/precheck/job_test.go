package precheck

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestThePodsOfCustomControllers(t *testing.T) {
	const never, pinned = "restartPolicy: Never", "nodeSelector: {kubernetes.io/hostname: n1}"
	of := func(on, spec string, budgets ...string) []clustertest.App {
		return []clustertest.App{{Kind: "Custom", On: on, Spec: spec, Budgets: budgets}}
	}
	bare := []clustertest.App{{Kind: "Pod", On: "n1", Spec: never}}
	runFixtures(t, []fixture{
		{name: "a run-once pod", apps: of("n1", never), want: []string{"blocker job-interrupted web"}},
		{name: "OnFailure", apps: of("n1", "restartPolicy: OnFailure"), want: []string{"blocker job-interrupted web"}},
		{name: "with waitForJobs", apps: of("n1", never), steps: "[drain: {waitForJobs: 1m}]"},
		{name: "under a budget it is long-lived", apps: of("n1 n2", never, "min 1")},
		{name: "a bare run-once pod whose loss is accepted", apps: bare, more: "allow: [finding: unmanaged-pod]", want: []string{"allowed unmanaged-pod web"}},
		{name: "a bare one that is waited for", apps: bare, steps: "[drain: {waitForJobs: 1m}]"},
		{name: "the only Ready pod of several", apps: of("n1 n2* n3*", ""), want: []string{"blocker last-replica web"}},
		{name: "a per-node pod", apps: of("n1", pinned), want: []string{"warning waits-for-node web"}},
		{name: "a pinned step", apps: of("n1", pinned+", "+never), want: []string{"blocker job-interrupted web"}},
		{name: "a pinned step that is waited for", apps: of("n1", pinned+", "+never), steps: "[drain: {waitForJobs: 1m}]"},
		{name: "several like pods pinned to one node are replicas", apps: of("n1 n1", pinned), want: []string{"blocker stranded web", "blocker last-replica web"}},
		{
			name: "a pod with other images is no replica of it", apps: of("n1 n2? n3", ""), want: []string{"blocker last-replica web"},
			edit: func(objects []runtime.Object) {
				objects[len(objects)-1].(*corev1.Pod).Spec.Containers[0].Image = "pooler"
			},
		},
		{name: "under a taint alone", apps: of("n1", pinned), steps: hardSteps, want: []string{"warning waits-for-node web"}},
		{
			name: "a pinned pod with a claim holds data", apps: []clustertest.App{{Kind: "Custom", On: "n1", Spec: pinned, LocalVolumes: true}},
			want: []string{"blocker stranded web"},
		},
	})
}
