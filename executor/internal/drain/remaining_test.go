package drain

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func TestKubectlsSecondOpinionTakesOneListOfPods(t *testing.T) {
	pod := func(name, ownerKind string) *corev1.Pod {
		return &corev1.Pod{Spec: corev1.PodSpec{NodeName: "n1"}, ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: ownerKind, Name: name, Controller: new(true)}},
		}}
	}
	client := fake.NewSimpleClientset(pod("web", "ReplicaSet"), pod("agent", "DaemonSet"))

	pods, err := kubectlPods(t.Context(), client, "n1")

	if err != nil || len(pods) != 1 || pods[0].Name != "web" {
		t.Errorf("got %v and %v, want the pod web alone", pods, err)
	}
	if sent := client.Actions(); len(sent) != 1 || !sent[0].Matches("list", "pods") {
		t.Errorf("sent %v, want one list of pods", sent)
	}
}
