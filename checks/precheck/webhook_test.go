package precheck

import (
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/comeback"
)

func TestWebhooksOnPodCreation(t *testing.T) {
	const sleeps = "containers: [{name: main, lifecycle: {preStop: {sleep: {seconds: 5}}}}]"
	guard := func(kind, on string) clustertest.App {
		return clustertest.App{Kind: kind, Name: "guard", On: on, Service: true, Spec: sleeps}
	}
	with := func(policy admissionv1.FailurePolicyType, admits string, f fixture) fixture {
		hook := clustertest.PodWebhook("guard", policy)
		hook.Webhooks[0].ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": admits}}
		return adding(t, f, hook)
	}
	injected := editPods(func(pod *corev1.Pod) {
		if pod.Labels["app"] == "web" {
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy"})
		}
	})
	web := clustertest.App{On: "n1 n2"}
	runFixtures(t, []fixture{
		with(admissionv1.Fail, "guard", fixture{name: "it admits itself, and surges", apps: []clustertest.App{guard("Deployment", "n1")}}),
		with(admissionv1.Fail, "guard", fixture{name: "it has another pod", apps: []clustertest.App{guard("StatefulSet", "n1 n2")}}),
		with(admissionv1.Fail, "guard", fixture{
			name: "it has neither", apps: []clustertest.App{guard("StatefulSet", "n1")},
			want: []string{"blocker cannot-return guard", "warning downtime guard"}, says: []string{"must admit the replacement"},
		}),
		with(admissionv1.Ignore, "guard", fixture{name: "it fails open", apps: []clustertest.App{guard("StatefulSet", "n1")}, want: []string{"warning downtime guard"}}),
		with(admissionv1.Fail, "web", fixture{name: "it moves first", apps: []clustertest.App{guard("StatefulSet", "n1"), web}, want: []string{"warning downtime guard"}}),
		with(admissionv1.Ignore, "web", fixture{
			name: "an injector is down", apps: []clustertest.App{guard("Deployment", "n2?"), web}, edit: injected,
			want: []string{"blocker cannot-return web"}, says: []string{"would lack its proxy"},
		}),
		with(admissionv1.Ignore, "web", fixture{name: "it is starting", apps: []clustertest.App{guard("Deployment", "n2*"), web}, edit: injected}),
		with(admissionv1.Ignore, "web", fixture{
			name: "the sidecar is another webhook's", apps: []clustertest.App{guard("Deployment", "n2?"), web}, edit: injected,
			input: admitting(comeback.Made{Containers: []string{"proxy"}}),
		}),
		with(admissionv1.Ignore, "web", fixture{
			name: "it has been scaled to zero", apps: []clustertest.App{guard("Deployment", ""), web}, edit: injected,
			input: admitting(comeback.Made{}), want: []string{"blocker cannot-return web"},
		}),
		with(admissionv1.Ignore, "web", fixture{
			name: "it is Ready, but was passed over", apps: []clustertest.App{guard("Deployment", "n2"), web}, edit: injected,
			input: admitting(comeback.Made{}), want: []string{"blocker cannot-return web"}, says: []string{"lacks its proxy", "restart the workload"},
		}),
		with(admissionv1.Ignore, "web", fixture{
			name: "it has renamed its sidecar", apps: []clustertest.App{guard("Deployment", "n2"), web}, edit: injected,
			input: admitting(comeback.Made{Containers: []string{"envoy"}}),
		}),
		with(admissionv1.Ignore, "other", fixture{
			name: "injection has been turned off", apps: []clustertest.App{guard("Deployment", "n2"), web}, edit: injected, input: admitting(comeback.Made{}),
		}),
		{
			name: "a pod in which only the sidecar runs has nothing to lose", apps: []clustertest.App{web}, input: answering(comeback.Refused),
			edit: editPods(inPod("web-0", func(pod *corev1.Pod) {
				failing(true)(pod)
				pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy"})
				pod.Status.ContainerStatuses[1].Name = "proxy"
			})),
		},
		with(admissionv1.Fail, "web", fixture{name: "it is down and fails closed", apps: []clustertest.App{guard("Deployment", "n2?"), web}, want: []string{"blocker cannot-return web"}}),
		with(admissionv1.Ignore, "web", fixture{name: "one that has injected nothing", apps: []clustertest.App{guard("Deployment", "n2?"), web}}),
	})
}
