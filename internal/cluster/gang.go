package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/conventions"
)

// Gang is the pods of one job that cannot go on without each other.
type Gang struct {
	Ref
	// Pods are the unfinished ones.
	Pods []*Pod
}

// gangMark names what schedules the pod together with others, or is nil.
func gangMark(p *corev1.Pod) *Ref {
	if kind, name := conventions.GangOf(p); name != "" {
		return &Ref{kind, p.Namespace, name}
	}
	return nil
}

// GangOf returns nil unless the pod is one of several in a gang. Services are scheduled in gangs too, but do not fail as one, so some member must run once.
func (s *Snapshot) GangOf(pod *Pod) *Gang {
	if !s.inGang(pod) {
		return nil
	}
	return &Gang{Ref: *pod.gang, Pods: slices.DeleteFunc(s.podsByGang.list(*pod.gang), (*Pod).Finished)}
}

func (s *Snapshot) inGang(pod *Pod) bool {
	if pod.gang == nil || s.podsByGang[*pod.gang] == nil {
		return false
	}
	for other := range s.podsByGang[*pod.gang].members {
		// The last pod to run may be the one that writes the result.
		counts := !other.Finished() || pod.RunsOnce && other.Phase == corev1.PodSucceeded
		if other.Name != pod.Name && counts && (pod.RunsOnce || other.RunsOnce) {
			return true
		}
	}
	return false
}

func (s *Snapshot) reindexGang(before, after *Pod) {
	if before != nil && before.gang != nil {
		s.podsByGang.drop(*before.gang, before)
	}
	if after != nil && after.gang != nil {
		s.podsByGang.add(*after.gang, after)
	}
}
