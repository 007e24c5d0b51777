package placement

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster"
)

const (
	host = corev1.LabelHostname
	zone = corev1.LabelTopologyZone
)

type objects = []runtime.Object

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// set reads "a=1,b=2". The key "zone" is short for the standard label.
func set(text string) map[string]string {
	out := must(labels.ConvertSelectorToLabelsMap(text))
	if value, ok := out["zone"]; ok {
		delete(out, "zone")
		out[zone] = value
	}
	return out
}

func amounts(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range set(text) {
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func selector(text string) *metav1.LabelSelector { return must(metav1.ParseToLabelSelector(text)) }

// node makes one with 4 CPUs, 8 GiB and 10 pod slots.
func node(name, nodeLabels string, edits ...func(*corev1.Node)) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: set(nodeLabels)}}
	n.Labels[host] = name
	n.Status.Allocatable = amounts("cpu=4,memory=8Gi,pods=10")
	for _, edit := range edits {
		edit(n)
	}
	return n
}

func tainted(key string, effect corev1.TaintEffect) func(*corev1.Node) {
	return func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: effect}) }
}

func offering(text string) func(*corev1.Node) {
	return func(n *corev1.Node) { maps.Copy(n.Status.Allocatable, amounts(text)) }
}

func cordoned(n *corev1.Node) { n.Spec.Unschedulable = true }

func ready(status corev1.ConditionStatus) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
	}
}

type edit = func(*corev1.Pod)

// pod makes one, in the namespace "shop" unless its name has another.
func pod(name, on string, edits ...edit) *corev1.Pod {
	namespace := "shop"
	if before, after, ok := strings.Cut(name, "/"); ok {
		namespace, name = before, after
	}
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	p.Spec.NodeName = on
	p.Spec.Containers = []corev1.Container{{Name: "main"}}
	for _, edit := range edits {
		edit(p)
	}
	return p
}

// fromTemplate returns the pod as a template would describe it: no snapshot under test holds it.
func fromTemplate(p *corev1.Pod) *cluster.Pod {
	out := *cluster.FromObjects(p).Pod(p.Namespace, p.Name)
	spec := *out.Spec
	spec.NodeName, out.Spec = p.Spec.NodeName, &spec
	return &out
}

func labelled(text string) edit { return func(p *corev1.Pod) { p.Labels = set(text) } }

func selecting(text string) edit { return func(p *corev1.Pod) { p.Spec.NodeSelector = set(text) } }

func requesting(text string) edit {
	return func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests = amounts(text) }
}

func tolerating(key string, effect corev1.TaintEffect) edit {
	return func(p *corev1.Pod) {
		p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
	}
}

func listening(address string, number int32, protocol corev1.Protocol) edit {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostIP: address, HostPort: number, ContainerPort: 80, Protocol: protocol}}
	}
}

func priority(value int32) edit { return func(p *corev1.Pod) { p.Spec.Priority = &value } }

func terminating(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Unix(1, 0)) }

func mounting(claims ...string) edit {
	return func(p *corev1.Pod) {
		for _, name := range claims {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
			p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		}
	}
}

func affinityOf(p *corev1.Pod) *corev1.Affinity {
	if p.Spec.Affinity == nil {
		p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{}}
	}
	return p.Spec.Affinity
}

func nodesWith(key string, operator corev1.NodeSelectorOperator, values ...string) *corev1.NodeSelector {
	requirement := []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}
	if key == metav1.ObjectNameField {
		return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: requirement}}}
	}
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: requirement}}}
}

// requiring takes alternatives.
func requiring(selectors ...*corev1.NodeSelector) edit {
	return func(p *corev1.Pod) {
		either := &corev1.NodeSelector{}
		for _, s := range selectors {
			either.NodeSelectorTerms = append(either.NodeSelectorTerms, s.NodeSelectorTerms...)
		}
		affinityOf(p).NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: either}
	}
}

type term = corev1.PodAffinityTerm

func of(pods, key string) term { return term{LabelSelector: selector(pods), TopologyKey: key} }

func withAffinity(terms ...term) edit {
	return func(p *corev1.Pod) { affinityOf(p).PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution = terms }
}

func withAntiAffinity(terms ...term) edit {
	return func(p *corev1.Pod) {
		affinityOf(p).PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = terms
	}
}

type constraint = corev1.TopologySpreadConstraint

func spreading(pods, key string, edits ...func(*constraint)) edit {
	return func(p *corev1.Pod) {
		c := constraint{MaxSkew: 1, TopologyKey: key, LabelSelector: selector(pods), WhenUnsatisfiable: corev1.DoNotSchedule}
		for _, edit := range edits {
			edit(&c)
		}
		p.Spec.TopologySpreadConstraints = append(p.Spec.TopologySpreadConstraints, c)
	}
}

func honouringTaints(c *constraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) }

func ignoringSelectors(c *constraint) { c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore) }

func placeOne(m *Model, pod *cluster.Pod) Fit { return m.PlaceAll([]*cluster.Pod{pod})[0] }
