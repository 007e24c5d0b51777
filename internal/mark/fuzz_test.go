package mark

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const taintMark = `{"format":1,"runs":[{"id":"r","changes":[{"field":"taint","key":"k","effect":"NoExecute","before":"a","after":"b"},{"field":"cordon","after":"true"}]}]}`

func annotated(value string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "n1", Annotations: map[string]string{Prefix + "p": value}},
		Spec:       corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{{Key: "k", Value: "b", Effect: corev1.TaintEffectNoExecute}}},
	}
}

func TestAMarkThatNoRunWroteIsDamaged(t *testing.T) {
	if _, err := Read(annotated(taintMark), "p"); err != nil {
		t.Fatal(err)
	}
	for old, changed := range map[string]string{
		`"cordon"`: `"odd"`, `"NoExecute"`: `"Odd"`, `"k"`: `"a key"`, `"a"`: `"a\nb"`, `"r"`: `""`,
		`"runs"`: `"stateNamespace":"../x","runs"`, `"format"`: strings.Repeat(" ", 256<<10) + `"format"`,
	} {
		if _, err := Read(annotated(strings.Replace(taintMark, old, changed, 1)), "p"); err == nil || !strings.Contains(err.Error(), "kubectl annotate node n1 taintctl/p-") {
			t.Errorf("with %s changed: %v", old, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(taintMark)
	f.Add(`{"format":1,"runs":[{"id":"r","changes":[{"field":"label","key":"k"}]},{"id":"r"}]}`)
	f.Add(`{"format":2,"runs":7}`)
	f.Fuzz(func(t *testing.T, value string) {
		editor, err := Edit(annotated(value), "p", Run{ID: "r"})
		if err != nil {
			return
		}
		editor.Lift()
		editor.Revert(func(Change) bool { return false })
		if _, err := Read(editor.Node(), "p"); err != nil {
			t.Errorf("an edit damaged it: %v", err)
		}
	})
}
