package property_test

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// need is something that a workload's replacements need.
type need struct {
	// option has the workload need it, and remove takes it away.
	option h.Option
	remove func()
}

// need draws one for the workload.
func (m *mixer) need(workload string) need {
	namespace, _, _ := strings.Cut(workload, "/")
	return oneOf(m, m.needsConfigMap, m.needsClass, m.needsLaxSecurity, m.needsConsent)(namespace)
}

func (m *mixer) needsConfigMap(namespace string) need {
	return need{m.c.ConfigMap(namespace + "/settings"), func() { m.c.Kubectl("delete", "configmap", "--namespace="+namespace, "settings") }}
}

func (m *mixer) needsClass(namespace string) need {
	class := m.c.PriorityClass(namespace, 0)
	return need{class, func() {
		m.c.Kubectl("delete", "priorityclass", namespace)
		m.c.AwaitRefusal(namespace, class)
	}}
}

func (m *mixer) needsLaxSecurity(namespace string) need {
	return need{h.PodLabels(), func() { m.c.Restrict(namespace) }}
}

func (m *mixer) needsConsent(namespace string) need {
	return need{h.PodLabels(), func() {
		m.c.CreationWebhook(namespace, func(bool) (int32, string) { return 403, "the image is not signed" })
	}}
}

// takeNeeds removes what the apps are to do without, and reports whether that leaves a pod on a target that could not come back.
func (m *mixer) takeNeeds(apps []app) (blocks bool) {
	for _, a := range apps {
		if a.lost == nil {
			continue
		}
		a.lost.remove()
		for _, name := range a.names {
			blocks = blocks || slices.ContainsFunc(m.c.Pods(name), func(pod corev1.Pod) bool { return slices.Contains(m.targets, pod.Spec.NodeName) })
		}
	}
	return blocks
}
