package autoscaler

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/plan"
)

const (
	pauseImage = "registry.k8s.io/pause:3.10"
	// siblingsLabel is the same on the placeholders of one workload.
	siblingsLabel = "taintctl/placeholder-group"
)

// placeholderNamespace is where the drain makes its placeholders.
func placeholderNamespace(drain plan.Step) string {
	return cmp.Or(drain.PlaceholderNamespace, metav1.NamespaceDefault)
}

// Namespaces lists those of all the plan's drains that scale up.
func Namespaces(p *plan.Plan) (all []string) {
	for _, step := range p.Actions() {
		if step.ScaleUp {
			all = append(all, placeholderNamespace(step))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// Priority is a PriorityClass, or none, and its value.
type Priority struct {
	Class string
	Value int32
}

// LowestPriority is that of the least important pod which Cluster Autoscaler would add a node for. A placeholder takes it, so that it preempts none of those.
func LowestPriority(s *cluster.Snapshot) Priority {
	var lowest *cluster.Spec
	for pod := range s.Pods() {
		if spec := pod.Spec; pod.Placed() && !pod.Mirror && !spec.Critical() && spec.Priority >= conventions.ExpendableBelow &&
			(lowest == nil || cmp.Or(cmp.Compare(spec.Priority, lowest.Priority), cmp.Compare(spec.PriorityClass, lowest.PriorityClass)) < 0) {
			lowest = spec
		}
	}
	if lowest == nil {
		return Priority{}
	}
	return Priority{lowest.PriorityClass, lowest.Priority}
}

// Placeholder is a pod that needs what the pod with this UID will need, and does nothing. It meets the restricted
// Pod Security Standard unless it has a host port. It has none of that pod's labels, so that no Service, budget or ReplicaSet selects it.
func (n Need) Placeholder(planName string, drain plan.Step, uid types.UID, priority Priority) *corev1.Pod {
	spec, siblings := n.Pod.Spec, map[string]string{siblingsLabel: fmt.Sprintf("%.8x", sha256.Sum256([]byte(n.Pod.Owner.String())))}
	container := corev1.Container{
		Name: "placeholder", Image: cmp.Or(drain.PlaceholderImage, pauseImage), Ports: spec.HostPorts,
		// Devices and huge pages must have a limit, and a quota may ask for the others.
		Resources:       corev1.ResourceRequirements{Requests: spec.Requests, Limits: spec.Requests},
		SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: placeholderNamespace(drain), Name: fmt.Sprintf("taintctl-placeholder-%.8x", sha256.Sum256([]byte(planName+"/"+string(uid)))),
			Labels: map[string]string{
				cluster.PlaceholderOf: planName, cluster.PlaceholderFor: string(uid), siblingsLabel: siblings[siblingsLabel], "app.kubernetes.io/managed-by": "taintctl",
			},
			Annotations: map[string]string{conventions.DoNotDisrupt: "true", "taintctl/keeps-room-for": n.Pod.ID()},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{container}, Tolerations: spec.Tolerations, Affinity: n.affinity(siblings),
			TopologySpreadConstraints: n.spread(siblings),
			// With the value stated, admission refuses the pod if it would give it another.
			PriorityClassName: priority.Class, Priority: &priority.Value,
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), TerminationGracePeriodSeconds: new(int64(0)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(65535)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
}

// affinity has the need's terms. Where the pod keeps off the nodes of other pods, the placeholder keeps off them too, and off those of its siblings.
func (n Need) affinity(siblings map[string]string) *corev1.Affinity {
	a := &corev1.Affinity{}
	// A term with nothing in it matches no node.
	if !slices.ContainsFunc(n.Terms, func(term []corev1.NodeSelectorRequirement) bool { return len(term) == 0 }) {
		required := &corev1.NodeSelector{}
		for _, term := range n.Terms {
			required.NodeSelectorTerms = append(required.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: term})
		}
		a.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}
	}
	var apart []corev1.PodAffinityTerm
	for _, term := range keepsApart(n.Pod.Spec) {
		own := selectsItself(term, n.Pod)
		if own {
			apart = append(apart, corev1.PodAffinityTerm{TopologyKey: term.TopologyKey, LabelSelector: &metav1.LabelSelector{MatchLabels: siblings}})
		}
		// The pod itself would keep its placeholder out of its zone, so the need's terms stand in for that term.
		if own && term.TopologyKey != corev1.LabelHostname {
			continue
		}
		term.MatchLabelKeys, term.MismatchLabelKeys = nil, nil
		if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
			term.Namespaces = []string{n.Pod.Namespace}
		}
		apart = append(apart, term)
	}
	if len(apart) > 0 {
		a.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: apart}
	}
	return a
}

// spread lets no more of a workload's placeholders onto a node than its spread over nodes would let pods.
func (n Need) spread(siblings map[string]string) []corev1.TopologySpreadConstraint {
	for _, c := range n.Pod.Spec.Spread {
		if c.WhenUnsatisfiable == corev1.DoNotSchedule && c.TopologyKey == corev1.LabelHostname {
			return []corev1.TopologySpreadConstraint{{
				TopologyKey: c.TopologyKey, MaxSkew: c.MaxSkew, WhenUnsatisfiable: c.WhenUnsatisfiable, LabelSelector: &metav1.LabelSelector{MatchLabels: siblings},
			}}
		}
	}
	return nil
}
