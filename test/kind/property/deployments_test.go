package property_test

import (
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// newDeployment gives the app a random strategy, and creates it.
func (m *mixer) newDeployment(name string, a app, options []h.Option) app {
	a.kind, a.names = "Deployment", []string{name}
	unavailable := m.random.IntN(min(a.replicas, 3))
	a.pace, a.minReady = max(1, unavailable), oneOf(m, 0, 0, time.Second, 2*time.Second)
	a.maxSurge = intstr.Parse(oneOf(m, "25%", "25%", "1", "2", "100%"))
	if unavailable > 0 && m.random.IntN(5) == 0 {
		a.maxSurge = intstr.FromInt(0)
	}
	a.surges = m.surge && a.extraPods(a.replicas) > 0
	if a.change == updatedInMidMove || a.change == scaledInMidMove {
		// A move must last long enough for the change to fall inside it.
		options = append(options, h.StartsIn(time.Second))
	}
	m.c.Deployment(name, a.replicas, append(options, h.Edit(func(d *appsv1.Deployment) {
		d.Spec.MinReadySeconds = int32(a.minReady.Seconds())
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt(unavailable)), MaxSurge: &a.maxSurge}
	}))...)
	return a
}

// extraPods is what maxSurge comes to for so many replicas.
func (a app) extraPods(replicas int) int {
	extra, _ := intstr.GetScaledValueFromIntOrPercent(&a.maxSurge, replicas, true) // The API server has accepted it.
	return extra
}

func (m *mixer) deployment(name string, options ...h.Option) app {
	a := m.newDeployment(name, app{replicas: oneOf(m, 1, 1, 2, 3, 4, 5)}, options)
	if m.random.IntN(2) == 0 {
		room := m.random.IntN(3)
		m.quota(name, a.replicas, room)
		a.surges = a.surges && room > 0
	}
	return m.budget(a, true)
}

// quota leaves the workload's namespace room for so many more pods.
func (m *mixer) quota(workload string, used, room int) {
	namespace, name, _ := strings.Cut(workload, "/")
	m.c.Create(&corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse(strconv.Itoa(used + room))}},
	})
	m.c.AwaitKubectl("wait", "--namespace="+namespace, "resourcequota/"+name, "--for=jsonpath={.status.used.pods}="+strconv.Itoa(used))
}

func (m *mixer) deploying(name string, options ...h.Option) app {
	return m.budget(m.newDeployment(name, app{replicas: 2 + m.random.IntN(5), change: updatedFirst}, options), true)
}

func (m *mixer) updated(name string, options ...h.Option) app {
	return m.budget(m.newDeployment(name, app{replicas: 1 + m.random.IntN(4), change: updatedInMidMove}, options), true)
}

func (m *mixer) scaledDown(name string, options ...h.Option) app {
	replicas := 2 + m.random.IntN(4)
	a := app{replicas: replicas, change: scaledInMidMove, scalesTo: []int{m.random.IntN(replicas)}}
	return m.budget(m.newDeployment(name, a, options), true)
}

// autoscaled is scaled up and down as by an HPA, which the sandbox has no metrics for.
func (m *mixer) autoscaled(name string, options ...h.Option) app {
	a := app{replicas: 2 + m.random.IntN(3), change: scaledInMidMove}
	for range 3 {
		a.scalesTo = append(a.scalesTo, 1+m.random.IntN(5))
	}
	return m.budget(m.newDeployment(name, a, options), true)
}
