package cluster_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestAServiceFindsItsReplicasAsTheyAndItChange(t *testing.T) {
	objects := clustertest.Sketch(t, []string{"n1"}, []clustertest.App{
		{Name: "a", On: "n1 n1", Roles: "front back"}, {Name: "b", On: "n1", Roles: "back"}, {Kind: "Job", Name: "job", On: "n1", Roles: "front"},
	})
	s := cluster.FromObjects(objects...)
	put := func(resource cluster.Resource, o cluster.Object) {
		kinds := cluster.Kinds()
		s.Put(kinds[slices.IndexFunc(kinds, func(k cluster.Kind) bool { return k.Resource == resource })], o)
	}
	expect := func(when, of, want string) {
		t.Helper()
		services := s.ServicesOf(s.Pod("shop", of))
		var got []string
		for _, pod := range s.ReplicasBehind(services[slices.IndexFunc(services, func(svc *cluster.Service) bool { return svc.Name == "front" })]) {
			got = append(got, pod.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: it has %v, want %s", when, got, want)
		}
	}
	expect("at first", "a-0", "a-0")

	for _, o := range objects {
		if pod, ok := o.(*corev1.Pod); ok && pod.Name == "b-0" {
			pod.Labels = map[string]string{"role": "front"}
			put(cluster.Pods, pod)
		}
	}
	expect("once a pod of another owner has its label", "a-0", "a-0 b-0")

	put(cluster.Services, &corev1.Service{ObjectMeta: clustertest.Meta("front"), Spec: corev1.ServiceSpec{Selector: map[string]string{"role": "back"}}})
	expect("with another selector", "a-1", "a-1")
}

func TestOwnersAreReadOnlyWhereTheyCouldTieWorkloadsTogether(t *testing.T) {
	image := func(name string) string { return "containers: [{name: main, image: " + name + "}]" }
	for name, c := range map[string]struct {
		apps []clustertest.App
		read bool
	}{
		"two with one image, whatever its tag": {[]clustertest.App{{Kind: "Shard", Name: "a", On: "n1", Spec: image("'host:5000/db:1'")}, {Kind: "Shard", Name: "b", On: "n1", Spec: image("'host:5000/db:2'")}}, true},
		"two images":                           {[]clustertest.App{{Kind: "Shard", Name: "a", On: "n1", Spec: image("db")}, {Kind: "Shard", Name: "b", On: "n1", Spec: image("proxy")}}, false},
		"one has several replicas":             {[]clustertest.App{{Kind: "Shard", Name: "a", On: "n1 n1"}, {Kind: "Shard", Name: "b", On: "n1"}}, false},
		"they have one owner already":          {[]clustertest.App{{Name: "a", On: "n1", Under: "Store"}, {Name: "b", On: "n1", Under: "Store"}}, false},
		"they have none":                       {[]clustertest.App{{Name: "a", On: "n1"}, {Name: "b", On: "n1"}}, false},
	} {
		var want []cluster.OwnerKind
		if c.read {
			want = []cluster.OwnerKind{{APIVersion: "example.com/v1", Kind: "Shard", Namespace: "shop"}}
		}
		if got := cluster.FromObjects(clustertest.Sketch(t, []string{"n1"}, c.apps)...).UnreadOwners(); !slices.Equal(got, want) {
			t.Errorf("%s: %v", name, got)
		}
	}
}
