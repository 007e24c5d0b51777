// Package cluster is the model of a cluster: a Snapshot of its objects, trimmed and indexed. The packages live and manifest fill one.
package cluster

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Snapshot is what taintctl knows of a cluster. What its methods return is
// never modified, by the caller or by a watch: an update replaces the object.
// Lookups return nil for what does not exist. Lists come sorted by namespace and name.
// Reads may run concurrently, but a write must run alone.
type Snapshot struct {
	shared *interner
	gaps   map[Resource]Gap
	// absent has the resources that a file lacked, whether or not that matters yet.
	absent    []Resource
	unapplied []string

	pods        table[Pod]
	nodes       table[corev1.Node]
	controllers map[string]*table[controller]
	budgets     table[budget]
	namespaces  table[namespace]
	claims      table[corev1.PersistentVolumeClaim]
	volumes     table[corev1.PersistentVolume]
	classes     table[storagev1.StorageClass]
	csiNodes    table[storagev1.CSINode]
	attachments table[attachment]
	events      table[event]

	podsByNode  podIndex[string]
	podsByOwner podIndex[Ref]
	// children has the controllers under each owner, and namesakes the
	// ReplicaSets that pods name, under the Deployment that their names imply.
	children, namesakes index[Ref, Ref]
	budgetsByLabel      index[label, *budget]
	attachedTo          index[string, *attachment]
	eventsAbout         index[Ref, *event]

	// What follows is worked out by readers on first use, and dropped by the writes that outdate it.
	sortedNodes atomic.Pointer[[]*corev1.Node]
	workloadsMu sync.Mutex
	workloads   map[Ref]*Workload
}

// New returns an empty snapshot with no gaps.
func New() *Snapshot {
	s := &Snapshot{
		shared:         newInterner(),
		gaps:           map[Resource]Gap{},
		controllers:    map[string]*table[controller]{},
		podsByNode:     podIndex[string]{},
		podsByOwner:    podIndex[Ref]{},
		children:       index[Ref, Ref]{},
		namesakes:      index[Ref, Ref]{},
		budgetsByLabel: index[label, *budget]{},
		attachedTo:     index[string, *attachment]{},
		eventsAbout:    index[Ref, *event]{},
		workloads:      map[Ref]*Workload{},
	}
	for name := range controllerResources() {
		s.controllers[name] = &table[controller]{reindex: s.reindexController}
	}
	s.pods.reindex = s.reindexPod
	s.nodes.reindex = func(_, _ *corev1.Node) { s.sortedNodes.Store(nil) }
	s.claims.reindex = s.reindexClaim
	s.budgets.reindex = s.reindexBudget
	s.attachments.reindex = s.reindexAttachment
	s.events.reindex = s.reindexEvent
	return s
}

// FromObjects builds a snapshot from typed API objects, which need neither
// defaults nor UIDs. It has no gaps, and ignores objects of other kinds.
func FromObjects(objects ...runtime.Object) *Snapshot {
	s, all := New(), Kinds()
	for _, o := range objects {
		k, ok := kindOf(all, o)
		if !ok {
			continue
		}
		if k.Resource != Pods { // a trimmed pod keeps nothing that its source could change
			o = o.DeepCopyObject()
		}
		s.Put(k, o.(Object))
	}
	return s
}

// Put trims and stores an object, and reports whether the snapshot changed. It may keep parts of the object.
func (s *Snapshot) Put(k Kind, o Object) bool { return k.put(s, o) }

// Delete removes an object, and reports whether the snapshot had it.
func (s *Snapshot) Delete(k Kind, key Key) bool { return k.store(s).remove(key) }

// Keys yields the keys of the objects of one kind, in no order.
func (s *Snapshot) Keys(k Kind) iter.Seq[Key] { return k.store(s).keys() }

// Gap is a resource that the snapshot lacks.
type Gap struct {
	Resource Resource
	// Forbidden is true when RBAC refused it, and false when a file did not hold it.
	Forbidden bool
}

// Gaps lists the resources that could not be read.
func (s *Snapshot) Gaps() []Gap {
	var gaps []Gap
	for _, resource := range slices.Sorted(maps.Keys(s.gaps)) {
		gaps = append(gaps, s.gaps[resource])
	}
	return gaps
}

// Lacks reports whether the resource could not be read.
func (s *Snapshot) Lacks(resource Resource) bool {
	_, gap := s.gaps[resource]
	return gap
}

// SetGap records that a resource could not be read.
func (s *Snapshot) SetGap(gap Gap) {
	s.gaps[gap.Resource] = gap
	clear(s.workloads) // an owner that cannot be read is not thereby deleted
}

// Pods yields every pod, in no order.
func (s *Snapshot) Pods() iter.Seq[*Pod] { return maps.Values(s.pods.items) }

// PodCount is how many pods there are.
func (s *Snapshot) PodCount() int { return len(s.pods.items) }

// Pod looks up a pod.
func (s *Snapshot) Pod(namespace, name string) *Pod { return s.pods.items[Key{namespace, name}] }

// PodsOn lists the pods that are bound to the node.
func (s *Snapshot) PodsOn(node string) []*Pod {
	if node == "" {
		return nil
	}
	return s.podsByNode.list(node)
}

// Unscheduled lists the pods that have no node, but for those that are Declared.
func (s *Snapshot) Unscheduled() []*Pod {
	return slices.DeleteFunc(s.podsByNode.list(""), func(p *Pod) bool { return p.Declared })
}

func (s *Snapshot) reindexPod(before, after *Pod) {
	if before != nil {
		owner := before.ownerOrSelf()
		s.podsByNode.drop(before.Node, before)
		s.podsByOwner.drop(owner, before)
		if s.podsByOwner[owner] == nil {
			s.namesakes.drop(namesake(owner), owner)
			delete(s.workloads, owner)
		}
	}
	if after != nil {
		owner := after.ownerOrSelf()
		if s.podsByOwner[owner] == nil && owner.Kind == KindReplicaSet {
			s.namesakes.add(namesake(owner), owner)
		}
		s.podsByNode.add(after.Node, after)
		s.podsByOwner.add(owner, after)
	}
}
