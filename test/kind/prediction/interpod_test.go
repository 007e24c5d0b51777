package prediction_test

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func interPodConstraints() []constraint {
	return []constraint{
		{name: "pod affinity", apply: always(func(c *scenario, w *workload) {
			for range 1 + c.IntN(2) {
				c.fixedPod(pick(c, c.anyNode(), c.targets[0]), map[string]string{"affinity": w.name, "version": pick(c, "1", "2")})
			}
			addAffinity(&w.pod.Spec, c.term("affinity", w.name))
			if c.oneIn(3) {
				second := c.term("affinity", w.name)
				second.LabelSelector.MatchLabels["version"] = "2"
				addAffinity(&w.pod.Spec, second)
			}
		})},
		{name: "affinity to its own kind", apply: always(func(c *scenario, w *workload) {
			// Where the first pod is bound decides where the others can.
			w.displaced = 1
			if c.oneIn(2) {
				c.fixedPod(pick(c, c.targets...), map[string]string{"group": w.name})
			}
			addAffinity(&w.pod.Spec, c.term("group", w.name))
		})},
		{name: "affinity across namespaces", apply: always(func(c *scenario, w *workload) {
			c.fixedPod(c.anyNode(), map[string]string{"neighbour": w.name}).Namespace = pick(c, home, annex, outpost)
			addAffinity(&w.pod.Spec, c.scoped(c.term("neighbour", w.name)))
		})},
		{name: "anti-affinity", apply: always(func(c *scenario, w *workload) {
			w.tie()
			c.addGroupPods(w, c.IntN(3))
			addAntiAffinity(&w.pod.Spec, c.term("group", w.name))
		})},
		{name: "anti-affinity across namespaces", apply: always(func(c *scenario, w *workload) {
			for _, node := range c.spares {
				c.fixedPod(node, map[string]string{"anti-affinity": w.name}).Namespace = pick(c, home, annex, outpost)
			}
			addAntiAffinity(&w.pod.Spec, c.scoped(c.term("anti-affinity", w.name)))
		})},
		{name: "another pod's anti-affinity", apply: always(func(c *scenario, w *workload) {
			for range 1 + len(c.spares) {
				pod, term := c.fixedPod(c.anyNode(), nil), c.term("group", w.name)
				if c.oneIn(2) {
					pod.Namespace, term = pick(c, home, annex), c.scoped(term)
				}
				addAntiAffinity(&pod.Spec, term)
			}
		})},
		{name: "anti-affinity with matchLabelKeys", apply: always(func(c *scenario, w *workload) {
			w.tie()
			c.addGroupPods(w, 1+len(c.spares))
			term := c.term("group", w.name)
			term.MatchLabelKeys = []string{pick(c, "version", appsv1.DefaultDeploymentUniqueLabelKey)}
			addAntiAffinity(&w.pod.Spec, term)
		})},
		{name: "anti-affinity with mismatchLabelKeys", apply: always(func(c *scenario, w *workload) {
			c.addGroupPods(w, 1+len(c.spares))
			term := c.term("group", w.name)
			term.MismatchLabelKeys = []string{"version"}
			addAntiAffinity(&w.pod.Spec, term)
		})},
		{name: "spread", apply: spreading(func(*scenario, *workload, *corev1.TopologySpreadConstraint) {})},
		{name: "spread with nodeTaintsPolicy", apply: spreading(func(_ *scenario, _ *workload, s *corev1.TopologySpreadConstraint) {
			s.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		})},
		{name: "spread with nodeAffinityPolicy", apply: spreading(func(c *scenario, w *workload, s *corev1.TopologySpreadConstraint) {
			if w.pod.Spec.NodeSelector["pool"] == "" {
				w.pod.Spec.NodeSelector["pool"] = "spare"
			}
			s.NodeAffinityPolicy = new(pick(c, corev1.NodeInclusionPolicyIgnore, corev1.NodeInclusionPolicyHonor))
		})},
		{name: "spread with minDomains", apply: spreading(func(c *scenario, _ *workload, s *corev1.TopologySpreadConstraint) {
			s.NodeTaintsPolicy, s.MinDomains = new(corev1.NodeInclusionPolicyHonor), new(pick[int32](c, 2, 3))
		})},
		{name: "spread with matchLabelKeys", apply: spreading(func(c *scenario, _ *workload, s *corev1.TopologySpreadConstraint) {
			s.MatchLabelKeys = []string{pick(c, "version", appsv1.DefaultDeploymentUniqueLabelKey)}
		})},
	}
}

func (c *scenario) term(key, value string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{TopologyKey: pick(c, host, host, zone, rack), LabelSelector: matching(key, value)}
}

func (c *scenario) scoped(term corev1.PodAffinityTerm) corev1.PodAffinityTerm {
	term.NamespaceSelector = pick(c, nil, matching("team", "blue"), matching("team", "red"), &metav1.LabelSelector{})
	if term.NamespaceSelector == nil || c.oneIn(3) {
		term.Namespaces = []string{pick(c, home, annex)}
	}
	return term
}

// addGroupPods adds fixed pods of the workload's group, some of them of an older version.
func (c *scenario) addGroupPods(w *workload, count int) {
	for range count {
		c.fixedPod(c.anyNode(), map[string]string{"group": w.name, "version": pick(c, "1", "2")})
	}
}

func addAffinity(spec *corev1.PodSpec, term corev1.PodAffinityTerm) {
	a := affinityOf(spec)
	if a.PodAffinity == nil {
		a.PodAffinity = &corev1.PodAffinity{}
	}
	terms := &a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, term)
}

func addAntiAffinity(spec *corev1.PodSpec, term corev1.PodAffinityTerm) {
	a := affinityOf(spec)
	if a.PodAntiAffinity == nil {
		a.PodAntiAffinity = &corev1.PodAntiAffinity{}
	}
	terms := &a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, term)
}

func spreading(shape func(*scenario, *workload, *corev1.TopologySpreadConstraint)) func(*scenario, *workload) bool {
	return func(c *scenario, w *workload) bool {
		key := pick(c, host, zone, zone, rack)
		if slices.ContainsFunc(w.pod.Spec.TopologySpreadConstraints, func(s corev1.TopologySpreadConstraint) bool { return s.TopologyKey == key }) {
			return false
		}
		w.tie()
		c.addGroupPods(w, c.IntN(4))
		s := w.spread(key)
		s.MaxSkew = pick[int32](c, 1, 1, 1, 2)
		shape(c, w, s)
		return true
	}
}

func (w *workload) spread(key string) *corev1.TopologySpreadConstraint {
	list := &w.pod.Spec.TopologySpreadConstraints
	*list = append(*list, corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: matching("group", w.name),
	})
	return &(*list)[len(*list)-1]
}
