package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Read builds a snapshot from one well-formed object or List, for tests.
//
// Deprecated: Use manifest.Read, which has the same signature, and delete this file with its last caller.
func Read(name string, r io.Reader) (*Snapshot, error) {
	var document json.RawMessage
	if err := yaml.NewYAMLToJSONDecoder(r).Decode(&document); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var list struct{ Items []json.RawMessage }
	if json.Unmarshal(document, &list) != nil || list.Items == nil {
		list.Items = []json.RawMessage{document}
	}
	s := New()
	var absent []Resource
	for _, k := range Kinds() {
		for _, item := range list.Items {
			var head metav1.TypeMeta
			if o := k.New(); json.Unmarshal(item, &head) == nil && head.Kind == k.Name {
				if err := json.Unmarshal(item, o); err != nil {
					return nil, fmt.Errorf("%s: %w", name, err)
				}
				s.Put(k, o)
			}
		}
		if k.Resource != Events && len(slices.Collect(s.Keys(k))) == 0 {
			absent = append(absent, k.Resource)
		}
	}
	s.SetAbsent(absent)
	return s, nil
}
