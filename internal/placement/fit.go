package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// filterFailure is one constraint of a pod with the nodes that it rules out.
// The set may belong to the model: it is only read, and only until the model next changes.
type filterFailure struct {
	Refusal
	nodes nodeSet
	// causedBy, if set, counts the pods whose presence decides it.
	causedBy *matchCounts
	// held marks a volume that is refused because another pod has it.
	held bool
}

// unresolvable reports whether the failure would remain even if every other pod left.
func (o filterFailure) unresolvable() bool {
	switch o.Cause {
	case NodeName, Selector, NodeAffinity, Feature, Volume, Taint, Cordon, TooSmall, ResourceClaim, ClaimError, NoDevice, DeviceTaint, DevicesTaken, DeviceSearch:
		return !o.held
	default:
		return false
	}
}

// filter runs every filter on the pod, and lists the failures in the order of the causes.
func (m *Model) filter(pod *cluster.Pod) []filterFailure {
	spec := pod.Spec
	requests := m.room.requests(spec)
	list := append(make([]filterFailure, 0, 12), m.rules.filter(spec)...)
	list = m.storage.filter(list, pod)
	list = m.taints.filter(list, spec)
	list = tooSmall(list, requests)
	list = m.ports.filter(list, spec)
	// A pod with nodeName answers only to the kubelet, which knows nothing of these.
	if spec.NodeName == "" {
		list = m.interPod.affinity(list, pod)
		list = m.interPod.antiAffinity(list, pod)
		list = m.interPod.spread(list, pod)
		list = m.storage.attachLimits(list, pod)
	}
	list = m.idle.filter(noRoom(list, requests), m.nodes, m.priorities, spec, requests)
	return m.devices.filter(list, pod)
}

// feasibleNodes returns the nodes that none of the failures rules out.
func feasibleNodes(nodes *nodeTable, list []filterFailure) nodeSet {
	open := nodes.all.clone()
	for i := range list {
		open.drop(list[i].nodes)
	}
	return open
}

// Fit says whether some node would take the pod, and changes nothing. Pod.Node is ignored,
// and a pod that the model has on a node is treated as if it had left.
func (m *Model) Fit(pod *cluster.Pod) Fit { return m.FitWithin(pod, "") }

// FitWithin is Fit among the nodes that match a label selector. Its groups leave the others out.
func (m *Model) FitWithin(pod *cluster.Pod, selector string) Fit {
	putBack := m.removeTemporarily(pod)
	defer putBack()
	within := m.selected(selector)
	node, _ := m.choose(pod, m.feasible(pod).keep(within))
	if node != noNode {
		return Fit{Node: m.nodes.list[node].Name}
	}
	return m.explain(pod, within)
}

// FitsElsewhere reports whether any node but the named one would take the pod.
func (m *Model) FitsElsewhere(pod *cluster.Pod, node string) bool {
	putBack := m.removeTemporarily(pod)
	defer putBack()
	return !m.feasible(pod).drop(m.rules.named(m.nodes.none(), node)).empty()
}

// choose is the model's stand-in for the scheduler's scores: it avoids PreferNoSchedule taints and prefers the emptier node.
func (m *Model) choose(pod *cluster.Pod, open nodeSet) (node, next int) {
	candidates := m.taints.fewestSoftTaints(open, pod.Spec)
	if m.chance != nil && !candidates.empty() {
		return slices.Collect(candidates.members())[m.chance.IntN(candidates.size())], m.nextNode
	}
	return m.room.leastAllocated(candidates, m.nextNode, m.room.requests(pod.Spec))
}

// ChooseAtRandom makes the model stand for a scheduler whose scores are unknown, except that it avoids PreferNoSchedule taints.
// The same seed gives the same choices.
func (m *Model) ChooseAtRandom(seed uint64) { m.chance = rand.New(rand.NewPCG(seed, 1)) }

func (m *Model) feasible(pod *cluster.Pod) nodeSet { return feasibleNodes(m.nodes, m.filter(pod)) }

// explain says why none of these nodes takes the pod.
func (m *Model) explain(pod *cluster.Pod, nodes nodeSet) Fit {
	var v Fit
	list := m.filter(pod)
	open, refused := nodes.clone(), m.nodes.none()
	for i, o := range list {
		refused.add(o.nodes)
		// Failures that read alike, such as anti-affinity in each direction, make one group.
		if i+1 < len(list) && list[i+1].Refusal == o.Refusal {
			continue
		}
		refused.keep(open)
		if !refused.empty() {
			v.Groups = append(v.Groups, Group{Refusal: o.Refusal, Nodes: m.nodes.names(refused)})
			v.LacksRoom = v.LacksRoom || o.Cause == NoRoom || o.Cause == DevicesTaken || o.Cause == DeviceSearch
			open.drop(refused)
			clear(refused)
		}
	}
	slices.Reverse(v.Groups)
	v.Preempts = m.preempts(pod, list)
	return v
}

// Refusals lists every reason why the node would not take the pod. Like Fit, it does not count the pod itself.
func (m *Model) Refusals(pod *cluster.Pod, node string) []Refusal {
	i, ok := m.nodes.byName[node]
	if !ok {
		return []Refusal{{Cause: NodeName, Subject: node}}
	}
	putBack := m.removeTemporarily(pod)
	defer putBack()
	var refusals []Refusal
	for _, o := range m.filter(pod) {
		saidAlready := slices.Contains(refusals, o.Refusal) ||
			o.Cause == NoRoom && slices.Contains(refusals, Refusal{Cause: TooSmall, Subject: o.Subject})
		if o.nodes.has(i) && !saidAlready {
			refusals = append(refusals, o.Refusal)
		}
	}
	return refusals
}

// Roomiest returns, of the nodes that would take the pod but for room, the one that has the most of a
// resource free, and how much: millicores of CPU, or whole units. With no such node the name is empty.
func (m *Model) Roomiest(pod *cluster.Pod, resource corev1.ResourceName) (node string, free int64) {
	putBack := m.removeTemporarily(pod)
	defer putBack()
	others := slices.DeleteFunc(m.filter(pod), func(o filterFailure) bool { return o.Cause == NoRoom })
	values := m.room.resourceState(resource).free.values
	best := noNode
	for i := range feasibleNodes(m.nodes, others).members() {
		if best == noNode || values[i] > values[best] {
			best = i
		}
	}
	if best == noNode {
		return "", 0
	}
	return m.nodes.list[best].Name, max(values[best], 0)
}

// Unchecked names, as phrases such as "the scheduler volcano", the pod's constraints that are not modelled.
func (m *Model) Unchecked(pod *cluster.Pod) []string {
	var phrases []string
	spec := pod.Spec
	if spec.NodeName == "" && spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName {
		phrases = append(phrases, "the scheduler "+spec.SchedulerName)
	}
	if unread := m.UnreadDevices(pod); unread != "" {
		phrases = append(phrases, "a request for devices, for want of "+string(unread))
	}
	for _, name := range pod.PVCs {
		m.load()
		switch c := m.storage.evaluatedClaim(pod.Namespace, name); {
		case c.unmodelled != "":
			phrases = append(phrases, c.unmodelled)
		case c.fault != "" && !admitted(m.snapshot, pod):
			phrases = append(phrases, fmt.Sprintf("the claim %s, which %s", name, c.fault))
		}
	}
	byLabel := func(term corev1.PodAffinityTerm) bool {
		s := term.NamespaceSelector
		return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0
	}
	selectsNamespaces := slices.ContainsFunc(spec.RequiredPodAffinity(), byLabel) || slices.ContainsFunc(spec.RequiredPodAntiAffinity(), byLabel)
	if selectsNamespaces && m.snapshot.Lacks(cluster.Namespaces) {
		phrases = append(phrases, "a namespace selector, for want of namespaces")
	}
	return phrases
}

// Clings reports whether the pod's required affinity is to pods like itself. While one of them is left, no other can leave its domain.
func (m *Model) Clings(pod *cluster.Pod) bool {
	if len(pod.Spec.RequiredPodAffinity()) == 0 {
		return false
	}
	m.load()
	return m.interPod.termsOf(pod).affinity.matches(m.snapshot, pod)
}
