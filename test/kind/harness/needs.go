package harness

import (
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TryPod makes a dry run of creating a plain pod in the namespace, and returns it as admitted.
func (c *Cluster) TryPod(namespace string, options ...Option) (*corev1.Pod, error) {
	c.t.Helper()
	w := c.newWorkload(namespace+"/"+probeName, options)
	pod := &corev1.Pod{ObjectMeta: w.meta, Spec: w.template.Spec}
	return c.Client.CoreV1().Pods(namespace).Create(c.t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}

// AwaitRefusal waits until admission, which works from caches, refuses such a pod.
func (c *Cluster) AwaitRefusal(namespace string, options ...Option) {
	c.t.Helper()
	c.Eventually("admission to refuse a pod in "+namespace, func() bool {
		_, err := c.TryPod(namespace, options...)
		return err != nil
	})
}

// Restrict has the namespace enforce the restricted Pod Security Standard, which no builder's pod meets.
func (c *Cluster) Restrict(namespace string) {
	c.t.Helper()
	c.Kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	c.AwaitRefusal(namespace)
}

// PriorityClass creates one, and returns the option that gives it to pods once admission knows it.
func (c *Cluster) PriorityClass(name string, value int32) Option {
	c.t.Helper()
	c.Create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value})
	option := Spec(func(s *corev1.PodSpec) { s.PriorityClassName = name })
	Succeeds(c.t, "using the PriorityClass "+name, func() error {
		_, err := c.TryPod(metav1.NamespaceDefault, option)
		return err
	})
	return option
}

// ConfigMap creates an empty one, and returns the option that has pods take their environment from it.
// A simulated kubelet starts them without it all the same.
func (c *Cluster) ConfigMap(name string) Option {
	c.t.Helper()
	meta := objectMeta(name)
	c.Create(&corev1.ConfigMap{ObjectMeta: meta})
	return Spec(func(s *corev1.PodSpec) {
		source := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: meta.Name}}
		s.Containers[0].EnvFrom = append(s.Containers[0].EnvFrom, corev1.EnvFromSource{ConfigMapRef: source})
	})
}
