// Package placement answers whether a pod would fit on a node, and if not, why,
// by the hard constraints of the default scheduler.
//
// Each constraint keeps the set of nodes that it refuses, and updates it as
// pods and taints come and go. A question about a pod gathers the sets that
// apply to it; where it fits, why it does not, and what one node has against
// it are three readings of that one list.
package placement

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Model is a what-if copy of a cluster. It never modifies the snapshot, and is deterministic.
// It reads the snapshot as it needs it, so the snapshot must hold still while the model is in use.
// It is not safe for concurrent use, even by callers that only ask.
type Model struct {
	snapshot *cluster.Snapshot
	nodes    *nodeTable
	taints   *taintTable
	rules    *ruleTable

	// The rest describes pods, and is filled in by load.
	residents [][]*resident
	// moved has the pods that Remove or Bind has touched. The others are where the snapshot has them.
	moved    map[*cluster.Pod]*resident
	room     *room
	ports    portTable
	company  *company
	storage  *storage
	tiers    *tiers
	nextNode int
}

// resident is a pod that is, or once was, on a node of the model.
type resident struct {
	pod     *cluster.Pod
	node    int
	demands []demand
	// indexed says that the podIndex lists it.
	indexed bool
}

// nowhere stands for no node.
const nowhere = -1

// New starts from the nodes and the bound, unfinished pods of the snapshot.
// It looks at no pod until a question needs them.
func New(s *cluster.Snapshot) *Model {
	nodes := newNodeTable(s.Nodes())
	return &Model{snapshot: s, nodes: nodes, taints: newTaintTable(nodes), rules: newRuleTable(nodes)}
}

func (m *Model) load() {
	if m.residents != nil {
		return
	}
	m.residents = make([][]*resident, len(m.nodes.list))
	m.moved = map[*cluster.Pod]*resident{}
	m.room = newRoom(m.nodes)
	m.ports = portTable{nodes: m.nodes, taken: map[port]map[string]*multiset{}}
	m.company = newCompany(m.snapshot, m.nodes, m.everyone)
	m.storage = newStorage(m.snapshot, m.nodes, m.rules, m.everyone)
	m.tiers = newTiers(len(m.nodes.list))
	for i, node := range m.nodes.list {
		pods := m.snapshot.PodsOn(node.Name)
		block := make([]resident, len(pods))
		m.residents[i] = make([]*resident, 0, len(pods))
		for j, pod := range pods {
			if !pod.Finished() {
				block[j] = resident{pod: pod, node: nowhere, demands: m.room.demands(pod.Spec)}
				m.move(&block[j], i)
			}
		}
	}
}

// everyone yields the pods that are on a node.
func (m *Model) everyone(yield func(*resident) bool) {
	for _, residents := range m.residents {
		for _, r := range residents {
			if !yield(r) {
				return
			}
		}
	}
}

// Node returns the node as the model has it now, or nil.
func (m *Model) Node(name string) *corev1.Node {
	if i, ok := m.nodes.byName[name]; ok {
		return m.nodes.list[i]
	}
	return nil
}

// SetNode replaces the taints, cordon and labels of the node with that name. Its pods stay.
func (m *Model) SetNode(node *corev1.Node) {
	i, ok := m.nodes.byName[node.Name]
	if !ok {
		return
	}
	next := *m.nodes.list[i]
	next.Labels = maps.Clone(node.Labels)
	next.Spec.Taints = slices.Clone(node.Spec.Taints)
	next.Spec.Unschedulable = node.Spec.Unschedulable

	m.taints.forget(i)
	relabelled := m.nodes.replace(i, &next)
	m.taints.note(i)
	m.rules.rejudge(i, relabelled)
}

// Remove takes a pod, by pointer, off whichever node the model has it on.
func (m *Model) Remove(pod *cluster.Pod) {
	if r := m.find(pod); r != nil {
		m.moved[pod] = r
		m.move(r, nowhere)
	}
}

// Bind puts a pod on a node without asking whether it fits. A pod that the model already has, by pointer, moves.
func (m *Model) Bind(pod *cluster.Pod, node string) {
	i, ok := m.nodes.byName[node]
	if !ok {
		m.Remove(pod)
		return
	}
	r := m.find(pod)
	if r == nil {
		r = &resident{pod: pod, node: nowhere, demands: m.room.demands(pod.Spec)}
	}
	m.moved[pod] = r
	m.move(r, i)
}

// PodsOn lists the pods that the model has on the node, by namespace and name.
func (m *Model) PodsOn(node string) []*cluster.Pod {
	i, ok := m.nodes.byName[node]
	if !ok {
		return nil
	}
	m.load()
	pods := make([]*cluster.Pod, len(m.residents[i]))
	for j, r := range m.residents[i] {
		pods[j] = r.pod
	}
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

func (m *Model) find(pod *cluster.Pod) *resident {
	m.load()
	if r, ok := m.moved[pod]; ok {
		return r
	}
	if i, ok := m.nodes.byName[pod.Node]; ok {
		for _, r := range m.residents[i] {
			if r.pod == pod {
				return r
			}
		}
	}
	return nil
}

// move is the one place where a pod changes node.
func (m *Model) move(r *resident, to int) {
	if from := r.node; from != nowhere {
		m.count(r, -1)
		m.residents[from] = slices.DeleteFunc(m.residents[from], func(other *resident) bool { return other == r })
	}
	r.node = to
	if to != nowhere {
		m.residents[to] = append(m.residents[to], r)
		m.count(r, +1)
	}
}

func (m *Model) count(r *resident, delta int) {
	m.room.count(r, delta)
	m.ports.count(r, delta)
	m.company.count(r, delta)
	m.storage.count(r, delta)
	m.tiers.count(r, delta)
}

// lift takes a pod off its node until the returned function is called, so that it is not in its own way.
func (m *Model) lift(pod *cluster.Pod) (putBack func()) {
	r := m.find(pod)
	if r == nil || r.node == nowhere {
		return func() {}
	}
	node := r.node
	m.move(r, nowhere)
	return func() { m.move(r, node) }
}

// admitted tells a pod that the API server has stored from one that a template describes.
func admitted(s *cluster.Snapshot, pod *cluster.Pod) bool {
	return s.Pod(pod.Namespace, pod.Name) == pod
}

// Revive treats a node as if its kubelet were up again. Its taints are SetNode's to change.
func (m *Model) Revive(name string) {
	i, ok := m.nodes.byName[name]
	if !ok {
		return
	}
	revived := *m.nodes.list[i]
	revived.Status.Conditions = nil

	m.taints.forget(i)
	m.nodes.replace(i, &revived)
	m.taints.note(i)
	m.rules.rejudge(i, nil)
}
