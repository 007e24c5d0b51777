package comeback

import (
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Obstacle is one reason why a replacement would not run.
type Obstacle struct {
	Cause Cause
	// Says is one line.
	Says string
	// Servers are the pods, none of them Ready, of the webhooks that it is for want of.
	Servers []*cluster.Pod
}

// Cause is a kind of obstacle.
type Cause int

// The causes.
const (
	// Admission refuses the pod.
	Admission Cause = iota
	// Webhook is one that does not answer, and so refuses the pod or leaves out its sidecar.
	Webhook
	// Injection no longer adds a sidecar, although no webhook is known to be down.
	Injection
	// Quota has no room for it.
	Quota
	// Missing is an object that it needs.
	Missing
)

// MayPass reports whether it could end by itself, once a webhook answers again.
func (c Cause) MayPass() bool { return c == Webhook || c == Injection }

// Judge finds the obstacles of pods. The snapshot must hold still while it is in use.
type Judge struct {
	snapshot *cluster.Snapshot
	evidence Evidence
	known    map[judged][]Obstacle
	// down lists the webhooks that have no Ready pod.
	down func() []*cluster.Webhook
}

// judged is all that the obstacles which pods have in common depend on.
type judged struct {
	draft    cluster.Draft
	hardened bool
}

// NewJudge returns one that trusts the evidence before the snapshot.
func NewJudge(s *cluster.Snapshot, evidence Evidence) *Judge {
	return &Judge{snapshot: s, evidence: evidence, known: map[judged][]Obstacle{}, down: sync.OnceValue(func() []*cluster.Webhook { return Down(s.Webhooks()) })}
}

// Obstacles lists what would keep the pod's replacement from running, whichever node it went to.
func (j *Judge) Obstacles(pod *cluster.Pod) []Obstacle {
	draft, known := j.snapshot.DraftOf(pod)
	if !known || !AtStake(j.snapshot, pod) {
		return nil
	}
	key := judged{draft, pod.Hardened}
	common, seen := j.known[key]
	if !seen {
		common = slices.Concat(j.refusal(draft, pod.Hardened), j.missing(draft))
		j.known[key] = common
	}
	return slices.Concat(common, j.withoutWebhooks(draft, pod), j.quota(draft, pod), j.lostVolumes(pod))
}

func (j *Judge) refusal(draft cluster.Draft, hardened bool) []Obstacle {
	switch answer := j.evidence.DryRuns[draft.Template]; answer.Verdict {
	case Refused:
		return []Obstacle{{Cause: Admission, Says: "a dry run of its replacement is refused: " + answer.Says}}
	case Unknown:
		if violation := podSecurityViolation(j.snapshot, draft, hardened); violation != "" {
			return []Obstacle{{Cause: Admission, Says: violation}}
		}
	case Admitted, OverQuota, WebhookDown:
	}
	return nil
}

func (j *Judge) missing(draft cluster.Draft) []Obstacle {
	var found []Obstacle
	tried := j.evidence.DryRuns[draft.Template].Verdict != Unknown
	for _, need := range draft.Needs() {
		if kind, _ := cluster.NamedKindOf(need.Kind); kind.Admitted && tried {
			continue
		}
		name := need.Kind + " " + strings.TrimPrefix(need.ID(), "/")
		if j.lacks(need) {
			found = append(found, Obstacle{Cause: Missing, Says: "it needs " + name + ", which does not exist"})
		} else if need.Kind == cluster.KindClaim && j.isBeingDeleted(need) {
			found = append(found, Obstacle{Cause: Missing, Says: "it needs " + name + ", which is being deleted"})
		}
	}
	return found
}

// lacks reports whether the object is known not to exist.
func (j *Judge) lacks(need cluster.Ref) bool {
	exists, known := j.snapshot.Holds(need)
	if !known {
		exists, known = j.evidence.Exists[need]
	}
	return known && !exists
}

func (j *Judge) isBeingDeleted(need cluster.Ref) bool {
	claim := j.snapshot.Claim(need.Namespace, need.Name)
	return claim != nil && claim.DeletionTimestamp != nil
}

// quota goes by the snapshot, since no dry run can leave the old pod out.
func (j *Judge) quota(draft cluster.Draft, pod *cluster.Pod) []Obstacle {
	answer := j.evidence.DryRuns[draft.Template]
	if answer.Verdict == Admitted {
		return nil
	}
	// A copy may have been given its sidecars twice.
	if draft.Copied {
		answer.Charged = nil
	}
	if name := j.snapshot.QuotaShortWithout(pod, answer.Charged); name != "" {
		return []Obstacle{{Cause: Quota, Says: "ResourceQuota " + pod.Namespace + "/" + name + " has no room for its replacement, even once the old pod has gone"}}
	}
	return nil
}

// lostVolumes covers the claims that are the pod's own, too. Its owner makes none anew while the old one is there.
func (j *Judge) lostVolumes(pod *cluster.Pod) []Obstacle {
	var found []Obstacle
	for _, name := range pod.LastingClaims() {
		if claim := j.snapshot.Claim(pod.Namespace, name); claim != nil && claim.DeletionTimestamp == nil && claim.Status.Phase == corev1.ClaimLost {
			found = append(found, Obstacle{Cause: Missing, Says: "it needs " + cluster.KindClaim + " " + pod.Namespace + "/" + name + ", whose volume has been deleted"})
		}
	}
	return found
}
