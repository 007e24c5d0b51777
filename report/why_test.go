package report

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/audit"
)

func TestWhySaysWhichUntoleratedTaintIsOnlyAPreference(t *testing.T) {
	for effect, want := range map[corev1.TaintEffect]bool{corev1.TaintEffectPreferNoSchedule: true, corev1.TaintEffectNoSchedule: false} {
		match := audit.TaintMatch{TaintRecord: audit.TaintRecord{Taint: "spot:" + string(effect)}, Effect: effect, Nodes: []string{"n1"}}
		if text := taintTexts([]audit.TaintMatch{match})[0]; strings.Contains(text, "only a preference") != want {
			t.Errorf("%s is shown as %q", effect, text)
		}
	}
}
