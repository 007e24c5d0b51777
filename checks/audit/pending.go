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
		taints := shutOutBy(index, pod)
		for _, taint := range taints {
			report.Pending[taint.ToString()]++
		}
		if len(taints) == 0 {
			report.Pending[""]++
		}
	}
}

// shutOutBy returns none if some node that the pod asks for would have it.
func shutOutBy(index *poolIndex, pod *cluster.Pod) (taints []corev1.Taint) {
	for pool := range index.selectedBy(pod).in {
		untolerated := untoleratedOf(pod.Spec, pool.hard)
		if len(untolerated) == 0 {
			return nil
		}
		taints = append(taints, slices.DeleteFunc(untolerated, func(t corev1.Taint) bool { return slices.Contains(taints, t) })...)
	}
	return taints
}
