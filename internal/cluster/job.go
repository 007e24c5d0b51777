package cluster

import (
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// retries is how many more evictions a Job survives.
type retries struct {
	// ignored says that its podFailurePolicy does not count them.
	ignored          bool
	overall, byIndex int
}

func (in *interner) job(j *batchv1.Job) *controller {
	c := in.controller(KindJob, &j.ObjectMeta, &j.Spec.Template)
	c.finished = slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})

	const defaultBackoffLimit = 6
	c.retries = retries{overall: defaultBackoffLimit, byIndex: math.MaxInt32}
	if limit := j.Spec.BackoffLimitPerIndex; limit != nil {
		c.retries = retries{overall: math.MaxInt32, byIndex: int(*limit)}
	}
	if limit := j.Spec.BackoffLimit; limit != nil {
		c.retries.overall = int(*limit)
	}
	c.retries.overall -= int(j.Status.Failed)
	if uncounted := j.Status.UncountedTerminatedPods; uncounted != nil {
		c.retries.overall -= len(uncounted.Failed)
	}
	switch evictionAction(j.Spec.PodFailurePolicy) {
	case batchv1.PodFailurePolicyActionIgnore:
		c.retries.ignored = true
	case batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionFailIndex:
		c.retries.overall = 0
	case batchv1.PodFailurePolicyActionCount:
	}
	return c
}

// evictionAction is that of the first rule to match an evicted pod, which has
// the DisruptionTarget condition and exits on SIGTERM or SIGKILL.
func evictionAction(policy *batchv1.PodFailurePolicy) batchv1.PodFailurePolicyAction {
	if policy == nil {
		return batchv1.PodFailurePolicyActionCount
	}
	const killed, terminated = 137, 143
	for _, rule := range policy.Rules {
		for _, c := range rule.OnPodConditions {
			if c.Type == corev1.DisruptionTarget && (c.Status == "" || c.Status == corev1.ConditionTrue) {
				return rule.Action
			}
		}
		if codes := rule.OnExitCodes; codes != nil {
			in := codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn
			onKill, onTerm := slices.Contains(codes.Values, killed) == in, slices.Contains(codes.Values, terminated) == in
			// Which signal ends the pod is unknown, so a rule that forgives must cover both.
			if onKill && onTerm || (onKill || onTerm) && rule.Action != batchv1.PodFailurePolicyActionIgnore {
				return rule.Action
			}
		}
	}
	return batchv1.PodFailurePolicyActionCount
}

func (in *interner) cronJob(j *batchv1.CronJob) *controller {
	return in.controller(KindCronJob, &j.ObjectMeta, &j.Spec.JobTemplate.Spec.Template)
}
