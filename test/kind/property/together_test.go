package property_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const kindGroups = "LeaderWorkerSet"

// front is the label of the pods behind a Service that does not have exactly one workload's.
var front = labels.Set{"role": "front"}

func (m *mixer) frontService(workload string) {
	m.c.Service(workload+"-front", func(spec *corev1.ServiceSpec) { spec.Selector = front })
}

func (m *mixer) groups(name string, options ...h.Option) app {
	a := app{kind: kindGroups, names: []string{name}, replicas: 1 + m.random.IntN(3), pace: 1}
	size := 2 + m.random.IntN(2)
	m.c.Groups(name, a.replicas, size, append(options, h.StartsIn(time.Second), h.StopsIn(time.Second))...)
	if m.random.IntN(2) == 0 {
		m.c.PDB(name, h.MinAvailable(fmt.Sprint((a.replicas-1)*size/oneOf(m, 1, 2))))
	}
	return a
}

// blueGreen has a Service for one colour, and may have a budget that allows all of that colour to go.
func (m *mixer) blueGreen(name string, options ...h.Option) app {
	each := 2 + m.random.IntN(2)
	a := app{kind: "Rollout", names: []string{name + "-blue", name + "-green"}, replicas: 2 * each, pace: 1}
	options = append(slices.Clip(options), h.OwnedBy(m.c.CustomResource(a.kind, name)))
	m.c.ReplicaSet(a.names[0], each, append(options, h.PodLabels(front.String()))...)
	m.c.ReplicaSet(a.names[1], each, options...)
	m.frontService(name)
	if m.random.IntN(3) > 0 {
		namespace, _, _ := strings.Cut(name, "/")
		m.c.Apply(fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all, namespace: %s}, spec: {minAvailable: 1, selector: {}}}`, namespace))
		m.c.AwaitKubectl("wait", "--namespace="+namespace, "pdb/all", fmt.Sprint("--for=jsonpath={.status.disruptionsAllowed}=", a.replicas-1))
		a.pace = a.replicas - 1
	}
	return a
}

// labelledLater is a StatefulSet of which an operator labels the first two pods for a Service, some time after each is made.
func (m *mixer) labelledLater(name string, options ...h.Option) app {
	a := app{kind: "StatefulSet", names: []string{name}, replicas: 3, pace: 2}
	m.c.StatefulSet(name, a.replicas, options...)
	m.c.PDB(name, h.MaxUnavailable("2"))
	namespace, set, _ := strings.Cut(name, "/")
	m.c.Reconcile(func(ctx context.Context) {
		pods := m.c.Client.CoreV1().Pods(namespace)
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "!role,apps.kubernetes.io/pod-index in (0,1),app=" + set})
		for i := 0; err == nil && i < len(list.Items); i++ {
			_, _ = pods.Patch(ctx, list.Items[i].Name, types.MergePatchType, []byte(`{"metadata":{"labels":{"role":"front"}}}`), metav1.PatchOptions{})
		}
	})
	m.frontService(name)
	m.c.Eventually("two pods to be labelled", func() bool { return m.c.Now().Selected(namespace, front) == 2 })
	return a
}

// strangers are two single replicas that have nothing in common but a Service.
func (m *mixer) strangers(name string, options ...h.Option) app {
	a := app{kind: "Service", names: []string{name + "-a", name + "-b"}, replicas: 2, pace: 1}
	options = append(slices.Clip(options), h.PodLabels(front.String()))
	m.c.StatefulSet(a.names[0], 1, options...)
	oneOf(m, m.c.StatefulSet, m.c.ReplicaSet)(a.names[1], 1, options...)
	m.frontService(name)
	return a
}

// expectServed holds each Service that began with two Ready pods to keeping one, unless its workload has one group, or its
// owner has scaled it to no pod, or to one that cannot surge.
func expectServed(t *testing.T, seen *h.Observer, services []corev1.Service, apps []app) {
	for _, service := range services {
		goesDark := func(a app) bool {
			return strings.HasPrefix(a.names[0], service.Namespace+"/") && (slices.Contains(a.scalesTo, 0) || slices.Contains(a.scalesTo, 1) && !a.surges || a.kind == kindGroups && a.replicas == 1)
		}
		if len(service.Spec.Selector) == 0 || slices.ContainsFunc(apps, goesDark) {
			continue
		}
		began := -1
		fewest, _ := seen.Lowest(func(s h.State) int {
			ready := s.Selected(service.Namespace, service.Spec.Selector)
			if began < 0 {
				began = ready
			}
			return ready
		})
		if began >= 2 && fewest == 0 {
			t.Errorf("Service %s/%s began with %d Ready pods, and had none", service.Namespace, service.Name, began)
		}
	}
}

func expectOneGroupAtATime(t *testing.T, seen *h.Observer, a app, atExit h.State, code int) {
	whole := func(s h.State) int { return s.WholeGroups(a.names[0]) }
	if fewest, _ := seen.Lowest(whole); fewest < a.replicas-1 {
		t.Errorf("%s had %d of %d groups whole", a.names[0], fewest, a.replicas)
	}
	if code == 0 && whole(atExit) < a.replicas {
		t.Errorf("%s has %d of %d groups whole after exit 0", a.names[0], whole(atExit), a.replicas)
	}
}
