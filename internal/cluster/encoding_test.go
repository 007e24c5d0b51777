package cluster

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/conventions"
)

func TestWhatWasInferredSurvivesEncodingAndTellsSpecsApart(t *testing.T) {
	volume := func(name string, use conventions.VolumeUse) inferred {
		return inferred{Volumes: []conventions.LocalVolume{{Name: name, Kind: conventions.DiskEmptyDir, Use: use, Path: "/line\nbreak"}}}
	}
	in := newInterner()
	seen := map[*Spec]inferred{}
	for _, found := range []inferred{
		{},
		{Features: []string{"a"}},
		volume("a", conventions.Scratch),
		volume("b", conventions.Scratch),
		volume("a", conventions.UnknownUse),
		volume("a", conventions.HoldsState),
	} {
		pod := &corev1.PodSpec{NodeName: "n1", Priority: new(int32(10))}
		encoded, spec := in.spec(trimmedSpec{pod, found})
		expect(t, "what was inferred", encoded.decode().inferred, found)
		expect(t, "the pod", encoded.decode().pod, pod)
		expect(t, "the features", spec.Features, found.Features)
		if other, shared := seen[spec]; shared {
			t.Errorf("%v and %v share a Spec", found, other)
		}
		seen[spec] = found
	}
}
