package precheck

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func budgeted(on string, budgets ...string) []clustertest.App {
	return []clustertest.App{{On: on, Budgets: budgets}}
}

func TestBudgetBlocks(t *testing.T) {
	blocked := []string{"blocker budget-blocks web"}
	all := []string{"n1 pool=batch", "n2 pool=batch", "n3 pool=batch", "n4"}
	runFixtures(t, []fixture{
		{name: "room for one at a time", apps: budgeted("n1 n1 n1", "max 1"), steps: evictSteps},
		{name: "always zero", apps: budgeted("n1 n2", "max 0"), want: blocked, says: []string{"PodDisruptionBudget shop/web", "maxUnavailable 0", "Fix: change the budget"}},
		{name: "always zero, with no drain", apps: budgeted("n1 n2", "max 0"), steps: hardSteps},
		{name: "always zero, off the targets", apps: budgeted("n2 n3", "max 0")},
		{name: "one replica that must stay", apps: budgeted("n1", "min 1"), steps: evictSteps, want: []string{blocked[0], "warning downtime web"}, says: []string{"add a replica", "take surge: false out"}},
		{name: "one replica that surges", apps: budgeted("n1", "min 1")},
		{name: "a sibling is stuck", apps: budgeted("n1 n3 n2?", "max 1"), steps: evictSteps, want: blocked, says: []string{"not Ready: web-2"}},
		{name: "a sibling has no node", apps: budgeted("n1 n3 -", "max 1"), steps: evictSteps, want: blocked},
		{name: "a sibling is starting", apps: budgeted("n1 n2*", "max 1"), steps: evictSteps},
		{name: "an evicted sibling's replacement is starting", apps: budgeted("n1 n1! n2*", "max 1"), steps: evictSteps},
		{
			name: "a young sibling is crashing", apps: budgeted("n1 n3 n2*", "max 1"), steps: evictSteps, want: blocked,
			edit: editEach(func(pod *corev1.Pod) {
				if pod.Name == "web-2" {
					pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}}
				}
			}),
		},
		{
			name: "a sibling was never created", apps: budgeted("n1 n2", "min 2"), steps: evictSteps, want: blocked, says: []string{"quota"},
			edit: editEach(func(b *policyv1.PodDisruptionBudget) { b.Status.ExpectedPods = 3 }),
		},
		{name: "the unready pod is the one to go", apps: budgeted("n1? n2", "max 1")},
		{name: "all are unready", apps: budgeted("n1? n2?", "max 1"), want: blocked, says: []string{"AlwaysAllow"}},
		{
			name: "all are unready, under AlwaysAllow", apps: budgeted("n1? n2?", "max 1"),
			edit: editEach(func(b *policyv1.PodDisruptionBudget) { b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }),
		},
		{
			name: "a Pending pod needs no budget", apps: budgeted("n1? n2?", "max 0", "max 0"),
			edit: editEach(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodPending }),
		},
		{name: "the plan takes a sibling off a broken node", want: []string{"warning target-out"}, nodes: []string{"n1 pool=batch broken", "n2 pool=batch", "n3"}, apps: budgeted("n1? n2", "max 1")},
		{
			name: "a batch holds two that wait for their nodes", nodes: all, steps: pairwiseSteps,
			apps: []clustertest.App{{Kind: "StatefulSet", On: "n1 n2 n3", LocalVolumes: true, Budgets: []string{"max 1"}}},
			want: []string{blocked[0], "warning waits-for-node web"}, says: []string{"make the batch smaller"},
		},
		{
			name: "held after an earlier batch", nodes: all, steps: rollingSteps, apps: budgeted("n2 n4", "max 0"),
			input: func(in *Input) { in.Waves = in.Waves[3:] }, want: []string{"warning budget-blocks web"},
		},
		{
			name: "not yet observed", apps: budgeted("n1 n2", "max 1"), want: []string{"warning unchecked web"},
			edit: editEach(func(b *policyv1.PodDisruptionBudget) {
				b.Generation, b.Status = 1, policyv1.PodDisruptionBudgetStatus{}
			}),
		},
		{
			name: "no replica count behind the pods", apps: []clustertest.App{{Kind: "Cache", On: "n1 n2", Budgets: []string{"max 1"}}}, want: blocked,
			edit: editEach(func(b *policyv1.PodDisruptionBudget) {
				b.Status = policyv1.PodDisruptionBudgetStatus{CurrentHealthy: 2}
			}),
		},
	})
}

func TestBudgetOverlap(t *testing.T) {
	runFixtures(t, []fixture{
		{name: "two budgets", apps: budgeted("n1 n2", "max 1", "min 1"), want: []string{"blocker budget-overlap web"}, says: []string{"shop/web-too  minAvailable 1"}},
		{name: "two budgets, with no drain", apps: budgeted("n1 n2", "max 1", "min 1"), steps: hardSteps},
	})
}

func TestNoFixOffersASurgeThatAVolumeRulesOut(t *testing.T) {
	f := fixture{
		apps: []clustertest.App{{On: "n1", LocalVolumes: true, Budgets: []string{"min 1"}}},
		edit: editEach(func(volume *corev1.PersistentVolume) { volume.Spec.NodeAffinity = nil }),
	}
	findings := Run(f.build(t)).Findings
	if text := findingsText(findings); len(findings) != 2 || strings.Contains(text, "surge: ") {
		t.Errorf("want budget-blocks and downtime, and no offer of a surge; got:\n%s", text)
	}
}

func TestABudgetThatIsShortOfAPodDuringAnUpdate(t *testing.T) {
	short := []clustertest.App{{On: "n1 n2", Deployment: "replicas: 3", Budgets: []string{"min 2"}}}
	updating := editEach(func(d *appsv1.Deployment) { d.Generation, d.Status.ObservedGeneration = 2, 1 })
	runFixtures(t, []fixture{
		{name: "with no update, no pod is on its way", apps: short, steps: evictSteps, want: []string{"blocker budget-blocks web"}},
		{name: "an update is about to make it", apps: short, steps: evictSteps, edit: updating},
	})
}
