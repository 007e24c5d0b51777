package plan

import corev1 "k8s.io/api/core/v1"

// Taint is a taint without its effect, which belongs to a step.
type Taint struct{ Key, Value string }

// String gives key or key=value.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key
	}
	return t.Key + "=" + t.Value
}

// With completes the taint.
func (t Taint) With(effect corev1.TaintEffect) corev1.Taint {
	return corev1.Taint{Key: t.Key, Value: t.Value, Effect: effect}
}
