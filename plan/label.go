package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

func nodeLabels() codec[map[string]string] {
	return codec[map[string]string]{
		read: readLabels,
		write: func(labels map[string]string) json.RawMessage {
			if len(labels) == 0 {
				return nil
			}
			return toJSON(labels)
		},
		schema: schema{Type: []string{"object"}, AdditionalProperties: json.RawMessage(`{"type":["string","number","boolean"]}`)},
	}
}

func readLabels(in input) map[string]string {
	if in.shape == nullShape || !in.expect(mapShape, "a map such as {dedicated: batch}") || len(in.entries) == 0 {
		return nil
	}
	labels := map[string]string{}
	for _, e := range in.entries {
		if key := checkedText("a label key", checkKey).read(input{e.key, in.name, in.collector}); key != "" {
			labels[key] = readLabelValue(input{e.value, "label " + key, in.collector})
		}
	}
	return labels
}

func readLabelValue(in input) string {
	if in.expect(textShape, `text, or "" for none`) && !in.stored && !in.reportLookalike() {
		if err := checkValue(in.text); err != nil {
			in.failf("%v", err)
		}
	}
	return in.text
}

// checkKey and checkValue serve taints too, which follow the rules for labels.
func checkKey(key string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf("%s is not a valid key: use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end, after an optional prefix such as example.com/", quote(key))
	}
	return nil
}

func checkValue(value string) error {
	if len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf("%s is not a valid value: use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end", quote(value))
	}
	return nil
}

// Taint is a taint without its effect, which belongs to a step.
type Taint struct{ Key, Value string }

// String gives key or key=value.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key
	}
	return t.Key + "=" + t.Value
}

// With returns the Kubernetes taint with this effect.
func (t Taint) With(effect corev1.TaintEffect) corev1.Taint {
	return corev1.Taint{Key: t.Key, Value: t.Value, Effect: effect}
}

func taints() codec[[]Taint] {
	one := scalar("key or key=value, such as dedicated=batch", parseTaint, Taint.String).withPattern(`^[^:=\s]+(=[^:=\s]*)?$`).storedAs(splitTaint)
	// A node holds one taint for each key and effect.
	return orSingleItem(unique(nonEmptyList(one, "give key or key=value"), func(t Taint) string { return t.Key }))
}

func parseTaint(text string) (Taint, error) {
	if taint, _, found := strings.Cut(text, ":"); found {
		return Taint{}, fmt.Errorf("%s has an effect, and effects belong to steps: write %s here, and a step such as - taint: {effect: NoSchedule}",
			quote(text), quote(taint))
	}
	if strings.Contains(text, ",") {
		return Taint{}, fmt.Errorf("%s has a comma: write several taints as a list, as in [tenant=a, tier=gold]", quote(text))
	}
	if taint, found := strings.CutSuffix(text, "-"); found {
		return Taint{}, fmt.Errorf("%s ends in a hyphen: to remove a taint, write %s here, and the step - untaint: {adopt: true}", quote(text), quote(taint))
	}
	taint := splitTaint(text)
	if taint.Key == "" {
		return Taint{}, errors.New("the key is missing: write key or key=value")
	}
	return taint, cmp.Or(checkKey(taint.Key), checkValue(taint.Value))
}

func splitTaint(text string) Taint {
	key, value, _ := strings.Cut(text, "=")
	return Taint{key, value}
}
