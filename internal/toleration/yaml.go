package toleration

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/words"
)

// For is the list item that tolerates the taint. A taint with no effect gives one that covers every effect.
func For(taint corev1.Taint) string {
	fields := []string{"key: " + words.YAML(taint.Key), "value: " + words.YAML(taint.Value)}
	if taint.Value == "" {
		fields[1] = "operator: Exists"
	}
	if taint.Effect != "" {
		fields = append(fields, "effect: "+string(taint.Effect))
	}
	return "- {" + strings.Join(fields, ", ") + "}"
}

// ForAll gives the list item For each taint, a line each.
func ForAll(taints []corev1.Taint) string {
	lines := make([]string, len(taints))
	for i, taint := range taints {
		lines[i] = For(taint)
	}
	return strings.Join(lines, "\n")
}

// Text writes a toleration as its manifest would, less the operator Equal, which is the default.
func Text(t corev1.Toleration) string {
	var fields []string
	if t.Key != "" {
		fields = append(fields, "key: "+words.YAML(t.Key))
	}
	if t.Operator != "" && t.Operator != corev1.TolerationOpEqual {
		fields = append(fields, "operator: "+string(t.Operator))
	}
	if t.Value != "" {
		fields = append(fields, "value: "+words.YAML(t.Value))
	}
	if t.Effect != "" {
		fields = append(fields, "effect: "+string(t.Effect))
	}
	if t.TolerationSeconds != nil {
		fields = append(fields, "tolerationSeconds: "+strconv.FormatInt(*t.TolerationSeconds, 10))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
