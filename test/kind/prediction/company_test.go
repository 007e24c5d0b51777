package prediction_test

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func companyConstraints() []constraint {
	return []constraint{
		{name: "pod affinity", apply: always(func(c *cell, w *workload) {
			for range 1 + c.IntN(2) {
				c.bystander(pick(c, c.anyNode(), c.targets[0]), map[string]string{"friend": w.name, "version": pick(c, "1", "2")})
			}
			seek(&w.pod.Spec, c.term("friend", w.name))
			if c.oneIn(3) {
				second := c.term("friend", w.name)
				second.LabelSelector.MatchLabels["version"] = "2"
				seek(&w.pod.Spec, second)
			}
		})},
		{name: "affinity to its own kind", apply: always(func(c *cell, w *workload) {
			// Where the first pod lands decides where the others can.
			w.movers = 1
			if c.oneIn(2) {
				c.bystander(pick(c, c.targets...), map[string]string{"group": w.name})
			}
			seek(&w.pod.Spec, c.term("group", w.name))
		})},
		{name: "affinity across namespaces", apply: always(func(c *cell, w *workload) {
			c.bystander(c.anyNode(), map[string]string{"neighbour": w.name}).Namespace = pick(c, home, annex, outpost)
			seek(&w.pod.Spec, c.scoped(c.term("neighbour", w.name)))
		})},
		{name: "anti-affinity", apply: always(func(c *cell, w *workload) {
			w.tie()
			c.kin(w, c.IntN(3))
			shun(&w.pod.Spec, c.term("group", w.name))
		})},
		{name: "anti-affinity across namespaces", apply: always(func(c *cell, w *workload) {
			for _, node := range c.spares {
				c.bystander(node, map[string]string{"foe": w.name}).Namespace = pick(c, home, annex, outpost)
			}
			shun(&w.pod.Spec, c.scoped(c.term("foe", w.name)))
		})},
		{name: "another pod's anti-affinity", apply: always(func(c *cell, w *workload) {
			for range 1 + len(c.spares) {
				pod, term := c.bystander(c.anyNode(), nil), c.term("group", w.name)
				if c.oneIn(2) {
					pod.Namespace, term = pick(c, home, annex), c.scoped(term)
				}
				shun(&pod.Spec, term)
			}
		})},
		{name: "anti-affinity with matchLabelKeys", apply: always(func(c *cell, w *workload) {
			w.tie()
			c.kin(w, 1+len(c.spares))
			term := c.term("group", w.name)
			term.MatchLabelKeys = []string{pick(c, "version", appsv1.DefaultDeploymentUniqueLabelKey)}
			shun(&w.pod.Spec, term)
		})},
		{name: "anti-affinity with mismatchLabelKeys", apply: always(func(c *cell, w *workload) {
			c.kin(w, 1+len(c.spares))
			term := c.term("group", w.name)
			term.MismatchLabelKeys = []string{"version"}
			shun(&w.pod.Spec, term)
		})},
		{name: "spread", apply: spreading(func(*cell, *workload, *corev1.TopologySpreadConstraint) {})},
		{name: "spread with nodeTaintsPolicy", apply: spreading(func(_ *cell, _ *workload, s *corev1.TopologySpreadConstraint) {
			s.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		})},
		{name: "spread with nodeAffinityPolicy", apply: spreading(func(c *cell, w *workload, s *corev1.TopologySpreadConstraint) {
			if w.pod.Spec.NodeSelector["pool"] == "" {
				w.pod.Spec.NodeSelector["pool"] = "spare"
			}
			s.NodeAffinityPolicy = new(pick(c, corev1.NodeInclusionPolicyIgnore, corev1.NodeInclusionPolicyHonor))
		})},
		{name: "spread with minDomains", apply: spreading(func(c *cell, _ *workload, s *corev1.TopologySpreadConstraint) {
			s.NodeTaintsPolicy, s.MinDomains = new(corev1.NodeInclusionPolicyHonor), new(pick[int32](c, 2, 3))
		})},
		{name: "spread with matchLabelKeys", apply: spreading(func(c *cell, _ *workload, s *corev1.TopologySpreadConstraint) {
			s.MatchLabelKeys = []string{pick(c, "version", appsv1.DefaultDeploymentUniqueLabelKey)}
		})},
	}
}

func (c *cell) term(key, value string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{TopologyKey: pick(c, host, host, zone, rack), LabelSelector: matching(key, value)}
}

func (c *cell) scoped(term corev1.PodAffinityTerm) corev1.PodAffinityTerm {
	term.NamespaceSelector = pick(c, nil, matching("team", "blue"), matching("team", "red"), &metav1.LabelSelector{})
	if term.NamespaceSelector == nil || c.oneIn(3) {
		term.Namespaces = []string{pick(c, home, annex)}
	}
	return term
}

// kin adds bystanders of the workload's group, some of them of an older version.
func (c *cell) kin(w *workload, count int) {
	for range count {
		c.bystander(c.anyNode(), map[string]string{"group": w.name, "version": pick(c, "1", "2")})
	}
}

func seek(spec *corev1.PodSpec, term corev1.PodAffinityTerm) {
	a := affinityOf(spec)
	if a.PodAffinity == nil {
		a.PodAffinity = &corev1.PodAffinity{}
	}
	terms := &a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, term)
}

func shun(spec *corev1.PodSpec, term corev1.PodAffinityTerm) {
	a := affinityOf(spec)
	if a.PodAntiAffinity == nil {
		a.PodAntiAffinity = &corev1.PodAntiAffinity{}
	}
	terms := &a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, term)
}

func spreading(shape func(*cell, *workload, *corev1.TopologySpreadConstraint)) func(*cell, *workload) bool {
	return func(c *cell, w *workload) bool {
		key := pick(c, host, zone, zone, rack)
		if slices.ContainsFunc(w.pod.Spec.TopologySpreadConstraints, func(s corev1.TopologySpreadConstraint) bool { return s.TopologyKey == key }) {
			return false
		}
		w.tie()
		c.kin(w, c.IntN(4))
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
