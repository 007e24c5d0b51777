package checks

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAnIdleWorkloadGetsTheTolerationThatAdmissionInjects(t *testing.T) {
	const gpu = "containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]"
	apps := []fixtureApp{{name: "train", on: "n1", spec: gpu + "," + bearsTaint}, {kind: "CronJob", spec: gpu}}
	injects := editEach(func(pod *corev1.Pod) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, deviceToleration("nvidia.com/gpu"))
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
