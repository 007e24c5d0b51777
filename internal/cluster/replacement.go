package cluster

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// Replacement is the pod that the owner would create in place of this one: the
// owner's template plus what admission added to the running pod (sidecars,
// tolerations, overhead, labels, a StatefulSet's claims). With no known template it is
// the pod's own spec. It has no node unless the template sets nodeName, and
// is nil for a bare pod, a mirror pod or a deleted owner. Equal specs are shared.
//
// Where a rollout is held back (a paused or stalled Deployment, a StatefulSet's
// partition, a CronJob's running Job) the template is the one that the pod came from.
// A DaemonSet's is confined by affinity to the pod's node. Ephemeral claims are left
// out, since the replacement gets new ones.
func (s *Snapshot) Replacement(pod *Pod) *Pod { return s.replacement(pod, false) }

// Upcoming is like Replacement, but always from the workload's newest template: the
// pod that will run once a held rollout goes on. With none held, the two are equal.
func (s *Snapshot) Upcoming(pod *Pod) *Pod { return s.replacement(pod, true) }

func (s *Snapshot) replacement(pod *Pod, newest bool) *Pod {
	if pod.Owner == (Ref{}) || pod.Mirror {
		return nil
	}
	w := s.WorkloadOf(pod)
	// A worker that has outlived its leader goes with its StatefulSet.
	if group := s.GroupOf(pod); w.Deleted || group != nil && group.leaderless {
		return nil
	}
	pin := ""
	if w.Kind == KindDaemonSet {
		pin = cmp.Or(pod.Node, pinOf(pod.Spec.Affinity))
	}
	origin := s.origin(pod)
	target := origin
	if c := s.controller(w.Ref); c != nil && (newest || !s.heldBack(c, pod)) {
		target = s.currentTemplate(c, pod)
	}
	next := s.predictPod(pod, origin, target, pin)
	s.followLeader(next)
	return next
}

// predictPod is the pod that the target template makes, if admission treats it as it did
// this one, which came from origin. Either template may be nil, for unknown.
func (s *Snapshot) predictPod(pod *Pod, origin, target *template, pin string) *Pod {
	next := &Pod{
		Namespace: pod.Namespace, Name: pod.Name, Owner: pod.Owner, ownerUID: pod.ownerUID, Phase: corev1.PodPending,
		Labels: withoutTopology(pod.Labels, cmp.Or(origin, target)), Annotations: pod.Annotations,
		PVCs: pod.LastingClaims(), encoded: pod.encoded, Spec: pod.Spec,
		Pinned: pod.Pinned, placedByOwner: pod.placedByOwner, Idle: pod.Idle, RunsOnce: pod.RunsOnce, PreStop: pod.PreStop, Sharing: pod.Sharing, limits: pod.limits,
	}
	r, keyed := rebaseKey{running: pod.encoded, pin: pin}, pod.Spec.usesLabelKeys()
	if target != nil {
		if origin == nil {
			origin = likelyOrigin(next, target)
		}
		next.Labels = rebaseMap(origin.labels, next.Labels, target.labels)
		next.Annotations = rebaseMap(origin.annotations, next.Annotations, target.annotations)
		next.PVCs = rebaseList(origin.claims, next.PVCs, target.claims)
		r.sizing = pod.sizing()
		if origin.encoded != target.encoded || target.spec.NodeName != "" || pin != "" || r.sizing != admitted {
			r.origin = origin.encoded
			r.target = target.encoded
			keyed = keyed || target.spec.usesLabelKeys()
		}
	}
	if pod.encoded == "" {
		return next // made by hand, not trimmed from an API object
	}
	if keyed {
		r.labels = labels.Set(next.Labels).String()
	}
	next.encoded, next.Spec = s.interner.rebase(r, next.Labels)
	next.Node = next.Spec.NodeName
	return next
}

// origin returns the template that the pod came from, or nil if that is no longer kept.
func (s *Snapshot) origin(pod *Pod) *template {
	if direct := s.ownerOf(pod); direct != nil && direct.fromCurrentTemplate(pod) {
		return &direct.template
	}
	return nil
}

// heldBack reports whether the workload would recreate the pod from its old template.
func (s *Snapshot) heldBack(workload *controller, pod *Pod) bool {
	direct := s.ownerOf(pod)
	switch {
	case direct == nil:
		return false
	case workload.ref.Kind == KindCronJob:
		return !direct.finished
	case workload.partition > 0:
		return ordinal(pod) < workload.firstOrdinal+workload.partition
	}
	return workload.held && direct.desiredReplicas > 0
}

// Predecessors lists the pods that must be Ready before this one is made again: those
// with a lower ordinal in a StatefulSet whose podManagementPolicy is OrderedReady.
func (s *Snapshot) Predecessors(pod *Pod) []*Pod {
	set := s.ownerOf(pod)
	if set == nil || !set.ordered {
		return nil
	}
	return slices.DeleteFunc(s.PodsOf(set.ref), func(other *Pod) bool {
		return ordinal(other) >= ordinal(pod) || ordinal(other) < set.firstOrdinal
	})
}

func ordinal(pod *Pod) int {
	n, _ := strconv.Atoi(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:])
	return n
}

// currentTemplate is the controller's template, with the revision label that its pods get. The pod may be nil.
func (s *Snapshot) currentTemplate(c *controller, pod *Pod) *template {
	t := c.template
	switch {
	case c.ref.Kind == KindDeployment:
		if set := s.newReplicaSet(c, pod); set != nil {
			return &set.template
		}
		hash := t.digest()
		if pod != nil && s.ownerOf(pod) == nil {
			hash = cmp.Or(pod.Labels[hashLabel], hash) // without its ReplicaSet, nothing says that the pod is outdated
		}
		t.labels = labels.Merge(t.labels, labels.Set{hashLabel: hash})
	case c.revision != "" && (pod == nil || pod.Labels[c.revisionKey] != c.revision):
		t.labels = labels.Merge(t.labels, labels.Set{c.revisionKey: c.revision})
	}
	return &t
}

// newReplicaSet returns the Deployment's ReplicaSet for its current template, if it has made one yet.
func (s *Snapshot) newReplicaSet(d *controller, pod *Pod) *controller {
	var best *controller
	for ref := range s.children[d.ref] {
		set := s.controller(ref)
		if !set.template.equalButForHash(&d.template) {
			continue
		}
		if best == nil || set.revisionNumber > best.revisionNumber ||
			set.revisionNumber == best.revisionNumber && preferred(set.ref, best.ref, pod) {
			best = set
		}
	}
	return best
}

// preferred breaks a tie between ReplicaSets that have no revision.
func preferred(a, b Ref, pod *Pod) bool {
	if pod != nil && (pod.Owner == a || pod.Owner == b) {
		return pod.Owner == a
	}
	return a.Name < b.Name
}

// Admitter returns a function that gives a Workload's Template the device tolerations that this
// cluster would add to it. The snapshot must hold still while the function is in use.
func (s *Snapshot) Admitter() func(template *Pod) *Pod {
	injects := sync.OnceValue(s.injectsDeviceTolerations)
	return func(template *Pod) *Pod {
		devices := template.Spec.Devices()
		if len(devices) == 0 || !injects() {
			return template
		}
		pod, spec := *template, *template.Spec
		spec.Tolerations = slices.Clone(spec.Tolerations)
		for _, device := range devices {
			spec.Tolerations = append(spec.Tolerations, deviceToleration(device))
		}
		pod.Spec = &spec
		return &pod
	}
}

// deviceToleration is what the ExtendedResourceToleration admission plugin gives a pod that requests the device.
func deviceToleration(device corev1.ResourceName) corev1.Toleration {
	return corev1.Toleration{Key: string(device), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
}

// injectsDeviceTolerations looks for that plugin's work: no API says whether it is on.
func (s *Snapshot) injectsDeviceTolerations() bool {
	for pod := range s.Pods() {
		for _, device := range pod.Spec.Devices() {
			if template := s.WorkloadOf(pod).Template; template != nil &&
				slices.Contains(pod.Spec.Tolerations, deviceToleration(device)) && !slices.Contains(template.Spec.Tolerations, deviceToleration(device)) {
				return true
			}
		}
	}
	return false
}

// template is a trimmed pod template.
type template struct {
	labels, annotations map[string]string
	claims              []string
	encoded             encodedSpec
	spec                *Spec
	graceSeconds        int64
	images              map[string]string
	preStop             bool
	limits              limits
}

func (t *template) equalButForHash(other *template) bool {
	within := func(a, b map[string]string) bool {
		for k, v := range a {
			if have, ok := b[k]; k != hashLabel && (!ok || have != v) {
				return false
			}
		}
		return true
	}
	return t.encoded == other.encoded && within(t.labels, other.labels) && within(other.labels, t.labels) &&
		maps.Equal(t.annotations, other.annotations) && slices.Equal(t.claims, other.claims)
}

// digest stands in for the hash of a revision that does not exist yet. All that matters is that it is new.
func (t *template) digest() string {
	sum := sha256.Sum256(fmt.Append(nil, t.encoded, t.labels, t.annotations, t.claims))
	return hex.EncodeToString(sum[:5])
}

// withoutTopology drops the labels that admission copies from a pod's node when it is bound.
func withoutTopology(set map[string]string, t *template) map[string]string {
	for _, name := range [...]string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if _, ok := set[name]; ok && (t == nil || t.labels[name] == "") {
			set = maps.Clone(set)
			delete(set, name)
		}
	}
	return set
}

// likelyOrigin stands in for a template that is no longer kept. Labels and annotations that the
// target lacks are taken for injected, and claims, but for a StatefulSet's own, for dropped.
func likelyOrigin(pod *Pod, target *template) *template {
	common := func(running, target map[string]string) map[string]string {
		both := maps.Clone(running)
		maps.DeleteFunc(both, func(k, _ string) bool { _, ok := target[k]; return !ok })
		return both
	}
	origin := &template{labels: common(pod.Labels, target.labels), annotations: common(pod.Annotations, target.annotations)}
	for _, claim := range pod.PVCs {
		if pod.Owner.Kind != KindStatefulSet || !strings.HasSuffix(claim, "-"+pod.Name) {
			origin.claims = append(origin.claims, claim)
		}
	}
	return origin
}
