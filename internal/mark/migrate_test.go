package mark

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestARunWithNoPurposeIsMigrated(t *testing.T) {
	changes := map[string]string{
		"cordon":         `{"field":"cordon","after":"true"}`,
		"hard":           `{"field":"taint","key":"k","effect":"NoSchedule","after":""}`,
		"evicting":       `{"field":"taint","key":"k","effect":"NoExecute","after":""}`,
		"label":          `{"field":"label","key":"pool","after":"gpu"}`,
		"protected":      `{"field":"annotation","key":"cluster-autoscaler.kubernetes.io/scale-down-disabled","after":"true"}`,
		"out-of-service": `{"field":"taint","key":"node.kubernetes.io/out-of-service","effect":"NoExecute","after":"nodeshutdown"}`,
	}
	const generated = "taint-7773d315"
	for name, c := range map[string]struct {
		plan, markFields, runFields, changes string
		endsInUntaint                        bool
		purpose                              Purpose
		companion                            bool
	}{
		"the drain command":              {changes: "cordon", purpose: Maintenance},
		"a pool":                         {changes: "hard label", purpose: Lasting},
		"a pool that was cordoned":       {changes: "hard cordon", purpose: Lasting},
		"a label that was cordoned":      {changes: "label cordon", purpose: Lasting},
		"a pool named like a drain":      {plan: "drain-b8d39d66", changes: "hard cordon", purpose: Lasting},
		"a node of a fleet":              {changes: "hard cordon protected", purpose: Maintenance},
		"a taint that was to go":         {changes: "hard", endsInUntaint: true, purpose: Maintenance},
		"a machine that is off":          {changes: "hard out-of-service", purpose: Maintenance},
		"the taint command":              {plan: generated, runFields: `"wave":4,`, changes: "hard evicting", purpose: Lasting, companion: true},
		"the command for NoSchedule":     {plan: generated, runFields: `"wave":4,`, changes: "hard", purpose: Lasting},
		"a plan with its prefix":         {plan: "taint-gpus", runFields: `"wave":4,`, changes: "hard evicting", purpose: Lasting},
		"a short plan named for a date":  {plan: "taint-20270301", runFields: `"wave":1,`, changes: "hard evicting", purpose: Lasting},
		"an owned plan named for a date": {plan: "taint-20270301", markFields: `"owner":"ml",`, runFields: `"wave":4,`, changes: "hard evicting", purpose: Lasting},
		"a run that stored its purpose":  {plan: generated, runFields: `"wave":4,"purpose":"lasting",`, changes: "hard evicting protected", endsInUntaint: true, purpose: Lasting},
	} {
		t.Run(name, func(t *testing.T) {
			var list []string
			for word := range strings.FieldsSeq(c.changes) {
				list = append(list, changes[word])
			}
			text := fmt.Sprintf(`{"format":1,%s"runs":[{"id":"r",%s"changes":[%s]}]}`, c.markFields, c.runFields, strings.Join(list, ","))
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{Prefix + c.plan: text}}}
			m, err := ReadWithRecord(node, c.plan, c.endsInUntaint)
			if err != nil {
				t.Fatal(err)
			}
			if run := m.Runs[0]; run.Purpose != c.purpose || run.Companion != c.companion {
				t.Errorf("purpose %s and companion %t, want %s and %t", run.Purpose, run.Companion, c.purpose, c.companion)
			}
		})
	}
}
