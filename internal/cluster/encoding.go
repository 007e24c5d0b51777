package cluster

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/conventions"
)

// trimmedSpec is what placement and eviction need of a PodSpec.
type trimmedSpec struct {
	// pod has no volumes, and of its containers only their names, requests and host ports.
	pod      *corev1.PodSpec
	inferred inferred
}

// inferred is what was concluded from the parts of a PodSpec that are not kept.
type inferred struct {
	// Features are those that a node must declare to run the pod.
	Features []string                  `json:",omitempty"`
	Volumes  []conventions.LocalVolume `json:",omitempty"`
}

// encodedSpec is a trimmedSpec as a line of JSON for what was inferred, empty if nothing was, and then the
// pod in protobuf. It is a tenth of the size of the structs, and equal specs have equal encodings.
type encodedSpec string

func (t trimmedSpec) encode() []byte {
	if len(t.inferred.Features)+len(t.inferred.Volumes) == 0 {
		return appendPod([]byte{'\n'}, t.pod)
	}
	line, _ := json.Marshal(t.inferred) // strings and numbers always encode
	return appendPod(append(line, '\n'), t.pod)
}

// appendPod appends the pod in protobuf.
func appendPod(head []byte, pod *corev1.PodSpec) []byte {
	data := make([]byte, len(head)+pod.Size())
	copy(data, head)
	if _, err := pod.MarshalToSizedBuffer(data[len(head):]); err != nil {
		panic(fmt.Sprintf("encoding a pod spec: %v", err)) // no field of a PodSpec can fail to encode
	}
	return data
}

// decode returns a spec that is the caller's own.
func (e encodedSpec) decode() trimmedSpec {
	line, data, _ := strings.Cut(string(e), "\n")
	pod := &corev1.PodSpec{}
	if err := pod.Unmarshal([]byte(data)); err != nil {
		panic(fmt.Sprintf("decoding a pod spec that encode wrote: %v", err))
	}
	if line == "" {
		return trimmedSpec{pod: pod}
	}
	var found inferred
	if err := json.Unmarshal([]byte(line), &found); err != nil {
		panic(fmt.Sprintf("decoding what was inferred from a pod spec: %v", err))
	}
	return trimmedSpec{pod, found}
}
