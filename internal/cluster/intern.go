package cluster

import (
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
)

// interner keeps one copy of what pods have in common. Only the snapshot's
// writer uses text and labels; readers may ask for specs too.
type interner struct {
	seed      maphash.Seed
	texts     map[string]string
	labelSets map[uint64]map[string]string
	// ownerKinds has the custom kinds that own something, under a Ref with no name.
	ownerKinds map[Ref]OwnerKind

	mu         sync.Mutex
	byEncoding map[encodedSpec]internedSpec
	specs      map[[sha256.Size]byte]*Spec
	rebased    map[rebaseKey]internedSpec
	// kept is the size of those three tables after the last sweep.
	kept int
}

type internedSpec struct {
	encoded encodedSpec
	spec    *Spec
}

// maxInterned is the size at which the tables of strings and labels are cleared, since a
// long run sees the names and labels of many pods that are long gone.
const maxInterned = 1 << 17

func newInterner() *interner {
	return &interner{
		seed: maphash.MakeSeed(), texts: map[string]string{}, labelSets: map[uint64]map[string]string{}, ownerKinds: map[Ref]OwnerKind{},
		byEncoding: map[encodedSpec]internedSpec{}, specs: map[[sha256.Size]byte]*Spec{}, rebased: map[rebaseKey]internedSpec{},
	}
}

func (in *interner) specCount() int { return len(in.byEncoding) + len(in.specs) + len(in.rebased) }

// sweepSpecs forgets the specs that nothing has any more, each time that the tables have doubled.
// Pipelines give every pod a spec of its own, so a long run would otherwise keep one for each that it has seen.
func (s *Snapshot) sweepSpecs() {
	in := s.interner
	// A sweep reads every pod, so it waits for more new specs where there are more pods.
	if in.specCount() < 2*in.kept+max(1024, len(s.pods.items)/8) {
		return
	}
	encodings, specs := sets.New[encodedSpec](), sets.New[*Spec]()
	for _, pod := range s.pods.items {
		encodings.Insert(pod.encoded)
		specs.Insert(pod.Spec)
	}
	for _, t := range s.controllers {
		for _, c := range t.items {
			encodings.Insert(c.template.encoded)
			specs.Insert(c.template.spec)
		}
	}
	clear(in.rebased)
	maps.DeleteFunc(in.byEncoding, func(encoded encodedSpec, _ internedSpec) bool { return !encodings.Has(encoded) })
	maps.DeleteFunc(in.specs, func(_ [sha256.Size]byte, spec *Spec) bool { return !specs.Has(spec) })
	in.kept = in.specCount()
}

func (in *interner) text(s string) string {
	if known, ok := in.texts[s]; ok {
		return known
	}
	if len(in.texts) >= maxInterned {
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
	if len(in.labelSets) >= maxInterned {
		clear(in.labelSets)
	}
	in.labelSets[sum] = own
	return own
}

// spec returns the shared encoding and Spec of a trimmed spec, and keeps no part of it.
func (in *interner) spec(trimmed trimmedSpec) (encodedSpec, *Spec) {
	data := trimmed.encode()
	in.mu.Lock()
	defer in.mu.Unlock()
	known, ok := in.byEncoding[encodedSpec(data)]
	if !ok {
		known.encoded = encodedSpec(data)
		known.spec = in.share(summarise(known.encoded.decode()))
		in.byEncoding[known.encoded] = known
	}
	return known.encoded, known.spec
}

// resized is the spec with what the scheduler counts during an in-place resize: the larger of the requested and the allocated resources.
func (in *interner) resized(spec *Spec, p *corev1.Pod) *Spec {
	held := *spec
	held.Requests = resourcehelper.PodRequests(p, resourcehelper.PodResourcesOptions{UseStatusResources: true})
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.share(&held)
}

// share returns one Spec for all that differ only in the names of their containers, or in how requests are divided among them. It needs mu.
func (in *interner) share(s *Spec) *Spec {
	// The pod is one whose only container asks for all that the spec does.
	pod := &corev1.PodSpec{
		NodeName: s.NodeName, Tolerations: s.Tolerations, NodeSelector: s.NodeSelector, Affinity: s.Affinity,
		TopologySpreadConstraints: s.Spread, SchedulerName: s.SchedulerName,
		Priority: &s.Priority, PriorityClassName: s.PriorityClass,
		Containers: []corev1.Container{{Ports: s.HostPorts, Resources: corev1.ResourceRequirements{Requests: s.Requests}}},
	}
	data := appendPod(nil, pod)
	sum := sha256.Sum256(fmt.Append(data, s.ResourceClaims, s.NeverPreempts, s.Features, s.Local, s.Scratch))
	if known := in.specs[sum]; known != nil {
		return known
	}
	in.specs[sum] = s
	return s
}
