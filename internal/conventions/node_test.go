package conventions

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func labelled(key, value string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: value}}}
}

func TestTheLabelOfEveryProviderNamesAPool(t *testing.T) {
	for _, provider := range PoolProviders() {
		if got := PoolOf(labelled(provider.Label, "web")); got != "web" {
			t.Errorf("%s=web is in the pool %q", provider.Label, got)
		}
	}
}

func TestWhatALabelSaysOfItsNode(t *testing.T) {
	type traits struct{ spot, controlPlane, etcd bool }
	for _, c := range []struct {
		key, value string
		want       traits
	}{
		{"eks.amazonaws.com/capacityType", "SPOT", traits{spot: true}},
		{"karpenter.sh/capacity-type", "on-demand", traits{}},
		{"node-role.kubernetes.io/control-plane", "", traits{controlPlane: true}},
		{"node-role.kubernetes.io/controlplane", "true", traits{controlPlane: true}},
		{"node.kubernetes.io/microk8s-controlplane", "microk8s-controlplane", traits{controlPlane: true}},
		{"node.k0sproject.io/role", "control-plane", traits{controlPlane: true}},
		{"node.k0sproject.io/role", "worker", traits{}},
		{"node-role.kubernetes.io/etcd", "true", traits{etcd: true}},
		{"node-role.kubernetes.io/etcd", "false", traits{}},
	} {
		node := labelled(c.key, c.value)
		got := traits{Spot(node), APIServer.RunsOn(node), Etcd.RunsOn(node)}
		if got != c.want {
			t.Errorf("%s=%s: got %+v, want %+v", c.key, c.value, got, c.want)
		}
	}
}

func TestWhichLabelsACloudGivesANewNode(t *testing.T) {
	for key, want := range map[string]bool{"topology.kubernetes.io/zone": true, "eks.amazonaws.com/compute-type": true, "eks.amazonaws.com/nodegroup": false, "pool": false} {
		if got := SetByCloud(key); got != want {
			t.Errorf("%s: got %t", key, got)
		}
	}
}
