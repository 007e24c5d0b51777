package audit

import "github.com/taintctl/taintctl/checks"

// The findings of an audit. It also raises the pre-check's Camper, NotPinned, MissingToleration, DaemonSetExcluded and Unchecked.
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
	UnfinishedRun      checks.Code = "unfinished-run"
)

// Codes lists every finding that an audit can raise.
func Codes() []checks.Code {
	return []checks.Code{
		checks.Camper, checks.DaemonSetExcluded, DeprecatedKey, KeylessToleration, checks.MissingToleration,
		checks.NotPinned, ReviewOverdue, ShadowedToleration, SlowFailover, TooManyKeys,
		TooManyTaints, checks.Unchecked, UnevenPool, UnfinishedRun, UnusedToleration,
	}
}

// Report says who may ignore which taint, and what looks wrong. No list is nil.
type Report struct {
	// Namespace is set if only one was audited.
	Namespace string `json:"namespace,omitempty"`
	// Nodes and Workloads count what was audited, and Untainted the nodes that are in no pool.
	Nodes     int              `json:"nodes"`
	Untainted int              `json:"untainted"`
	Workloads int              `json:"workloads"`
	Pools     []Pool           `json:"pools"`
	Findings  []checks.Finding `json:"findings"`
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
	Taint       string `json:"taint"`
	Plan        string `json:"plan,omitempty"`
	Owner       string `json:"owner,omitempty"`
	Description string `json:"description,omitempty"`
	ReviewBy    string `json:"reviewBy,omitempty"`
}

// Tenant is a workload's standing in one pool.
type Tenant struct {
	Workload string `json:"workload"`
	Kind     string `json:"kind"`
	// System marks the cluster's own components, whose tolerations are not judged.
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

// Pinning says whether anything draws a workload to a pool.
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
)
