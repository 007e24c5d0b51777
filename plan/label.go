package plan

import (
	"encoding/json"
	"fmt"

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
