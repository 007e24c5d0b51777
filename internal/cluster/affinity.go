package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RequiredNodeAffinity is nil for a spec that has none.
func (s *Spec) RequiredNodeAffinity() *corev1.NodeSelector { return requiredNodeAffinity(s.Affinity) }

func requiredNodeAffinity(a *corev1.Affinity) *corev1.NodeSelector {
	if a == nil || a.NodeAffinity == nil {
		return nil
	}
	return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// RequiredPodAffinity returns the spec's own terms, which the caller must not change.
func (s *Spec) RequiredPodAffinity() []corev1.PodAffinityTerm {
	if s.Affinity == nil || s.Affinity.PodAffinity == nil {
		return nil
	}
	return s.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// RequiredPodAntiAffinity returns the spec's own terms, which the caller must not change.
func (s *Spec) RequiredPodAntiAffinity() []corev1.PodAffinityTerm {
	if s.Affinity == nil || s.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return s.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// keyedSelector is a selector that takes some of its values from the labels of its pod.
type keyedSelector struct {
	selector        *metav1.LabelSelector
	match, mismatch []string
}

func keyedSelectors(spec *corev1.PodSpec) []keyedSelector {
	var found []keyedSelector
	add := func(selector *metav1.LabelSelector, match, mismatch []string) {
		if selector != nil && len(match)+len(mismatch) > 0 {
			found = append(found, keyedSelector{selector, match, mismatch})
		}
	}
	addTerms := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, t := range required {
			add(t.LabelSelector, t.MatchLabelKeys, t.MismatchLabelKeys)
		}
		for _, w := range preferred {
			add(w.PodAffinityTerm.LabelSelector, w.PodAffinityTerm.MatchLabelKeys, w.PodAffinityTerm.MismatchLabelKeys)
		}
	}
	for _, c := range spec.TopologySpreadConstraints {
		add(c.LabelSelector, c.MatchLabelKeys, nil)
	}
	if spec.Affinity == nil {
		return found
	}
	if a := spec.Affinity.PodAffinity; a != nil {
		addTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := spec.Affinity.PodAntiAffinity; a != nil {
		addTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return found
}

func (s *Spec) usesLabelKeys() bool {
	return len(keyedSelectors(&corev1.PodSpec{Affinity: s.Affinity, TopologySpreadConstraints: s.Spread})) > 0
}

// resolveLabelKeys merges matchLabelKeys and mismatchLabelKeys into their selectors, as
// the API server does when a pod is created, unless it has. It copies what it changes.
func resolveLabelKeys(spec *corev1.PodSpec, podLabels map[string]string) {
	if len(podLabels) == 0 || len(keyedSelectors(spec)) == 0 {
		return
	}
	*spec = *spec.DeepCopy()
	for _, k := range keyedSelectors(spec) {
		require := func(keys []string, operator metav1.LabelSelectorOperator) {
			for _, key := range keys {
				value, ok := podLabels[key]
				if ok && !slices.ContainsFunc(k.selector.MatchExpressions, resolves(key, operator)) {
					k.selector.MatchExpressions = append(k.selector.MatchExpressions,
						metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
				}
			}
		}
		require(k.match, metav1.LabelSelectorOpIn)
		require(k.mismatch, metav1.LabelSelectorOpNotIn)
	}
}

// unresolveLabelKeys undoes resolveLabelKeys, in place.
func unresolveLabelKeys(spec *corev1.PodSpec) {
	for _, k := range keyedSelectors(spec) {
		for _, key := range k.match {
			k.selector.MatchExpressions = slices.DeleteFunc(k.selector.MatchExpressions, resolves(key, metav1.LabelSelectorOpIn))
		}
		for _, key := range k.mismatch {
			k.selector.MatchExpressions = slices.DeleteFunc(k.selector.MatchExpressions, resolves(key, metav1.LabelSelectorOpNotIn))
		}
	}
}

func resolves(key string, operator metav1.LabelSelectorOperator) func(metav1.LabelSelectorRequirement) bool {
	return func(r metav1.LabelSelectorRequirement) bool {
		return r.Key == key && r.Operator == operator && len(r.Values) == 1
	}
}

// pinOf returns the node that the DaemonSet controller made the pod for, or "".
// The controller puts this one term in place of all the required ones of its template.
func pinOf(a *corev1.Affinity) string {
	required := requiredNodeAffinity(a)
	if required == nil {
		return ""
	}
	for _, term := range required.NodeSelectorTerms {
		for _, f := range term.MatchFields {
			if f.Key == metav1.ObjectNameField && f.Operator == corev1.NodeSelectorOpIn && len(f.Values) == 1 {
				return f.Values[0]
			}
		}
	}
	return ""
}

// unpinned returns the affinity of a DaemonSet's pod without its pin.
func unpinned(a *corev1.Affinity) *corev1.Affinity {
	if pinOf(a) == "" {
		return a
	}
	out := corev1.Affinity{PodAffinity: a.PodAffinity, PodAntiAffinity: a.PodAntiAffinity}
	if preferred := a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution; len(preferred) > 0 {
		out.NodeAffinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}
	}
	if out == (corev1.Affinity{}) {
		return nil
	}
	return &out
}

// pin confines the spec to one node, in place. The template's terms stay,
// because the DaemonSet controller makes no pod for a node that fails them.
func pin(spec *corev1.PodSpec, template *corev1.Affinity, node string) {
	required := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}}
	if own := requiredNodeAffinity(template); own != nil {
		required = own.DeepCopy()
	}
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		term.MatchFields = append(term.MatchFields,
			corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}})
	}
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	if spec.Affinity.NodeAffinity == nil {
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = required
}

func selectsNamespaces(a *corev1.Affinity) bool {
	var terms []corev1.PodAffinityTerm
	if a != nil && a.PodAffinity != nil {
		terms = append(terms, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	if a != nil && a.PodAntiAffinity != nil {
		terms = append(terms, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	return slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return t.NamespaceSelector != nil })
}
