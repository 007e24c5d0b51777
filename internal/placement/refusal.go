package placement

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// Fit says where one pod would go, or why no node takes it.
type Fit struct {
	// Node would take the pod. It is empty if none would, and only then are the other fields set.
	Node string
	// LacksRoom says that some node refuses only for resources that other pods hold.
	LacksRoom bool
	// Preempts says that it would fit by preempting pods of lower priority.
	Preempts bool
	// CutShort says that the search for a packing with the other pods ended before it had tried every way.
	CutShort bool
	// Groups has every node under its first refusal, nearest misses first.
	// Taints are checked after selectors and volumes, so nodes grouped under a taint are ones that the pod asks for.
	Groups []Group
}

// Hopeless reports whether no node could take the pod, however empty.
func (f Fit) Hopeless() bool { return f.Node == "" && !f.LacksRoom && !f.Preempts }

// Group is the nodes that refuse a pod for one reason.
type Group struct {
	Refusal
	// Nodes is sorted. Fits share it, so it must not be modified.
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
func (r Refusal) Phrase(nodes int) string {
	do, are, have := "do", "are", "have"
	if nodes == 1 {
		do, are, have = "does", "is", "has"
	}
	switch r.Cause {
	case NodeName:
		return fmt.Sprintf("%s not its nodeName, %s", are, r.Subject)
	case Selector:
		return fmt.Sprintf("%s not match %s", do, r.Subject)
	case NodeAffinity:
		return fmt.Sprintf("%s not match its node affinity %s", do, r.Subject)
	case Feature:
		return fmt.Sprintf("%s not declare the feature %s", do, r.Subject)
	case Volume:
		return "cannot use the volume " + r.Subject
	case Taint:
		return fmt.Sprintf("%s the taint %s, which it does not tolerate", have, r.Subject)
	case Cordon:
		return are + " cordoned"
	case TooSmall:
		if r.Subject == string(corev1.ResourcePods) {
			return have + " no pod slots"
		}
		return fmt.Sprintf("%s too little %s even when empty", have, r.Subject)
	case HostPort:
		return fmt.Sprintf("%s host port %s in use", have, r.Subject)
	case PodAffinity:
		return fmt.Sprintf("%s not meet its pod affinity on %s", do, r.Subject)
	case AntiAffinity:
		return fmt.Sprintf("%s ruled out by pod anti-affinity on %s", are, r.Subject)
	case Spread:
		return "would break its topology spread over " + r.Subject
	case AttachLimit:
		return fmt.Sprintf("%s at the limit of attached volumes for %s", are, r.Subject)
	case ResourceClaim:
		return "cannot use its resource claim " + r.Subject
	case ClaimError:
		return "cannot allocate its resource claim: " + r.Subject
	case NoDevice:
		return fmt.Sprintf("%s not have the %s devices that it requests", do, r.Subject)
	case DeviceTaint:
		return fmt.Sprintf("%s the taint %s on the devices that it needs", have, r.Subject)
	case DevicesTaken:
		return fmt.Sprintf("%s too few free devices of %s", have, r.Subject)
	case DeviceSearch:
		return fmt.Sprintf("may have free devices of %s, but the search for them was cut short", r.Subject)
	case NoRoom:
		if r.Subject == string(corev1.ResourcePods) {
			return have + " no pod slot left"
		}
		return fmt.Sprintf("%s too little %s left", have, r.Subject)
	}
	return fmt.Sprintf("%s not take it (%s)", do, r.Cause)
}

// Cause is a kind of refusal.
type Cause string

// The causes of a refusal.
const (
	NodeName     Cause = "node-name"
	Selector     Cause = "selector"
	NodeAffinity Cause = "node-affinity"
	Feature      Cause = "feature"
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

	ResourceClaim Cause = "resource-claim"
	ClaimError    Cause = "claim-error"
	NoDevice      Cause = "no-device" // the node would lack them even when empty
	DeviceTaint   Cause = "device-taint"
	DevicesTaken  Cause = "devices-taken"
	DeviceSearch  Cause = "device-search"
)
