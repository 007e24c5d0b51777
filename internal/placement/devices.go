package placement

import (
	"cmp"
	"maps"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/device"
)

// deviceTable keeps, for each need of devices, the nodes that refuse it. It asks the ledger again only of those that have changed.
type deviceTable struct {
	ledger *device.Ledger
	nodes  *nodeTable
	rules  *ruleTable
	needs  map[*device.Need]*needState
	// shared says that a pod on one node may take a device from a pod on another.
	shared bool
}

type needState struct {
	refused map[Refusal]nodeSet
	stale   nodeSet
}

func newDeviceTable(s *cluster.Snapshot, nodes *nodeTable, rules *ruleTable) *deviceTable {
	return &deviceTable{ledger: device.NewLedger(s), nodes: nodes, rules: rules, needs: map[*device.Need]*needState{}, shared: len(s.SharedPools()) > 0}
}

func (t *deviceTable) bind(r *podInfo) {
	if holds := t.ledger.Bind(r.pod, t.nodes.list[r.node]); holds {
		t.changed(r.node)
	}
}

func (t *deviceTable) remove(r *podInfo) {
	if held := t.ledger.Remove(r.pod); held {
		t.changed(r.node)
	}
}

// retaint is for a node whose devices have been taken out of service, or given back.
func (t *deviceTable) retaint(node int) {
	t.ledger.Forget(t.nodes.list[node].Name)
	t.changed(node)
}

func (t *deviceTable) changed(node int) {
	for _, state := range t.needs {
		state.stale.put(node, true)
		if t.shared {
			state.stale.add(t.nodes.all)
		}
	}
}

// filter must come last: the scheduler gives up on a pod whose claim fails on a node that all other filters have passed.
func (t *deviceTable) filter(list []filterFailure, pod *cluster.Pod) []filterFailure {
	demand := t.ledger.DemandOf(pod)
	if demand == nil {
		return list
	}
	if demand.Fault != "" {
		return append(list, filterFailure{Refusal: Refusal{Cause: ResourceClaim, Subject: demand.Fault}, nodes: t.nodes.all})
	}
	for _, pin := range demand.Pins {
		nodes := t.rules.refused(Refusal{Cause: ResourceClaim, Subject: describe(pin.Nodes)}, func() rule { return t.rules.selectorRule(pin.Nodes) })
		list = append(list, filterFailure{Refusal: Refusal{Cause: ResourceClaim, Subject: pin.Claim + ", which other pods keep on another node"}, nodes: nodes})
	}
	if demand.Need == nil {
		return list
	}
	refused, passed := t.refusing(demand.Need), len(list)
	for _, refusal := range slices.SortedFunc(maps.Keys(refused), byCause) {
		failure := filterFailure{Refusal: refusal, nodes: refused[refusal]}
		if refusal.Cause == ClaimError && feasibleNodes(t.nodes, list[:passed]).meets(failure.nodes) {
			failure.nodes = t.nodes.all
		}
		list = append(list, failure)
	}
	// A node with no such device is no near miss, whatever else it lacks. One that a taint closes is.
	first := slices.IndexFunc(list, func(o filterFailure) bool { return o.Cause == Taint || o.Cause == Cordon || o.Cause == TooSmall })
	if at := slices.IndexFunc(list, func(o filterFailure) bool { return o.Cause == NoDevice }); first >= 0 && at > first {
		absent := list[at]
		list = slices.Insert(slices.Delete(list, at, at+1), first, absent)
	}
	return list
}

func byCause(a, b Refusal) int {
	return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Subject, b.Subject))
}

func (t *deviceTable) refusing(need *device.Need) map[Refusal]nodeSet {
	state := t.needs[need]
	if state == nil {
		state = &needState{refused: map[Refusal]nodeSet{}, stale: t.nodes.all.clone()}
		t.needs[need] = state
	}
	for _, nodes := range state.refused {
		nodes.drop(state.stale)
	}
	for node := range state.stale.members() {
		refusal, refuses := refusalOf(need, t.ledger.Ask(need, t.nodes.list[node]))
		if !refuses {
			continue
		}
		if state.refused[refusal] == nil {
			state.refused[refusal] = t.nodes.none()
		}
		state.refused[refusal].put(node, true)
	}
	clear(state.stale)
	return state.refused
}

func refusalOf(need *device.Need, answer device.Answer) (_ Refusal, refuses bool) {
	switch {
	case answer.Verdict == device.Fits:
		return Refusal{}, false
	case answer.Verdict == device.Invalid:
		return Refusal{Cause: ClaimError, Subject: answer.Detail}, true
	case answer.Verdict == device.CutShort:
		return Refusal{Cause: DeviceSearch, Subject: need.Classes}, true
	case answer.Verdict == device.Taken:
		return Refusal{Cause: DevicesTaken, Subject: need.Classes}, true
	case answer.Detail != "":
		return Refusal{Cause: DeviceTaint, Subject: answer.Detail}, true
	}
	return Refusal{Cause: NoDevice, Subject: need.Classes}, true
}

// wanted reports whether the pod would take a device that another could want.
func (t *deviceTable) wanted(pod *cluster.Pod) bool {
	demand := t.ledger.DemandOf(pod)
	return demand != nil && demand.Need != nil
}

// oversubscribed reports whether the items want more devices than are free on these nodes.
func (t *deviceTable) oversubscribed(items []*item, reach nodeSet) bool {
	wanted := 0
	for _, it := range items {
		// Pods that name a claim may all share its devices.
		if pod := it.info.pod; t.wanted(pod) && !slices.ContainsFunc(pod.Spec.ResourceClaims, func(c cluster.ClaimSource) bool { return c.Name != "" }) {
			wanted += t.ledger.DemandOf(pod).Need.Least
		}
	}
	for node := range reach.members() {
		if wanted <= 0 {
			break
		}
		spare, bounded := t.ledger.Spare(t.nodes.list[node])
		if !bounded {
			return false
		}
		wanted -= spare
	}
	return wanted > 0
}

// DevicesOf lists the devices that the model has given the pod.
func (m *Model) DevicesOf(pod *cluster.Pod) []cluster.DeviceID {
	m.load()
	return m.devices.ledger.Held(pod)
}

// UnreadDevices returns the resource for want of which the model cannot say where the pod would get its devices, or "".
func (m *Model) UnreadDevices(pod *cluster.Pod) cluster.Resource {
	if len(pod.Spec.ResourceClaims) == 0 && !requestsDevices(pod.Spec) {
		return ""
	}
	m.load()
	if demand := m.devices.ledger.DemandOf(pod); demand != nil {
		return demand.Unread
	}
	return ""
}

func requestsDevices(spec *cluster.Spec) bool {
	for name := range spec.Requests {
		if conventions.HasDomain(name) {
			return true
		}
	}
	return false
}
