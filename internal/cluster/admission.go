package cluster

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/taintctl/taintctl/internal/conventions"
)

// rebaseKey has every input to the spec of a replacement, and is the key under which that spec is cached.
type rebaseKey struct {
	// running is the pod's spec, origin the template that it was created from, and target the template of its replacement.
	// With no origin, what admission added is guessed. With no target either, the replacement is like the running pod.
	origin, running, target encodedSpec
	// pin is the node of a DaemonSet's pod.
	pin string
	// labels is set where matchLabelKeys make them matter.
	labels string
	sizing sizing
}

// sizing says why a pod's CPU and memory may differ from those of its template.
type sizing int

const (
	// admitted is for what admission set, and will set again.
	admitted sizing = iota
	// resized is for an edit in place, which a replacement does not inherit.
	resized
	// eitherSizing is for a pod that does not say whether it was edited. The larger size is assumed.
	eitherSizing
)

func (p *Pod) sizing() sizing {
	switch {
	case p.generation == 1 || p.autosized:
		return admitted
	case p.generation == 0:
		return eitherSizing
	}
	return resized
}

// undoResize gives the spec the CPU and memory that the template asks for.
func undoResize(spec, target *corev1.PodSpec, why sizing) {
	reset := func(have *corev1.ResourceRequirements, want corev1.ResourceRequirements) {
		have.Requests = maps.Clone(have.Requests)
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			running, requested := have.Requests[name]
			if amount, asked := want.Requests[name]; requested && asked && (why == resized || amount.Cmp(running) > 0) {
				have.Requests[name] = amount
			}
		}
	}
	for _, c := range slices.Concat(target.InitContainers, target.Containers) {
		if own := cmp.Or(containerNamed(spec.Containers, c.Name), containerNamed(spec.InitContainers, c.Name)); own != nil {
			reset(&own.Resources, c.Resources)
		}
	}
	if spec.Resources != nil && target.Resources != nil {
		reset(spec.Resources, *target.Resources)
	}
}

// rebase applies to the target template the changes that admission made to the origin.
func (in *interner) rebase(r rebaseKey, podLabels map[string]string) (encodedSpec, *Spec) {
	in.mu.Lock()
	known, ok := in.rebased[r]
	in.mu.Unlock()
	if ok {
		return known.encoded, known.spec
	}

	spec := r.running.decode()
	unresolveLabelKeys(spec.pod)
	var wanted *corev1.Affinity
	if r.target != "" {
		target := r.target.decode()
		wanted = target.pod.Affinity
		origin := r.origin.decode()
		if r.origin == "" {
			origin = withoutAdmission(spec, target)
		}
		spec = rebaseSpec(origin, spec, target)
		if r.sizing != admitted {
			undoResize(spec.pod, target.pod, r.sizing)
		}
	}
	if r.pin != "" {
		pin(spec.pod, wanted, r.pin)
	}
	resolveLabelKeys(spec.pod, podLabels)
	known.encoded, known.spec = in.spec(spec)

	in.mu.Lock()
	defer in.mu.Unlock()
	in.rebased[r] = known
	return known.encoded, known.spec
}

// rebaseSpec is a three-way merge of trimmed specs. Where admission and the template's author changed the same thing, the author wins.
func rebaseSpec(origin, running, target trimmedSpec) trimmedSpec {
	return trimmedSpec{
		pod: rebasePod(origin.pod, running.pod, target.pod),
		inferred: inferred{
			Features: rebaseList(origin.inferred.Features, running.inferred.Features, target.inferred.Features),
			Volumes:  rebaseList(origin.inferred.Volumes, running.inferred.Volumes, target.inferred.Volumes),
		},
	}
}

func rebasePod(origin, running, target *corev1.PodSpec) *corev1.PodSpec {
	out := *target
	out.Tolerations = rebaseList(origin.Tolerations, running.Tolerations, target.Tolerations)
	out.NodeSelector = rebaseMap(origin.NodeSelector, running.NodeSelector, target.NodeSelector)
	out.TopologySpreadConstraints = rebaseList(origin.TopologySpreadConstraints, running.TopologySpreadConstraints, target.TopologySpreadConstraints)
	out.InitContainers = rebaseContainers(origin.InitContainers, running.InitContainers, target.InitContainers)
	out.Containers = rebaseContainers(origin.Containers, running.Containers, target.Containers)
	out.Resources = rebaseValue(origin.Resources, running.Resources, target.Resources)
	out.ResourceClaims = rebaseList(origin.ResourceClaims, running.ResourceClaims, target.ResourceClaims)
	out.SchedulerName = rebaseValue(origin.SchedulerName, running.SchedulerName, target.SchedulerName)

	out.RuntimeClassName = rebaseValue(origin.RuntimeClassName, running.RuntimeClassName, target.RuntimeClassName)
	if equal(out.RuntimeClassName, running.RuntimeClassName) {
		out.Overhead = running.Overhead
	}
	out.PriorityClassName = rebaseValue(origin.PriorityClassName, running.PriorityClassName, target.PriorityClassName)
	if out.PriorityClassName == running.PriorityClassName {
		out.Priority, out.PreemptionPolicy = running.Priority, running.PreemptionPolicy
	}

	none := &corev1.Affinity{}
	o, r, t := cmp.Or(origin.Affinity, none), cmp.Or(running.Affinity, none), cmp.Or(target.Affinity, none)
	out.Affinity = &corev1.Affinity{
		NodeAffinity:    rebaseValue(o.NodeAffinity, r.NodeAffinity, t.NodeAffinity),
		PodAffinity:     rebaseValue(o.PodAffinity, r.PodAffinity, t.PodAffinity),
		PodAntiAffinity: rebaseValue(o.PodAntiAffinity, r.PodAntiAffinity, t.PodAntiAffinity),
	}
	if *out.Affinity == *none {
		out.Affinity = nil
	}
	return &out
}

func equal[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

func rebaseValue[T any](origin, running, target T) T {
	if equal(origin, target) {
		return running
	}
	return target
}

func rebaseList[T any](origin, running, target []T) []T {
	if len(origin)+len(target) == 0 || equal(origin, target) {
		return running
	}
	out := slices.Clip(target)
	for _, item := range running {
		same := func(other T) bool { return equal(item, other) }
		if !slices.ContainsFunc(origin, same) && !slices.ContainsFunc(target, same) {
			out = append(out, item)
		}
	}
	return out
}

func rebaseMap(origin, running, target map[string]string) map[string]string {
	return rebaseMapFunc(origin, running, target, func(a, b string) bool { return a == b })
}

func rebaseMapFunc[M ~map[K]V, K comparable, V any](origin, running, target M, same func(a, b V) bool) M {
	if maps.EqualFunc(origin, target, same) {
		return running
	}
	out := M{}
	maps.Copy(out, running)
	for k := range origin {
		if _, kept := target[k]; !kept {
			delete(out, k)
		}
	}
	for k, v := range target {
		if was, ok := origin[k]; !ok || !same(was, v) {
			out[k] = v
		}
	}
	return out
}

func containerNamed(list []corev1.Container, name string) *corev1.Container {
	if i := slices.IndexFunc(list, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &list[i]
	}
	return nil
}

// rebaseContainers keeps an injected container first if it was, since the order of init containers decides their total.
func rebaseContainers(origin, running, target []corev1.Container) []corev1.Container {
	var before, after []corev1.Container
	side := &before
	for _, c := range running {
		if containerNamed(origin, c.Name) != nil || containerNamed(target, c.Name) != nil {
			side = &after
		} else {
			*side = append(*side, c)
		}
	}
	for _, c := range target {
		if o, r := containerNamed(origin, c.Name), containerNamed(running, c.Name); o != nil && r != nil {
			c.Resources.Requests = rebaseMapFunc(o.Resources.Requests, r.Resources.Requests, c.Resources.Requests, resource.Quantity.Equal)
			c.Ports = rebaseList(o.Ports, r.Ports, c.Ports)
		}
		before = append(before, c)
	}
	return append(before, after...)
}

// withoutAdmission guesses the template that a pod came from, by taking away
// what admission is known to add. Every other difference counts as an edit of the template.
func withoutAdmission(runningSpec, targetSpec trimmedSpec) trimmedSpec {
	running, target := runningSpec.pod, targetSpec.pod
	origin := running.DeepCopy()
	guess := trimmedSpec{origin, runningSpec.inferred}
	if target.RuntimeClassName != nil && equal(running.RuntimeClassName, target.RuntimeClassName) {
		// A RuntimeClass brings a node selector of its own.
		maps.DeleteFunc(origin.NodeSelector, func(k, _ string) bool { _, ok := target.NodeSelector[k]; return !ok })
	}
	requests := summarise(targetSpec).Requests
	origin.Tolerations = slices.DeleteFunc(origin.Tolerations, func(t corev1.Toleration) bool {
		return conventions.AddedByAdmission(t, requests)
	})
	if target.PriorityClassName == "" && systemPriority(running.PriorityClassName) == 0 {
		origin.PriorityClassName = "" // the cluster's default class
	}

	// With no container in common they were renamed, not injected.
	if !slices.ContainsFunc(running.Containers, func(c corev1.Container) bool { return containerNamed(target.Containers, c.Name) != nil }) {
		return guess
	}
	origin.InitContainers = withoutSidecars(origin.InitContainers, target.InitContainers)
	origin.Containers = withoutSidecars(origin.Containers, target.Containers)
	if len(origin.InitContainers)+len(origin.Containers) < len(running.InitContainers)+len(running.Containers) {
		guess.inferred.Volumes = nil
	}
	return guess
}

// withoutSidecars also takes away the requests that a LimitRange would have filled in.
func withoutSidecars(running, target []corev1.Container) []corev1.Container {
	var own []corev1.Container
	for _, c := range running {
		if t := containerNamed(target, c.Name); t != nil {
			maps.DeleteFunc(c.Resources.Requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
				_, asked := t.Resources.Requests[name]
				return !asked && !conventions.HasDomain(name)
			})
			own = append(own, c)
		}
	}
	return own
}
