package audit

import (
	"time"

	"github.com/taintctl/taintctl/checks"
)

// WhyReport explains a pod, or the pods of a workload. No list is nil.
type WhyReport struct {
	Workload string `json:"workload"`
	Kind     string `json:"kind"`
	// Pods has those that wait for a node first.
	Pods []Explanation `json:"pods"`
	// Findings says what could not be checked, and where a DaemonSet is shut out.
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
	// Event is the latest word on it from the scheduler or its controller, and Autoscaler that from an autoscaler.
	Event      *Quote `json:"event,omitempty"`
	Autoscaler *Quote `json:"autoscaler,omitempty"`
	// Fix is the smallest change that lets it run: a sentence, then any lines to paste, for each thing to do.
	Fix []string `json:"fix"`
}

// TaintMatch sets a taint beside the toleration that matches it.
type TaintMatch struct {
	TaintRecord
	Nodes []string `json:"nodes"`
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
