package audit_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// fixture is a cluster for audit and why to look at. Pod specs are written as the inside of a YAML flow map.
type fixture struct {
	t       *testing.T
	objects []runtime.Object
	in      audit.Input
}

// newFixture has the plain nodes n1 and n2, and g1 and g2, which are kept for GPU work. Each has 8 CPUs and 32 GiB.
func newFixture(t *testing.T) *fixture {
	s := emptyFixture(t)
	s.node("n1", "pool=general")
	s.node("n2", "pool=general")
	for _, name := range []string{"g1", "g2"} {
		s.node(name, "pool=gpu", "dedicated=gpu:NoSchedule").Status.Allocatable["nvidia.com/gpu"] = resource.MustParse("4")
	}
	return s
}

func emptyFixture(t *testing.T) *fixture {
	return &fixture{t: t, in: audit.Input{Now: time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)}}
}

func (s *fixture) node(name, labelList string, taints ...string) *corev1.Node {
	set, err := labels.ConvertSelectorToLabelsMap(labelList)
	if err != nil {
		s.t.Fatal(err)
	}
	set[corev1.LabelHostname], set[corev1.LabelOSStable] = name, "linux"
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: set}}
	node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("8"), "memory": resource.MustParse("32Gi"), "pods": resource.MustParse("110")}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for _, text := range taints {
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	s.objects = append(s.objects, node)
	return node
}

// marked adds the node b1, with a taint that run r1 of the plan reserve-batch wrote.
func (s *fixture) marked(reviewBy string) *corev1.Node {
	node := s.node("b1", "pool=batch", "dedicated=batch:NoSchedule")
	value, err := json.Marshal(mark.Mark{
		Format: 1, Owner: "data-platform", Description: "nightly jobs", ReviewBy: reviewBy,
		Runs: []mark.Run{{ID: "r1", Changes: []mark.Change{{Slot: mark.TaintSlot(node.Spec.Taints[0]), After: new("batch")}}}},
	})
	if err != nil {
		s.t.Fatal(err)
	}
	node.Annotations = map[string]string{mark.Prefix + "reserve-batch": string(value)}
	s.in.Runs = map[string]audit.LatestRun{"reserve-batch": {ID: "r1", Finished: true}}
	return node
}

// template reads a pod spec, in which "requests" stands for those of its one container.
func (s *fixture) template(name, text string) corev1.PodTemplateSpec {
	var spec struct {
		corev1.PodSpec
		Requests corev1.ResourceList `json:"requests"`
	}
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &spec); err != nil {
		s.t.Fatalf("%s: %v", text, err)
	}
	spec.Containers = []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: spec.Requests}}}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}}, Spec: spec.PodSpec}
}

func (*fixture) meta(id string) metav1.ObjectMeta {
	namespace, name, _ := strings.Cut(id, "/")
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// pod adds a bare pod, with the tolerations that admission gives. With no node it is Pending.
func (s *fixture) pod(id, spec, node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: s.meta(id), Spec: s.template("", spec).Spec, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	pod.Spec.NodeName = node
	if node == "" {
		pod.Status.Phase = corev1.PodPending
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if (&cluster.Spec{Tolerations: pod.Spec.Tolerations}).Toleration(corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}) == nil {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations,
				corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))})
		}
	}
	s.objects = append(s.objects, pod)
	return pod
}

// pods adds <name>-0, <name>-1 and so on, one for each node.
func (s *fixture) pods(id, spec, ownerKind, owner string, nodes []string) (pods []*corev1.Pod) {
	for i, node := range nodes {
		pod := s.pod(fmt.Sprintf("%s-%d", id, i), spec, node)
		pod.Labels = map[string]string{"app": s.meta(id).Name}
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: ownerKind, Name: owner, Controller: new(true)}}
		pods = append(pods, pod)
	}
	return pods
}

func (s *fixture) deployment(id, spec string, nodes ...string) (*appsv1.Deployment, []*corev1.Pod) {
	d := &appsv1.Deployment{ObjectMeta: s.meta(id)}
	d.Spec = appsv1.DeploymentSpec{Replicas: new(int32(len(nodes))), Template: s.template(d.Name, spec)}
	set := &appsv1.ReplicaSet{ObjectMeta: s.meta(id + "-7d9"), Spec: appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Template: s.template(d.Name, spec)}}
	set.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: d.Name, Controller: new(true)}}
	s.objects = append(s.objects, d, set)
	return d, s.pods(id, spec, "ReplicaSet", set.Name, nodes)
}

func (s *fixture) daemonSet(id, spec string, nodes ...string) {
	d := &appsv1.DaemonSet{ObjectMeta: s.meta(id)}
	d.Spec.Template = s.template(d.Name, spec)
	s.objects = append(s.objects, d)
	s.pods(id, spec, "DaemonSet", d.Name, nodes)
}

func (s *fixture) snapshot() *cluster.Snapshot {
	copies := make([]runtime.Object, len(s.objects))
	for i, object := range s.objects {
		copies[i] = object.DeepCopyObject()
	}
	return cluster.FromObjects(copies...)
}

func (s *fixture) audit() *audit.TaintReport {
	s.in.Snapshot = s.snapshot()
	return audit.Run(s.in)
}

// codes gives each finding as "code" or "code namespace/name".
func (*fixture) codes(findings []checks.Finding) []string {
	var codes []string
	for _, f := range findings {
		codes = append(codes, strings.TrimSpace(string(f.Code)+" "+f.Workload))
	}
	return codes
}

func (s *fixture) mentions(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
