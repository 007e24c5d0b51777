package cluster

import (
	"cmp"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/taintctl/taintctl/internal/conventions"
)

// controller is a built-in object that creates pods, ReplicaSets or Jobs.
type controller struct {
	ref, owner    Ref
	uid, ownerUID types.UID
	template      template
	// draft is empty for a controller that is not about to make pods itself.
	draft encodedPod
	// annotations are those of the object itself, and listsTolerations says that its template has that list as written.
	annotations      map[string]string
	listsTolerations bool
	// desiredReplicas is -1 for a kind that has no replicas.
	desiredReplicas, maxUnavailable int
	deleting, declared              bool
	// neverEdited says that its spec was never edited, so that all its pods come from this template.
	neverEdited bool
	minReady    time.Duration
	update      updateStatus

	// maxSurge and surges are as in Workload. held says that a Deployment's rollout is paused or has stalled.
	maxSurge     int
	surges, held bool
	// createFailure is why a ReplicaSet cannot make a pod.
	createFailure string
	// countedReplicas is how many pods a ReplicaSet had when its controller last looked.
	countedReplicas int
	// revisionNumber orders the ReplicaSets of one owner.
	revisionNumber int
	// revision is the value that the label revisionKey has on pods of the
	// current template. It is empty until the controller has seen that template.
	revisionKey, revision string
	// previousRevision is the one that a StatefulSet is updating from.
	previousRevision string
	// A StatefulSet's pods count from firstOrdinal, and the first partition of them keep the old revision.
	firstOrdinal, partition int
	claimTemplates          []string
	ordered, partitioned    bool
	// group is nil unless a StatefulSet's pods are leaders or workers.
	group   *conventions.GroupTemplate
	retries retries
	// finished says that a Job will make no more pods.
	finished bool
}

func (in *interner) controller(kind string, meta *metav1.ObjectMeta, t *corev1.PodTemplateSpec) *controller {
	c := &controller{
		ref: Ref{kind, in.text(meta.Namespace), in.text(meta.Name)}, uid: meta.UID,
		desiredReplicas: -1, maxUnavailable: 1, deleting: meta.DeletionTimestamp != nil, neverEdited: meta.Generation == 1,
		template: template{labels: in.labels(t.Labels), annotations: in.labels(trimAnnotations(t.Annotations)), claims: claimsOf(&t.Spec)},
	}
	c.template.graceSeconds = graceOf(&t.Spec)
	c.template.preStop = hasPreStop(&t.Spec)
	c.template.limits = limitsOf(&t.Spec)
	c.template.images = in.images(&t.Spec)
	c.owner, c.ownerUID = in.owner(meta)
	c.annotations = in.labels(trimAnnotations(meta.Annotations))
	c.listsTolerations = t.Spec.Tolerations != nil
	c.template.encoded, c.template.spec = in.spec(trimSpec(&t.Spec, nil))
	return c
}

func replicas(n *int32) int {
	if n == nil {
		return 1
	}
	return int(*n)
}

// scaled resolves a count or percentage. An invalid one, which the API server would refuse, is 0.
func scaled(v *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(v, total, roundUp)
	return n
}

func (in *interner) replicaSet(r *appsv1.ReplicaSet) *controller {
	c := in.controller(KindReplicaSet, &r.ObjectMeta, &r.Spec.Template)
	c.desiredReplicas, c.minReady = replicas(r.Spec.Replicas), time.Duration(r.Spec.MinReadySeconds)*time.Second
	c.revisionNumber, c.countedReplicas = conventions.Revision(r.Annotations), int(r.Status.Replicas)
	if c.desiredReplicas > 0 {
		c.draft = encodePod(fromTemplate(&r.ObjectMeta, appsv1.SchemeGroupVersion.WithKind(KindReplicaSet), &r.Spec.Template))
	}
	for _, condition := range r.Status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue {
			c.createFailure = condition.Message
		}
	}
	return c
}

func (in *interner) replicationController(r *corev1.ReplicationController) *controller {
	template := cmp.Or(r.Spec.Template, &corev1.PodTemplateSpec{})
	c := in.controller(KindReplicationController, &r.ObjectMeta, template)
	c.draft = encodePod(fromTemplate(&r.ObjectMeta, corev1.SchemeGroupVersion.WithKind(KindReplicationController), template))
	c.desiredReplicas, c.minReady = replicas(r.Spec.Replicas), time.Duration(r.Spec.MinReadySeconds)*time.Second
	return c
}

func (in *interner) deployment(d *appsv1.Deployment) *controller {
	c := in.controller(KindDeployment, &d.ObjectMeta, &d.Spec.Template)
	c.desiredReplicas, c.minReady = replicas(d.Spec.Replicas), time.Duration(d.Spec.MinReadySeconds)*time.Second
	c.held = d.Spec.Paused || slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse
	})
	c.update = deploymentUpdate(d)
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		c.update.unavailable = c.desiredReplicas
		return c
	}
	rolling := cmp.Or(d.Spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
	quarter := intstr.FromString("25%")
	unavailable := scaled(cmp.Or(rolling.MaxUnavailable, &quarter), c.desiredReplicas, false)
	c.maxUnavailable, c.update.unavailable = max(1, unavailable), unavailable
	c.maxSurge = scaled(cmp.Or(rolling.MaxSurge, &quarter), c.desiredReplicas, true)
	c.surges = !d.Spec.Paused && unavailable < c.desiredReplicas && c.maxSurge > 0
	return c
}

func (in *interner) statefulSet(s *appsv1.StatefulSet) *controller {
	c := in.controller(KindStatefulSet, &s.ObjectMeta, &s.Spec.Template)
	c.desiredReplicas, c.minReady = replicas(s.Spec.Replicas), time.Duration(s.Spec.MinReadySeconds)*time.Second
	c.draft = encodePod(statefulSetDraft(s))
	c.group = conventions.GroupTemplateOf(&s.Spec.Template.ObjectMeta)
	c.revisionKey = appsv1.StatefulSetRevisionLabel
	c.ordered = s.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	if s.Status.ObservedGeneration >= s.Generation {
		c.revision, c.previousRevision = s.Status.UpdateRevision, s.Status.CurrentRevision
	}
	if s.Spec.Ordinals != nil {
		c.firstOrdinal = int(s.Spec.Ordinals.Start)
	}
	if rolling := s.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		c.maxUnavailable = max(1, scaled(rolling.MaxUnavailable, c.desiredReplicas, false))
		if rolling.Partition != nil {
			c.partition, c.partitioned = int(*rolling.Partition), *rolling.Partition > 0
		}
	} else if s.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && differs(c.revision, c.previousRevision) {
		// With no rollingUpdate field, the controller takes the count of old pods as the partition, and an evicted one no longer counts.
		c.partition = max(0, int(s.Status.CurrentReplicas)-1)
	}
	c.update = updateStatus{
		rolls: s.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType, unavailable: c.maxUnavailable,
		unobserved: s.Status.ObservedGeneration > 0 && s.Status.ObservedGeneration < s.Generation,
		unfinished: !c.partitioned && differs(c.revision, c.previousRevision),
	}
	for i := range s.Spec.VolumeClaimTemplates {
		c.claimTemplates = append(c.claimTemplates, s.Spec.VolumeClaimTemplates[i].Name)
	}
	return c
}

// claimsFor names the claims that a StatefulSet gives to the pod with this name.
func (c *controller) claimsFor(pod string) []string {
	var claims []string
	for _, name := range c.claimTemplates {
		claims = append(claims, name+"-"+pod)
	}
	return claims
}

func (in *interner) daemonSet(d *appsv1.DaemonSet) *controller {
	t := d.Spec.Template
	t.Spec.Tolerations = daemonTolerations(&t.Spec)
	c := in.controller(KindDaemonSet, &d.ObjectMeta, &t)
	c.listsTolerations = d.Spec.Template.Spec.Tolerations != nil
	c.revisionKey, c.revision = "pod-template-generation", d.Annotations[appsv1.DeprecatedTemplateGeneration]
	if d.Status.ObservedGeneration > 0 || d.Status.DesiredNumberScheduled > 0 {
		c.desiredReplicas = int(d.Status.DesiredNumberScheduled)
	}
	if rolling := d.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		c.maxUnavailable = max(1, scaled(rolling.MaxUnavailable, c.desiredReplicas, true))
	}
	return c
}

// daemonTolerations adds those that the DaemonSet controller gives to every pod.
func daemonTolerations(spec *corev1.PodSpec) []corev1.Toleration {
	all := slices.Clone(spec.Tolerations)
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			t := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			if i := slices.IndexFunc(all, func(have corev1.Toleration) bool { return have.MatchToleration(&t) }); i >= 0 {
				all[i] = t
			} else {
				all = append(all, t)
			}
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	add(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return all
}

// fromCurrentTemplate reports whether the pod is known to come from the template that its direct owner has now.
func (c *controller) fromCurrentTemplate(pod *Pod) bool {
	switch {
	case c.neverEdited, c.ref.Kind == KindJob:
		return true
	case c.revisionKey != "":
		return c.revision != "" && pod.Labels[c.revisionKey] == c.revision
	}
	return c.owner != Ref{} // a Deployment makes a new ReplicaSet and leaves the old template alone
}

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

	if !c.finished {
		c.draft = encodePod(fromTemplate(&j.ObjectMeta, batchv1.SchemeGroupVersion.WithKind(KindJob), &j.Spec.Template))
	}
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
