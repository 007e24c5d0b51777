package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestSpecHasTheDefaultsOfTheAPIServer(t *testing.T) {
	limits := func(amount string) corev1.ResourceRequirements {
		return corev1.ResourceRequirements{Limits: cpu(amount)}
	}
	pod := newPod("p", "", func(t *corev1.PodTemplateSpec) {
		t.Spec.HostNetwork, t.Spec.PriorityClassName, t.Spec.Overhead = true, "system-node-critical", cpu("10m")
		t.Spec.Containers[0].Resources, t.Spec.Containers[0].Ports = limits("1"), []corev1.ContainerPort{{ContainerPort: 80}}
		t.Spec.InitContainers = []corev1.Container{
			{Name: "sidecar", Resources: limits("200m"), RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
			{Name: "init", Resources: limits("3"), Ports: []corev1.ContainerPort{{ContainerPort: 81}}},
		}
		t.Spec.Volumes = []corev1.Volume{
			{Name: "disk", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: "ram", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}},
		}
	})
	original := pod.DeepCopy()
	spec := FromObjects(pod).Pod("shop", "p").Spec
	expect(t, "CPU", spec.Requests.Cpu().String(), "3210m")
	expect(t, "ports", spec.HostPorts, []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80, Protocol: corev1.ProtocolTCP}})
	expect(t, "emptyDirs", spec.EmptyDirs, []string{"disk"})
	expect(t, "scheduler", spec.SchedulerName, corev1.DefaultSchedulerName)
	expect(t, "critical", spec.Critical(), true)
	expect(t, "the source", pod, original)
}

func TestTheFirstMatchingTolerationDecides(t *testing.T) {
	spec := &Spec{Tolerations: []corev1.Toleration{
		{Key: "a", Effect: corev1.TaintEffectNoSchedule}, {Operator: corev1.TolerationOpExists, TolerationSeconds: new(int64(5))}, {Key: "a"},
	}}
	expect(t, "toleration", spec.Toleration(corev1.Taint{Key: "a", Effect: corev1.TaintEffectNoExecute}), &spec.Tolerations[1])
	numeric := &Spec{Tolerations: []corev1.Toleration{{Key: "sla", Operator: corev1.TolerationOpGt, Value: "900"}}}
	for value, want := range map[string]bool{"950": true, "800": false, "high": false} {
		expect(t, value, numeric.Toleration(corev1.Taint{Key: "sla", Value: value}) != nil, want)
	}
}

func TestEqualSpecsAreShared(t *testing.T) {
	s := FromObjects(newPod("a", "", requesting("2")), newPod("b", "", on("n2"), requesting("1"), sidecar("1")), newPod("c", "", requesting("3")))
	expect(t, "equal", s.Pod("shop", "a").Spec == s.Pod("shop", "b").Spec, true)
	expect(t, "unequal", s.Pod("shop", "a").Spec == s.Pod("shop", "c").Spec, false)
}

func TestBudgetsOf(t *testing.T) {
	in := func(values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: values}}}
	}
	elsewhere := newBudget("elsewhere", &metav1.LabelSelector{})
	elsewhere.Namespace = "other"
	s := FromObjects(newPod("p", "", labelled("tier", "front")), elsewhere,
		newBudget("all", &metav1.LabelSelector{}), newBudget("none", nil), newBudget("invalid", in()),
		newBudget("one-of", in("api", "web")), newBudget("only", in("web")), newBudget("other", in("api")),
		newBudget("both", &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web", "tier": "front"}}),
		newBudget("half", &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web", "tier": "back"}}))
	var names []string
	for _, b := range s.BudgetsOf(s.Pod("shop", "p")) {
		names = append(names, b.Name)
	}
	expect(t, "budgets", names, []string{"all", "both", "one-of", "only"})
}

func TestHeartbeatsAreNoChange(t *testing.T) {
	node := func(version string, ready corev1.ConditionStatus) *corev1.Node {
		n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1", ResourceVersion: version}}
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastHeartbeatTime: metav1.NewTime(time.Unix(int64(version[0]), 0))}}
		return n
	}
	s := FromObjects(node("1", corev1.ConditionTrue), newPod("p", ""))
	expect(t, "a heartbeat is a change", s.Put(kindFor(Nodes), node("2", corev1.ConditionTrue)), false)
	expect(t, "version", s.Nodes()[0].ResourceVersion, "2")
	expect(t, "a failure is a change", s.Put(kindFor(Nodes), node("3", corev1.ConditionFalse)), true)
	addressed := newPod("p", "")
	addressed.Status.PodIP = "10.0.0.1"
	expect(t, "a pod's address is a change", s.Put(kindFor(Pods), addressed), false)
}

// answers is all that a snapshot says about the objects of randomObject.
func answers(s *Snapshot) (lines []string) {
	lines = append(lines, fmt.Sprint(podNames(s.PodsOn("n1")), podNames(s.Unscheduled())))
	for _, w := range s.Workloads() {
		lines = append(lines, fmt.Sprint(w.Ref, w.Top, w.DesiredReplicas, w.Deleted, podNames(s.PodsOf(w.Ref))))
		if w.Template != nil {
			lines = append(lines, fmt.Sprint(outline(w.Template), w.Template.Labels))
		}
	}
	for _, pod := range slices.SortedFunc(s.Pods(), comparePods) {
		lines = append(lines, fmt.Sprint(pod.Name, s.WorkloadOf(pod).Ref, len(s.BudgetsOf(pod))))
		if next := s.Replacement(pod); next != nil {
			lines = append(lines, fmt.Sprint(outline(next), next.Labels))
		}
	}
	return lines
}

func randomObject(r *rand.Rand) (Kind, Object) {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	edits := []edit{tolerating(pick("x", "y")), labelled("app", pick("a", "b"))}
	switch set := pick("a-1", "a-2", "b-1"); r.IntN(6) {
	case 0:
		return kindFor(Deployments), newDeployment(pick("a", "b"), pick("", "x.io/v1 App top"), edits...)
	case 1:
		return kindFor(ReplicaSets), newReplicaSet(set, pick("", "apps/v1 Deployment a", "apps/v1 Deployment b", "x.io/v1 Rollout a"), edits...)
	case 2:
		return kindFor(Budgets), newBudget(pick("a", "b"), &metav1.LabelSelector{MatchLabels: map[string]string{"app": pick("a", "b")}})
	default:
		return kindFor(Pods), newPod(pick("p", "q", "r"), pick("", "apps/v1 ReplicaSet "+set), append(edits, on(pick("", "n1")))...)
	}
}

func TestIndexesAgreeWithAFreshSnapshotAfterEveryEvent(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	s, present := New(), map[string]runtime.Object{}
	for step := 0; step < 3000 && !t.Failed(); step++ {
		k, o := randomObject(r)
		if id := k.Name + o.GetName(); r.IntN(3) == 0 {
			s.Delete(k, k.KeyOf(o))
			delete(present, id)
		} else {
			s.Put(k, o)
			present[id] = o
		}
		var objects []runtime.Object
		for _, o := range present {
			objects = append(objects, o)
		}
		expect(t, fmt.Sprint("step ", step), answers(s), answers(FromObjects(objects...)))
	}
}

func TestReadersMayRunTogether(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var objects []runtime.Object
	for range 50 {
		_, o := randomObject(r)
		objects = append(objects, o)
	}
	s, want := FromObjects(objects...), answers(FromObjects(objects...))
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() { expect(t, "answers", answers(s), want) })
	}
	readers.Wait()
}

func TestAPodThatIsBeingShrunkCountsForWhatItHolds(t *testing.T) {
	pod := newPod("p", "x.io/v1 App web", requesting("1"))
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizeInProgress}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", Resources: &corev1.ResourceRequirements{Requests: cpu("4")}}}
	s := FromObjects(pod)
	expect(t, "running", outline(s.Pod("shop", "p")), "4 []")
	expect(t, "replacement", outline(s.Replacement(s.Pod("shop", "p"))), "1 []")
}
