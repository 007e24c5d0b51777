package cluster

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/internal/conventions"
)

// Pod is the part of a pod that scheduling and eviction depend on.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	// Labels and Annotations may be shared between pods.
	Labels map[string]string
	// Annotations holds only the annotations by which pods ask not to be evicted, turn the surge off, declare volumes disposable, waive findings, or explain their tolerations.
	Annotations map[string]string
	// Owner is the direct controller, or zero.
	Owner Ref
	// Node is where the pod is bound.
	Node string
	// Spec of a DaemonSet's pod lacks, once the pod is bound, the affinity that
	// pinned it to its node, so that all of them share one. Its Replacement has it.
	Spec *Spec
	// PVCs names its PersistentVolumeClaims, those of ephemeral volumes included.
	PVCs []string

	Phase       corev1.PodPhase
	Ready       bool
	Mirror      bool
	Terminating bool
	// Unschedulable is the message of a PodScheduled=False condition with that reason, or empty.
	Unschedulable string
	// Waiting says why a scheduled pod is not Ready, such as ImagePullBackOff, or is empty.
	Waiting          string
	Created, Started time.Time
	// ReadyChanged is when it last became Ready, or ceased to be.
	ReadyChanged time.Time
	// Deletion is nil unless it is Terminating.
	Deletion *Deletion
	// Release is nil unless a drain has taken it from its ReplicaSet. Its Owner is then the Deployment.
	Release *Release
	// Pinned is the one node that a custom controller made it for, or empty.
	Pinned string
	// RunsOnce says that its restartPolicy is Never or OnFailure, and PreStop that a container has that hook.
	RunsOnce, PreStop bool
	// Ports says that it declares one.
	Ports   bool
	Sharing Sharing
	// Agent is set for the pod of a DaemonSet.
	Agent conventions.Agent
	// GraceSeconds is its terminationGracePeriodSeconds.
	GraceSeconds int64
	// Idle says that it has a negative priority and only runs pause or sleep: it is there to be preempted.
	Idle bool
	// Hardened says that it sets all that the restricted Pod Security Standard asks to be set.
	Hardened bool
	// Nominated says that the scheduler is preempting other pods for it.
	Nominated bool
	// Gated says that scheduling gates keep it from the scheduler.
	Gated bool
	// Declared says that manifests laid over the snapshot call for this pod. It
	// counts as Ready, but which node it would run on is unknown.
	Declared bool

	// applied says that the manifests have this pod itself.
	applied bool
	// encoded is the trimmed spec behind Spec.
	encoded encodedSpec
	// draft is kept only where the owner's template is unknown.
	draft    encodedPod
	ownerUID types.UID
	// gang is nil unless it is scheduled together with others.
	gang *Ref
	// ephemeral counts the claims, last in PVCs, that are deleted with the pod.
	ephemeral int
	// indexFailures is how often its index of an Indexed Job has failed.
	indexFailures int
	// generation is 1 until its spec is edited, and 0 before Kubernetes 1.33.
	generation int64
	// restarts sums those of its containers, and lastStart is when the latest of them started, in Unix seconds.
	restarts  int32
	lastStart int64
	// running names the ordinary containers that run, for a pod that is not Ready.
	running []string
	// images is kept only where the owner's template, or its other pods, may have others.
	images map[string]string
	limits limits
	// autosized says that an autoscaler's webhook set its requests.
	autosized bool
	// placedByOwner says that it is Pinned by its nodeName, and not by a selector or an affinity.
	placedByOwner bool
}

// Deletion is what keeps a terminating pod.
type Deletion struct {
	// Due is the end of its grace period.
	Due        time.Time
	Finalizers []string
}

// The annotations by which a workload says why it has its tolerations, and until which day.
const (
	TolerationReason  = "taintctl/toleration-reason"
	TolerationExpires = "taintctl/toleration-expires"
)

// ID is "namespace/name".
func (p *Pod) ID() string { return p.Namespace + "/" + p.Name }

// Finished reports whether the pod has run to its end.
func (p *Pod) Finished() bool { return p.Phase == corev1.PodSucceeded || p.Phase == corev1.PodFailed }

// Serving reports whether the pod counts as a Ready replica.
func (p *Pod) Serving() bool { return p.Ready && !p.Terminating && !p.Finished() }

// Failing reports whether the pod shows a reason why it will not become Ready by itself.
func (p *Pod) Failing() bool {
	return p.Unschedulable != "" || strings.HasSuffix(p.Waiting, "BackOff") || strings.Contains(p.Waiting, "Err")
}

// Stuck reports whether the pod is Failing, and not only in a sidecar: none of its ordinary containers runs, but for those that admission has added.
func (s *Snapshot) Stuck(pod *Pod) bool {
	return pod.Failing() && sets.New(s.Injected(pod)...).HasAll(pod.running...)
}

// Starting reports whether a pod that is not Ready can be expected to become so: it is younger than the limit, and not failing.
func (p *Pod) Starting(now time.Time, limit time.Duration) bool {
	return !p.Ready && !p.Terminating && !p.Finished() && !p.Failing() && now.Sub(p.Created) < limit
}

// StartStamp is a short text that changes whenever the pod is made again, restarts a container or becomes Ready anew.
func (p *Pod) StartStamp() string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE(fmt.Append(nil, p.UID, p.restarts, p.lastStart, p.ReadyChanged.Unix()))), 36)
}

// Placed reports whether the pod has a node and is not on its way out.
func (p *Pod) Placed() bool { return p.Node != "" && !p.Terminating && !p.Finished() }

// Daemon goes by the owner's kind alone, as kubectl drain does: a custom DaemonSet also puts its pod straight back.
func (p *Pod) Daemon() bool {
	kind, _, _ := strings.Cut(p.Owner.Kind, ".")
	return kind == KindDaemonSet
}

// ownerOrSelf is the Ref that the pod is indexed under.
func (p *Pod) ownerOrSelf() Ref {
	if p.Owner == (Ref{}) {
		return Ref{KindPod, p.Namespace, p.Name}
	}
	return p.Owner
}
