package precheck

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/manifest"
)

func TestManifestsAreJudgedAsIfApplied(t *testing.T) {
	apply := func(kind string, replicas int, cpu, spec string, more ...string) func(*Input) {
		count := ""
		if replicas > 0 {
			count = fmt.Sprintf("replicas: %d, ", replicas)
		}
		text := fmt.Sprintf("apiVersion: apps/v1\nkind: %s\nmetadata: {name: web}\nspec: {%sselector: {matchLabels: {app: web}}, template: "+
			"{metadata: {labels: {app: web}}, spec: {containers: [{name: main, resources: {requests: {cpu: %s}}}], %s}}}\n", kind, count, cpu, spec)
		return func(in *Input) {
			if err := manifest.Apply(in.Snapshot, "-", strings.NewReader(strings.Join(append(more, text), "---\n")), "shop"); err != nil {
				t.Errorf("applying %s: %v", text, err)
			}
		}
	}
	const budget = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: web}\nspec: {minAvailable: 2, selector: {matchLabels: {app: web}}}\n"
	tainted := []string{"n1 pool=batch +dedicated=batch:NoSchedule", "n2", "n3"}
	stranded, short := []string{"blocker stranded web"}, []string{"blocker no-capacity web"}
	runFixtures(t, []fixture{
		{name: "a new workload pinned to the pool", input: apply("Deployment", 2, "1", inPool), want: stranded},
		{name: "a new workload pinned to a pool that has the taint already", nodes: tainted, input: apply("Deployment", 2, "1", inPool), want: stranded},
		{name: "a new workload that is free to avoid that pool", nodes: tainted, input: apply("Deployment", 2, "1", "")},
		{name: "a new workload that tolerates", input: apply("Deployment", 2, "1", inPool+","+toleratesTaint)},
		{name: "a new workload that never had a node", input: apply("Deployment", 2, "1", "nodeSelector: {pool: gone}")},
		{name: "a new workload that needs every node", input: apply("Deployment", 3, "1", onePerNode), want: stranded},
		{name: "a new workload that needs the others", input: apply("Deployment", 2, "1", onePerNode)},
		{name: "a new workload that needs the pool's room", input: apply("Deployment", 3, "3", ""), want: short},
		{name: "a new workload with a new budget", input: apply("Deployment", 3, "1", "", budget)},
		{name: "more replicas than the rest can hold", apps: []clustertest.App{{On: "n2 n3", CPU: "3"}}, input: apply("Deployment", 3, "3", ""), want: short},
		{name: "the toleration that was missing", apps: []clustertest.App{{On: "n1", Spec: inPool}}, input: apply("Deployment", 1, "1", inPool+","+toleratesTaint)},
		{name: "a new DaemonSet", steps: noExecuteSteps, input: apply("DaemonSet", 0, "1", toleratesSchedule), want: []string{"blocker daemonset-evicted web"}},
		{name: "a new DaemonSet for other nodes", steps: noExecuteSteps, input: apply("DaemonSet", 0, "1", "nodeSelector: {kubernetes.io/hostname: n2}")},
		{
			name: "a DaemonSet that gains the toleration", steps: noExecuteSteps,
			apps: []clustertest.App{{Kind: "DaemonSet", On: "n1 n2 n3"}}, input: apply("DaemonSet", 0, "1", toleratesTaint),
		},
	})
}

func TestKindsMissingFromAFileAreUnchecked(t *testing.T) {
	runFixtures(t, []fixture{{
		name: "a file of nodes", steps: softSteps, want: []string{"warning unchecked"}, says: []string{"poddisruptionbudgets", manifest.SaveCommand()[0]},
		input: func(in *Input) {
			s, err := manifest.Read("saved", strings.NewReader("apiVersion: v1\nkind: Node\nmetadata: {name: n1}\n"))
			if err != nil {
				t.Errorf("reading the file: %v", err)
				return
			}
			in.Snapshot = s
		},
	}})
}

func TestAnIdleWorkloadGetsTheTolerationThatAdmissionInjects(t *testing.T) {
	const gpu = "containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]"
	apps := []clustertest.App{{Name: "train", On: "n1", Spec: gpu + "," + toleratesTaint}, {Kind: "CronJob", Spec: gpu}}
	injects := editEach(func(pod *corev1.Pod) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: "nvidia.com/gpu", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	})
	open := []string{"n1 pool=batch nvidia.com/gpu:4", "n2"}
	runFixtures(t, []fixture{
		{
			name: "so another taint takes its last node", nodes: []string{open[0] + " +nvidia.com/gpu:NoSchedule", "n2"},
			apps: apps, edit: injects, steps: hardSteps, want: []string{"blocker stranded web"},
		},
		{name: "so the device's own taint does not", nodes: open, apps: apps, edit: injects, steps: hardSteps, taint: "nvidia.com/gpu"},
		{name: "and may be intended", nodes: open, apps: apps, edit: injects, steps: hardSteps, taint: "nvidia.com/gpu", more: "intended: [shop/*]"},
		{
			name: "but only where a pod shows that it does", nodes: open, apps: apps, steps: hardSteps, taint: "nvidia.com/gpu",
			want: []string{"blocker stranded train", "blocker stranded web"},
		},
	})
}
