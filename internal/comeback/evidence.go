// Package comeback says whether a pod that is evicted would get a replacement that is admitted and can start.
// It goes by what the API server has answered, and by the snapshot where there is no answer. It makes no request.
package comeback

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Evidence is what the API server has said of some drafts. The zero value is none.
type Evidence struct {
	DryRuns map[cluster.TemplateID]DryRun
	// Exists has each object that could be looked up.
	Exists map[cluster.Ref]bool
	// Gaps has a phrase for each thing that could not be tried or read.
	Gaps []string
}

// AsAdmitted adds to the spec that is predicted for the pod's replacement what a dry run shows that admission would add now.
func (e Evidence) AsAdmitted(s *cluster.Snapshot, pod *cluster.Pod, next *cluster.Spec) *cluster.Spec {
	draft, known := s.DraftOf(pod)
	made := e.DryRuns[draft.Template].Made
	// A copy that has gained a container may have been given its sidecar twice.
	if !known || made == nil || draft.Copied && len(made.Containers) > 0 {
		return next
	}
	return next.With(made.Additions)
}

// DryRun is the answer to a dry run of creating a pod.
type DryRun struct {
	Verdict Verdict
	// Says is the API server's message, unless the pod was admitted.
	Says string
	// Made is nil unless the answer has the pod.
	Made *Made
	// Charged is what the pod would take of the resources that a quota is short of, by the quota's names for them.
	Charged corev1.ResourceList
}

// Made is what admission has added to a draft.
type Made struct {
	// Containers has init containers too.
	Containers []string
	cluster.Additions
}

// MadeOf compares the pod that the API server has answered with to the draft that it was sent.
func MadeOf(sent, admitted *corev1.Pod) *Made {
	return &Made{Containers: cluster.ContainersAdded(&sent.Spec, &admitted.Spec), Additions: cluster.AdditionsOf(sent, admitted)}
}

// Verdict is what a dry run shows.
type Verdict int

// The verdicts.
const (
	// Unknown is for a draft that was not tried, or whose refusal says nothing of the real pod.
	Unknown Verdict = iota
	Admitted
	// OverQuota has passed all of admission but a quota, which counted the old pod too.
	OverQuota
	Refused
	// WebhookDown is a refusal for as long as a webhook does not answer.
	WebhookDown
)

// AtStake reports whether it matters that the pod can come back. One that does not run, or cannot, loses nothing by its eviction.
// One that is going or released has its replacement already, or will whatever a drain does.
func AtStake(s *cluster.Snapshot, pod *cluster.Pod) bool {
	return pod.Phase == corev1.PodRunning && !s.Stuck(pod) && !pod.Terminating && pod.Release == nil && s.RoleOf(pod) != cluster.Spare
}
