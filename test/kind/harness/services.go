package harness

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Service creates one for the workload of the same name, and waits until it has that workload's Ready pods.
func (c *Cluster) Service(workload string, edits ...func(*corev1.ServiceSpec)) *corev1.Service {
	c.t.Helper()
	service := &corev1.Service{ObjectMeta: objectMeta(workload)}
	service.Spec.Selector = selectorFor(service.Name).MatchLabels
	service.Spec.Ports = []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(appPort)}}
	for _, edit := range edits {
		edit(&service.Spec)
	}
	c.Namespace(service.Namespace)
	service, err := c.Client.CoreV1().Services(service.Namespace).Create(c.t.Context(), service, metav1.CreateOptions{})
	c.must(err)
	c.Eventually("the endpoints of "+workload, func() bool { return len(c.Endpoints(workload)) >= len(c.ReadyOn(workload)) })
	return service
}

// Endpoints returns the names of the pods to which a Service sends requests, sorted.
func (c *Cluster) Endpoints(service string) []string {
	c.t.Helper()
	namespace, name := split(service)
	list, err := c.Client.DiscoveryV1().EndpointSlices(namespace).List(c.t.Context(), metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + name})
	c.must(err)
	var pods []string
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if ready := endpoint.Conditions.Ready; ready == nil || *ready {
				pods = append(pods, endpoint.TargetRef.Name)
			}
		}
	}
	slices.Sort(pods)
	return slices.Compact(pods)
}

// AwaitEndpoints waits until a Service sends requests to exactly these pods, given in sorted order.
func (c *Cluster) AwaitEndpoints(service string, pods ...string) {
	c.t.Helper()
	Succeeds(c.t, fmt.Sprintf("waiting for %s to have the endpoints %q", service, pods), func() error {
		if got := c.Endpoints(service); !slices.Equal(got, pods) {
			return fmt.Errorf("it has %q", got)
		}
		return nil
	})
}
