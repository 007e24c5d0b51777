package cluster

import (
	"cmp"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/taintctl/taintctl/internal/conventions"
)

func (in *interner) pod(p *corev1.Pod) *Pod {
	out := &Pod{
		Namespace: in.text(p.Namespace), Name: p.Name, UID: p.UID,
		Labels: in.labels(p.Labels), Annotations: in.labels(trimAnnotations(p.Annotations)),
		Node:         in.text(p.Spec.NodeName),
		Phase:        corev1.PodPhase(in.text(string(p.Status.Phase))),
		Terminating:  p.DeletionTimestamp != nil,
		Gated:        len(p.Spec.SchedulingGates) > 0,
		GraceSeconds: graceOf(&p.Spec),
		Created:      p.CreationTimestamp.Time,
		RunsOnce:     p.Spec.RestartPolicy == corev1.RestartPolicyNever || p.Spec.RestartPolicy == corev1.RestartPolicyOnFailure,
		PreStop:      hasPreStop(&p.Spec),
		generation:   p.Generation, Ports: hasPorts(&p.Spec), autosized: conventions.Autosized(p.Annotations),
	}
	out.Release = ReleaseOf(p)
	out.gang = gangMark(p)
	out.Sharing = sharingOf(&p.Spec)
	out.limits = limitsOf(&p.Spec)
	if out.Terminating {
		out.Deletion = &Deletion{Due: p.DeletionTimestamp.Time, Finalizers: slices.Clone(p.Finalizers)}
	}
	if out.UID == "" {
		out.UID = types.UID(out.ID())
	}
	if p.Status.StartTime != nil {
		out.Started = p.Status.StartTime.Time
	}
	if count, ok := p.Annotations[batchv1.JobIndexFailureCountAnnotation]; ok {
		out.indexFailures, _ = strconv.Atoi(count) // the Job controller, too, reads an invalid count as 0
	}
	// The owner of a mirror pod is its node, which replaces nothing.
	_, out.Mirror = p.Annotations[corev1.MirrorPodAnnotationKey]
	if !out.Mirror {
		out.Owner, out.ownerUID = in.owner(p)
	}
	if out.Daemon() {
		out.Agent = conventions.AgentOf(&p.Spec)
	}
	if out.customOwner() {
		in.readCustom(out, p)
	}
	if out.customOwner() || p.Generation > 1 || p.Labels[hashLabel] == "" {
		out.images = in.images(&p.Spec)
	}
	out.PVCs = claimsOf(&p.Spec)
	for _, v := range p.Spec.Volumes {
		if v.Ephemeral != nil {
			out.PVCs = append(out.PVCs, p.Name+"-"+v.Name)
			out.ephemeral++
		}
	}
	out.Idle = ptr.Deref(p.Spec.Priority, 0) < 0 && len(out.PVCs) == 0 && !out.Helper() && conventions.OnlyIdles(&p.Spec)
	out.Hardened = hardened(&p.Spec)
	out.Nominated = p.Status.NominatedNodeName != ""
	in.readStatus(out, p)

	spec := trimSpec(&p.Spec, p.Labels)
	spec.pod.NodeName = ""
	if out.Owner.Kind == KindDaemonSet && out.Node != "" {
		spec.pod.Affinity = unpinned(spec.pod.Affinity)
	}
	out.encoded, out.Spec = in.spec(spec)
	if resizing(p) {
		out.Spec = in.resized(out.Spec, p)
	}
	return out
}

// readCustom keeps what only the pod itself can say of a custom controller's intent.
func (in *interner) readCustom(out *Pod, p *corev1.Pod) {
	out.Pinned = in.text(selectedNode(p))
	if out.Pinned == "" && placedByOwner(p, out.Owner) {
		out.Pinned, out.placedByOwner = out.Node, true
	}
	if !out.Finished() {
		out.draft = encodePod(copyDraft(p))
	}
}

func (in *interner) readStatus(out *Pod, p *corev1.Pod) {
	notReady := ""
	for _, c := range p.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady:
			out.Ready = c.Status == corev1.ConditionTrue
			out.ReadyChanged = c.LastTransitionTime.Time
			notReady = c.Reason
		case c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable:
			out.Unschedulable = cmp.Or(c.Message, c.Reason)
		}
	}
	for i := range p.Status.ContainerStatuses {
		c := &p.Status.ContainerStatuses[i]
		out.restarts += c.RestartCount
		if c.State.Running != nil {
			out.lastStart = max(out.lastStart, c.State.Running.StartedAt.Unix())
		}
		if c.State.Running != nil && !out.Ready {
			out.running = append(out.running, in.text(c.Name))
		}
	}
	if out.Phase == "" {
		out.Phase = corev1.PodPending
		if out.Ready {
			out.Phase = corev1.PodRunning
		}
	}
	if out.Node != "" && !out.Ready && !out.Finished() {
		out.Waiting = in.text(cmp.Or(
			waitingReason(p.Status.InitContainerStatuses), waitingReason(p.Status.ContainerStatuses), p.Status.Reason, notReady))
	}
}

func waitingReason(statuses []corev1.ContainerStatus) string {
	for i := range statuses {
		if w := statuses[i].State.Waiting; w != nil && w.Reason != "" {
			return w.Reason
		}
	}
	return ""
}

// resizing reports whether the pod may hold other resources than its spec asks for.
func resizing(p *corev1.Pod) bool {
	for i := range p.Status.Conditions {
		if t := p.Status.Conditions[i].Type; t == corev1.PodResizePending || t == corev1.PodResizeInProgress {
			return true
		}
	}
	return false
}

func graceOf(spec *corev1.PodSpec) int64 {
	if spec.TerminationGracePeriodSeconds == nil {
		return corev1.DefaultTerminationGracePeriodSeconds
	}
	return *spec.TerminationGracePeriodSeconds
}

// claimsOf names the claims that outlive a pod.
func claimsOf(spec *corev1.PodSpec) []string {
	var claims []string
	for i := range spec.Volumes {
		if c := spec.Volumes[i].PersistentVolumeClaim; c != nil {
			claims = append(claims, c.ClaimName)
		}
	}
	return claims
}

// trimAnnotations keeps those that Pod.Annotations describes.
func trimAnnotations(annotations map[string]string) map[string]string {
	var kept map[string]string
	for name, value := range annotations {
		if conventions.GovernsEviction(name) || name == TolerationReason || name == TolerationExpires || name == SurgeAnnotation || name == AllowAnnotation {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[name] = value
		}
	}
	return kept
}
