package prediction_test

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	noSchedule = corev1.TaintEffectNoSchedule
	noExecute  = corev1.TaintEffectNoExecute
)

func nodeConstraints() []constraint {
	return []constraint{
		{name: "toleration of the plan's taint", alone: true, apply: always(func(c *scenario, w *workload) {
			w.pod.Spec.NodeSelector["pool"] = "target"
			w.tolerate(pick(c,
				corev1.Toleration{Key: "dedicated", Value: "batch"},
				corev1.Toleration{Key: "dedicated", Operator: corev1.TolerationOpExists, Effect: noSchedule},
				corev1.Toleration{Operator: corev1.TolerationOpExists},
				corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: noExecute},
				corev1.Toleration{Key: "dedicated", Value: "web"},
				corev1.Toleration{Key: "dedicated"},
			))
		})},
		{name: "nodeName", alone: true, apply: always(func(c *scenario, w *workload) {
			w.pod.Spec.NodeName, w.displaced = c.targets[0].Name, 1
		})},
		{name: "taint", apply: onOwnNode(func(c *scenario, w *workload, node *corev1.Node) {
			addTaint(node, w.name, pick(c, noSchedule, noExecute))
			w.tolerate(corev1.Toleration{Key: w.name, Effect: pick(c, noSchedule, noExecute, "")})
		})},
		{name: "cordon", apply: onOwnNode(func(c *scenario, w *workload, node *corev1.Node) {
			node.Spec.Unschedulable = true
			w.tolerate(corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Effect: pick(c, noSchedule, noExecute)})
		})},
		{name: "node not Ready", apply: onOwnNode(func(c *scenario, w *workload, node *corev1.Node) {
			node.Labels["sandbox/kubelet"] = "dead"
			node.Status.Conditions[0].Status = corev1.ConditionFalse
			if c.oneIn(2) {
				w.tolerate(corev1.Toleration{Key: corev1.TaintNodeNotReady})
			}
		})},
		{name: "pod count", apply: onOwnNode(func(c *scenario, w *workload, node *corev1.Node) {
			addTaint(node, w.name, noSchedule)
			w.tolerate(corev1.Toleration{Key: w.name})
			offer(node, corev1.ResourcePods, units(corev1.ResourcePods, 1+c.IntN(3)))
			c.fixedPod(node, nil)
		})},
		{name: "nodeSelector", apply: always(func(c *scenario, w *workload) {
			w.pod.Spec.NodeSelector["disk"] = pick(c, c.nodes...).Labels["disk"]
		})},
		{name: "node affinity", apply: always(func(c *scenario, w *workload) {
			required := &corev1.NodeSelector{}
			for range 1 + c.IntN(2) {
				required.NodeSelectorTerms = append(required.NodeSelectorTerms, c.nodeTerm())
			}
			affinityOf(&w.pod.Spec).NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}
		})},
	}
}

// onOwnNode confines a workload to a node that is added for it. No other workload's outcome turns on that node's room.
func onOwnNode(shape func(*scenario, *workload, *corev1.Node)) func(*scenario, *workload) bool {
	return func(c *scenario, w *workload) bool {
		if w.pod.Spec.NodeSelector["pool"] != "" {
			return false
		}
		w.pod.Spec.NodeSelector["pool"] = w.name
		shape(c, w, c.node(w.name))
		return true
	}
}

func addTaint(node *corev1.Node, key string, effect corev1.TaintEffect) {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: effect})
}

func (w *workload) tolerate(toleration corev1.Toleration) {
	w.pod.Spec.Tolerations = append(w.pod.Spec.Tolerations, toleration)
}

func affinityOf(spec *corev1.PodSpec) *corev1.Affinity {
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	return spec.Affinity
}

func requirement(key string, operator corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: values}
}

func (c *scenario) nodeTerm() corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	if c.oneIn(4) {
		operator := pick(c, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
		term.MatchFields = append(term.MatchFields, requirement(metav1.ObjectNameField, operator, pick(c, c.nodes...).Name))
	}
	for range 1 + c.IntN(2) {
		term.MatchExpressions = append(term.MatchExpressions, pick(c,
			requirement("disk", corev1.NodeSelectorOpIn, "ssd", "nvme"),
			requirement(zone, corev1.NodeSelectorOpNotIn, "a"),
			requirement(rack, corev1.NodeSelectorOpExists),
			requirement(rack, corev1.NodeSelectorOpDoesNotExist),
			requirement("generation", corev1.NodeSelectorOpGt, "5"),
			requirement("generation", corev1.NodeSelectorOpLt, "12"),
		))
	}
	return term
}
