package executor

import (
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// written is what this process knows of its own node writes, ahead of the watch.
type written struct {
	mu     sync.Mutex
	latest map[string]*corev1.Node
	held   map[string]gates.Held
	// unsure has the nodes that were sent a patch whose fate is unknown.
	unsure map[string]bool
}

// node returns the newest known version of a node, or nil if it is gone. It must not be called inside a View.
func (s *session) node(name string) (node *corev1.Node) {
	s.live.View(func(snapshot *cluster.Snapshot) { node = snapshot.Node(name) })
	if ours := s.written.last(name); ours != nil && node != nil {
		if order, err := resourceversion.CompareResourceVersion(ours.ResourceVersion, node.ResourceVersion); err == nil && order > 0 {
			return ours
		}
	}
	return node
}

// remember notes a version of a node, and what the run holds on it.
func (s *session) remember(node *corev1.Node, run string) {
	held := gates.Held{UID: node.UID, ResourceVersion: node.ResourceVersion}
	for _, c := range standing(node, s.name, run) {
		held.Cordon = held.Cordon || c.Field == mark.Cordon
		if c.Field == mark.Taint && c.After != nil {
			held.Taints = append(held.Taints, corev1.Taint{Key: c.Key, Value: *c.After, Effect: c.Effect})
		}
	}
	w := &s.written
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest == nil {
		w.latest, w.held = map[string]*corev1.Node{}, map[string]gates.Held{}
	}
	w.latest[node.Name], w.held[node.Name] = node, held
	if len(held.Taints) == 0 && !held.Cordon {
		delete(w.held, node.Name)
	}
}

func (w *written) last(name string) *corev1.Node {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest[name]
}

func (w *written) holdings() map[string]gates.Held {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.held)
}

func (w *written) setUnsure(name string, unsure bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsure == nil {
		w.unsure = map[string]bool{}
	}
	w.unsure[name] = unsure
}

func (w *written) isUnsure(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.unsure[name]
}

func (s *session) targetNodes() []*corev1.Node {
	var nodes []*corev1.Node
	for _, name := range s.record.Targets {
		if node := s.node(name); node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
