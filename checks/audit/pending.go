package audit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// countPending adds the workload's pods to TaintReport.Pending. The scheduler's own message names no taint.
func countPending(report *TaintReport, index *poolIndex, w *auditedWorkload) {
	for _, pod := range w.pods {
		if pod.Node != "" || pod.Unschedulable == "" {
			continue
		}
		if report.Pending == nil {
			report.Pending = map[string]int{}
		}
		taints := shutOutBy(index, pod.Spec)
		for _, taint := range taints {
			report.Pending[taint.ToString()]++
		}
		if len(taints) == 0 {
			report.Pending[""]++
		}
	}
}

// shutOutBy returns none if some node that the spec asks for would have it.
func shutOutBy(index *poolIndex, spec *cluster.Spec) (taints []corev1.Taint) {
	for pool := range index.selectedBy(spec).in {
		untolerated := untoleratedOf(spec, pool.hard)
		if len(untolerated) == 0 {
			return nil
		}
		taints = append(taints, slices.DeleteFunc(untolerated, func(t corev1.Taint) bool { return slices.Contains(taints, t) })...)
	}
	return taints
}
