// Package placement answers whether a pod would fit on a node, and if not, why,
// by the hard constraints of the default scheduler.
package placement

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Model is a what-if copy of a cluster. It never modifies the snapshot, and is deterministic.
type Model struct{}

// New starts from the nodes and the bound, unfinished pods of the snapshot.
func New(s *cluster.Snapshot) *Model { panic("contract") }

// Node returns the node as the model has it now, or nil.
func (m *Model) Node(name string) *corev1.Node { panic("contract") }

// SetNode replaces the taints, cordon and labels of the node with that name. Its pods stay.
func (m *Model) SetNode(node *corev1.Node) { panic("contract") }

// Remove takes a pod, by pointer, off whichever node the model has it on.
func (m *Model) Remove(pod *cluster.Pod) { panic("contract") }

// Bind puts a pod on a node without asking whether it fits.
func (m *Model) Bind(pod *cluster.Pod, node string) { panic("contract") }

// PodsOn lists the pods that the model has on the node.
func (m *Model) PodsOn(node string) []*cluster.Pod { panic("contract") }

// Fit says whether some node would take the pod, and changes nothing. Pod.Node is ignored.
func (m *Model) Fit(pod *cluster.Pod) Verdict { panic("contract") }

// Place is Fit, and binds the pod to the node found. Like the scheduler it
// avoids PreferNoSchedule taints and prefers the emptier node.
func (m *Model) Place(pod *cluster.Pod) Verdict { panic("contract") }

// PlaceAll places pods together, in the order that packs best, and returns their verdicts in the order given.
func (m *Model) PlaceAll(pods []*cluster.Pod) []Verdict { panic("contract") }

// Refusals lists every reason why the node would not take the pod.
func (m *Model) Refusals(pod *cluster.Pod, node string) []Refusal { panic("contract") }

// Room returns what the node has for pods, and how much of it is requested.
func (m *Model) Room(node string) (allocatable, requested corev1.ResourceList) { panic("contract") }

// Selects reports whether the node meets the spec's nodeName, nodeSelector and required node affinity.
func Selects(spec *cluster.Spec, node *corev1.Node) bool { panic("contract") }

// Unchecked names, as phrases such as "a resource claim", the pod's constraints that are not modelled.
func (m *Model) Unchecked(pod *cluster.Pod) []string { panic("contract") }

// Verdict is the answer for one pod.
type Verdict struct {
	// Node would take the pod. It is empty if none would, and only then are the other fields set.
	Node string
	// LacksRoom says that some node refuses only for resources that other pods hold.
	LacksRoom bool
	// Preempts says that it would fit by preempting pods of lower priority.
	Preempts bool
	// Groups has every node under its first refusal, nearest misses first.
	// Taints are judged after selectors and volumes, so nodes grouped under a taint are ones that the pod asks for.
	Groups []Group
}

// Group is the nodes that refuse a pod for one reason.
type Group struct {
	Refusal
	Nodes []string
}

// Refusal is one reason why a node does not take a pod.
type Refusal struct {
	Cause Cause
	// Subject is the selector, taint, resource, port, volume or topology key at fault.
	Subject string
	// Taint is set for the cause Taint.
	Taint corev1.Taint
}

// Phrase completes "1 node ..." or "4 nodes ...", as in "do not match pool=batch".
func (r Refusal) Phrase(nodes int) string { panic("contract") }

// Cause is a kind of refusal.
type Cause string

// The causes of a refusal.
const (
	NodeName     Cause = "node-name"
	Selector     Cause = "selector"
	NodeAffinity Cause = "node-affinity"
	Volume       Cause = "volume"
	Taint        Cause = "taint"
	Cordon       Cause = "cordon"
	TooSmall     Cause = "too-small" // the node would lack the resource even when empty
	HostPort     Cause = "host-port"
	PodAffinity  Cause = "pod-affinity"
	AntiAffinity Cause = "anti-affinity"
	Spread       Cause = "spread"
	AttachLimit  Cause = "attach-limit"
	NoRoom       Cause = "no-room"
)
