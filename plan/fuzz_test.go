package plan

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"", minimal, everyField(f), "\xff\xfea\x00:\x00", "%YAML 1.2\n---\n? [a]\n: !!str &a b\n...", "a: &a [*a]", "<<: [a, {b: c}]",
		"{a, ? b, : c}", "- - !x", "a: |2\n b", "&a", "*", `"\U0011FFFF\ud800"`,
		head + "steps:\n- drain: &d {evict: all}\n- drain: {<<: *d}\n- run:\n    command:\n    - >-\n      a\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse("plan.yaml", data)
		if err == nil {
			expectReadsBack(t, p, canonical(t, p))
			expectStoredReadsBack(t, p)
			if len(p.Waves(nodeNames(3))) == 0 {
				t.Error("the plan has no waves")
			}
			return
		}
		problems, _ := errors.AsType[Problems](err)
		if len(problems) == 0 {
			t.Fatalf("got %v, want problems", err)
		}
		for _, problem := range problems {
			if problem.Line < 1 || problem.Column < 1 || problem.Message == "" || strings.ContainsAny(problem.Message, "\n\x1b") {
				t.Errorf("got %#v, want a position and one line", problem)
			}
		}
	})
}

func FuzzParseTaint(f *testing.F) {
	for _, seed := range []string{"a", "a=", "a=b", "example.com/gpu=true", "a=b:NoSchedule", "a-", "=", "a=b=c", "/a", strings.Repeat("a", 64)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		taint, err := parseTaint(text)
		if err != nil {
			return
		}
		if errs := append(validation.IsQualifiedName(taint.Key), validation.IsValidLabelValue(taint.Value)...); len(errs) > 0 {
			t.Errorf("the API server would refuse %q: %q", text, errs)
		}
		if got := taint.String(); got != strings.TrimSuffix(text, "=") {
			t.Errorf("%q became %q", text, got)
		}
	})
}
