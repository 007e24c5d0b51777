package mark

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// Patch returns the JSON merge patch from one state of a node to another, or nil
// if they are the same. A patch replaces spec.taints whole, so it carries
// the resourceVersion of from: the API server refuses it if anyone wrote in between.
func Patch(from, to *corev1.Node) []byte {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion,omitempty"`
			Labels          map[string]*string `json:"labels,omitempty"`
			Annotations     map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec struct {
			Taints        *[]corev1.Taint `json:"taints,omitempty"`
			Unschedulable *bool           `json:"unschedulable,omitempty"`
		} `json:"spec,omitzero"`
	}
	meta, spec := &patch.Metadata, &patch.Spec
	meta.ResourceVersion = from.ResourceVersion
	meta.Labels = changedKeys(from.Labels, to.Labels)
	meta.Annotations = changedKeys(from.Annotations, to.Annotations)
	if !equality.Semantic.DeepEqual(from.Spec.Taints, to.Spec.Taints) {
		spec.Taints = &to.Spec.Taints
	}
	if from.Spec.Unschedulable != to.Spec.Unschedulable {
		spec.Unschedulable = &to.Spec.Unschedulable
	}
	if len(meta.Labels)+len(meta.Annotations) == 0 && spec.Taints == nil && spec.Unschedulable == nil {
		return nil
	}
	data, _ := json.Marshal(patch) // Its values came from JSON or protobuf.
	return data
}

// changedKeys maps a removed key to nil, which is how a merge patch deletes.
func changedKeys(from, to map[string]string) map[string]*string {
	changed := map[string]*string{}
	for key := range from {
		if _, ok := to[key]; !ok {
			changed[key] = nil
		}
	}
	for key, value := range to {
		if old, ok := from[key]; !ok || old != value {
			changed[key] = &value
		}
	}
	return changed
}
