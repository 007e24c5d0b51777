package audit

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/remedy"
)

// The findings of an audit. It also reports the pre-check's Camper, NotPinned, MissingToleration, DaemonSetExcluded, LeftReleased and Unchecked.
const (
	KeylessToleration  checks.Code = "keyless-toleration"
	UnusedToleration   checks.Code = "unused-toleration"
	ShadowedToleration checks.Code = "shadowed-toleration"
	SlowFailover       checks.Code = "slow-failover"
	UnevenPool         checks.Code = "uneven-pool"
	TooManyTaints      checks.Code = "too-many-taints"
	TooManyKeys        checks.Code = "too-many-keys"
	DeprecatedKey      checks.Code = "deprecated-key"
	ReviewOverdue      checks.Code = "review-overdue"
	LeftPlaceholder    checks.Code = "left-placeholder"
	UnfinishedRun      checks.Code = "unfinished-run"
	NotIntended        checks.Code = "not-intended"
	TolerationExpired  checks.Code = "toleration-expired"
	Drift              checks.Code = "drift"
)

// Codes lists every finding that an audit can report.
func Codes() []checks.Code {
	return []checks.Code{
		checks.Camper, checks.DaemonSetExcluded, DeprecatedKey, Drift, KeylessToleration, LeftPlaceholder, checks.LeftReleased, checks.MissingToleration,
		NotIntended, checks.NotPinned, ReviewOverdue, ShadowedToleration, SlowFailover, TolerationExpired, TooManyKeys,
		TooManyTaints, checks.Unchecked, UnevenPool, UnfinishedRun, UnusedToleration,
	}
}

// TaintReport says who may ignore which taint, and what looks wrong. No list is nil.
type TaintReport struct {
	// Namespace is set if only one was audited.
	Namespace string `json:"namespace,omitempty"`
	// Nodes and Workloads count what was audited, and Untainted the nodes that are in no pool.
	Nodes     int              `json:"nodes"`
	Untainted int              `json:"untainted"`
	Workloads int              `json:"workloads"`
	Pools     []Pool           `json:"pools"`
	Findings  []checks.Finding `json:"findings"`
	// DeviceTaints is nil if no device has one.
	DeviceTaints []DeviceTaint `json:"deviceTaints,omitempty"`
	// Pending counts the pods that the scheduler has refused, by each taint that keeps them from all the nodes that they ask for. The rest are under "".
	Pending map[string]int `json:"pending,omitempty"`
}

// Pool is the nodes that have the same taints, leaving aside those that only report a node's condition.
type Pool struct {
	Taints []TaintRecord `json:"taints"`
	Nodes  []string      `json:"nodes"`
	// Allocatable has CPU in millicores, memory in bytes, and extended resources such as GPUs.
	Allocatable map[string]int64 `json:"allocatable"`
	// Tenants tolerate the pool's taints or have pods on it. The largest share comes first.
	Tenants []Tenant `json:"tenants"`
}

// TaintRecord is a taint and, if a plan wrote it, what the plan said about it.
type TaintRecord struct {
	// Taint reads like "dedicated=gpu:NoSchedule".
	Taint       string   `json:"taint"`
	Plan        string   `json:"plan,omitempty"`
	Owner       string   `json:"owner,omitempty"`
	Description string   `json:"description,omitempty"`
	ReviewBy    string   `json:"reviewBy,omitempty"`
	Protects    string   `json:"protects,omitempty"`
	Intended    []string `json:"intended,omitempty"`
	Exceptions  []string `json:"exceptions,omitempty"`
	// Policy reads like "deny by taintctl-batch", or is NoPolicy. It is empty if the policies were not read.
	Policy string `json:"policy,omitempty"`
}

// NoPolicy is the Policy of a taint that none guards.
const NoPolicy = "none"

// Tenant is a workload's use of one pool.
type Tenant struct {
	Workload string `json:"workload"`
	Kind     string `json:"kind"`
	// System marks the cluster's own components, whose tolerations are not audited.
	System bool `json:"system"`
	// Tolerations are those that let it in, as YAML. With none, its pods were there before the taint.
	Tolerations []string `json:"tolerations"`
	Pinned      Pinning  `json:"pinned"`
	// Camper says that it has a camper finding for this pool.
	Camper bool `json:"camper"`
	Pods   int  `json:"pods"`
	// Requests is what those pods hold, in the units of Pool.Allocatable.
	Requests map[string]int64 `json:"requests"`
}

// Pinning says whether anything directs a workload to a pool.
type Pinning string

// The kinds of pinning.
const (
	// PinnedYes is a selector, required affinity, volume or extended resource that keeps it to tainted nodes such as the pool's.
	PinnedYes Pinning = "yes"
	// PinnedPreferred is a preferred node affinity for them.
	PinnedPreferred Pinning = "preferred"
	PinnedNo        Pinning = "no"
	// PinnedElsewhere is a workload that selects none of the pool's nodes.
	PinnedElsewhere Pinning = "elsewhere"
	// PinnedUnknown is a workload that only its devices might keep to the pool, when it is not known where those are.
	PinnedUnknown Pinning = "unknown"
)

// WhyReport explains a pod, or the pods of a workload. No list is nil.
type WhyReport struct {
	Workload string `json:"workload"`
	Kind     string `json:"kind"`
	// Pods has those that wait for a node first.
	Pods []Explanation `json:"pods"`
	// Findings says what could not be checked, and where a DaemonSet is excluded.
	Findings []checks.Finding `json:"findings"`
}

// PodState is which question an Explanation answers.
type PodState string

// The states of a pod.
const (
	PodPending   PodState = "pending"
	PodScheduled PodState = "scheduled"
	PodFinished  PodState = "finished"
	// PodAbsent is a pod that its workload has not created.
	PodAbsent PodState = "absent"
)

// Explanation says why a pod is Pending, or sits where it does.
type Explanation struct {
	// Pod is namespace/name, and Alike lists the workload's other pods that have the same answer.
	Pod     string   `json:"pod,omitempty"`
	Alike   []string `json:"alike"`
	State   PodState `json:"state"`
	Node    string   `json:"node,omitempty"`
	Summary string   `json:"summary"`
	// Tolerations are the pod's own, as YAML.
	Tolerations []string `json:"tolerations"`
	// Taints are those of its node, or with no node, those of the nodes that it asks for.
	Taints   []TaintMatch  `json:"taints"`
	Refusals []NodeRefusal `json:"refusals"`
	// Removal says when a NoExecute taint would remove a pod that has a node.
	Removal []string `json:"removal"`
	Notes   []string `json:"notes"`
	// Event is the latest event about it from the scheduler or its controller, and Autoscaler that from an autoscaler.
	Event      *Quote `json:"event,omitempty"`
	Autoscaler *Quote `json:"autoscaler,omitempty"`
	// Fix is the smallest change that lets it run: a sentence, then any lines to paste, for each thing to do.
	Fix []string `json:"fix"`
	// Remedies has the parts that each Fix was worded from. It is for taintctl's own commands; programs read Fix.
	Remedies []*remedy.Fix `json:"-"`
}

// TaintMatch sets a taint beside the toleration that matches it.
type TaintMatch struct {
	TaintRecord
	// Effect is for taintctl's own commands; programs read it in Taint.
	Effect corev1.TaintEffect `json:"-"`
	Nodes  []string           `json:"nodes"`
	// Toleration is empty if none matches, and NearMiss then says how one nearly does.
	Toleration string `json:"toleration,omitempty"`
	NearMiss   string `json:"nearMiss,omitempty"`
}

// NodeRefusal is the nodes that refuse a pod for one reason.
type NodeRefusal struct {
	// Cause is a code such as "taint" or "no-room", and Reason completes "4 nodes ...".
	Cause  string   `json:"cause"`
	Reason string   `json:"reason"`
	Nodes  []string `json:"nodes"`
}

// Quote is an event from the cluster. Time is zero for one that was read from a pod's status.
type Quote struct {
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Time    time.Time `json:"time,omitzero"`
}
