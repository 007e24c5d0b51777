package cluster

import (
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestSpecsOfPodsThatAreGoneAreForgotten(t *testing.T) {
	s := New()
	kind, _ := kindOf(Kinds(), &corev1.Pod{})
	put := func(name, pool string) {
		s.Put(kind, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ci", Name: name}, Spec: corev1.PodSpec{NodeSelector: map[string]string{"pool": pool}}})
	}
	put("first", "lasting")
	for i := range 20_000 {
		put("step", strconv.Itoa(i))
		s.Delete(kind, Key{"ci", "step"})
	}
	if n := s.interner.specCount(); n > 2000 {
		t.Errorf("%d specs are kept for one pod", n)
	}
	put("second", "lasting")
	if s.Pod("ci", "first").Spec != s.Pod("ci", "second").Spec {
		t.Error("two pods of one spec no longer share it")
	}
}
