package precheck

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestAnIdleWorkloadGetsTheTolerationThatAdmissionInjects(t *testing.T) {
	const gpu = "containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]"
	apps := []clustertest.App{{Name: "train", On: "n1", Spec: gpu + "," + bearsTaint}, {Kind: "CronJob", Spec: gpu}}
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
