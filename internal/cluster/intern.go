package cluster

import (
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// source is a trimmed PodSpec in protobuf. It is a tenth of the size of the
// struct, and equal specs have equal sources.
type source string

func encode(spec *corev1.PodSpec) []byte {
	data, err := spec.Marshal()
	if err != nil {
		panic(fmt.Sprintf("encoding a pod spec: %v", err)) // no field of a PodSpec can fail to encode
	}
	return data
}

// decode returns a PodSpec that is the caller's own.
func (src source) decode() *corev1.PodSpec {
	spec := &corev1.PodSpec{}
	if err := spec.Unmarshal([]byte(src)); err != nil {
		panic(fmt.Sprintf("decoding a pod spec that encode wrote: %v", err))
	}
	return spec
}

// interner keeps one copy of what pods have in common. Only the snapshot's
// writer uses text and labels; readers may ask for specs too.
type interner struct {
	seed      maphash.Seed
	texts     map[string]string
	labelSets map[uint64]map[string]string

	mu       sync.Mutex
	sources  map[source]sourced
	specs    map[[sha256.Size]byte]*Spec
	forecast map[revisions]sourced
}

type sourced struct {
	source source
	spec   *Spec
}

// forgetAt bounds the tables whose entries are merely nice to share, since a
// long run sees the names and labels of many pods that are long gone.
const forgetAt = 1 << 17

func newInterner() *interner {
	return &interner{
		seed: maphash.MakeSeed(), texts: map[string]string{}, labelSets: map[uint64]map[string]string{},
		sources: map[source]sourced{}, specs: map[[sha256.Size]byte]*Spec{}, forecast: map[revisions]sourced{},
	}
}

func (in *interner) text(s string) string {
	if known, ok := in.texts[s]; ok {
		return known
	}
	if len(in.texts) >= forgetAt {
		clear(in.texts)
	}
	in.texts[s] = s
	return s
}

// labels returns an equal map that is not the caller's.
func (in *interner) labels(set map[string]string) map[string]string {
	if len(set) == 0 {
		return nil
	}
	var sum uint64
	for k, v := range set {
		sum += maphash.Comparable(in.seed, [2]string{k, v})
	}
	if known := in.labelSets[sum]; maps.Equal(known, set) {
		return known
	}
	own := make(map[string]string, len(set))
	for k, v := range set {
		own[in.text(k)] = in.text(v)
	}
	if len(in.labelSets) >= forgetAt {
		clear(in.labelSets)
	}
	in.labelSets[sum] = own
	return own
}

// spec returns the shared source and Spec of a trimmed PodSpec, and keeps no part of it.
func (in *interner) spec(trimmed *corev1.PodSpec) (source, *Spec) {
	data := encode(trimmed)
	in.mu.Lock()
	defer in.mu.Unlock()
	known, ok := in.sources[source(data)]
	if !ok {
		known.source = source(data)
		known.spec = in.share(summarise(known.source.decode()))
		in.sources[known.source] = known
	}
	return known.source, known.spec
}

// resized is the spec with what the scheduler counts during an in-place resize: the larger of asked and held.
func (in *interner) resized(spec *Spec, p *corev1.Pod) *Spec {
	held := *spec
	held.Requests = resourcehelper.PodRequests(p, resourcehelper.PodResourcesOptions{UseStatusResources: true})
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.share(&held)
}

// share makes one Spec of those that differ only in how their containers are named or cut. It needs mu.
func (in *interner) share(s *Spec) *Spec {
	data := encode(&corev1.PodSpec{
		NodeName: s.NodeName, Tolerations: s.Tolerations, NodeSelector: s.NodeSelector, Affinity: s.Affinity,
		TopologySpreadConstraints: s.Spread, Overhead: s.Requests, SchedulerName: s.SchedulerName,
		Priority: &s.Priority, PriorityClassName: s.PriorityClass,
		Containers: []corev1.Container{{Ports: s.HostPorts, Args: s.EmptyDirs}},
	})
	sum := sha256.Sum256(fmt.Append(data, s.ResourceClaims, s.NeverPreempts))
	if known := in.specs[sum]; known != nil {
		return known
	}
	in.specs[sum] = s
	return s
}
