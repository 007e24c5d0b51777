// Package nodes reads and writes the targets. Every change to a node goes through its Patcher.
package nodes

import (
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/mark"
)

// Cache is the nodes as the watch shows them, with this process's own writes that it does not show yet.
type Cache struct {
	cluster *live.Watcher
	plan    string

	mu      sync.Mutex
	written map[string]*corev1.Node
	held    map[string]gates.Held
	unsure  map[string]bool
	// uids has the identity of each target, once the run has begun.
	uids map[string]types.UID
}

// NewCache returns the Cache of the named plan.
func NewCache(watcher *live.Watcher, plan string) *Cache {
	return &Cache{cluster: watcher, plan: plan, written: map[string]*corev1.Node{}, held: map[string]gates.Held{}, unsure: map[string]bool{}}
}

// Identify says which Node each name stands for. Any other of that name counts as gone.
func (c *Cache) Identify(uids map[string]types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.uids = maps.Clone(uids)
}

func (c *Cache) replaced(node *corev1.Node) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	uid, known := c.uids[node.Name]
	return known && uid != node.UID
}

// Get returns the newest known version of a node, or nil if it is gone. It must not be called inside a View.
func (c *Cache) Get(name string) (node *corev1.Node) {
	c.cluster.View(func(snapshot *cluster.Snapshot) { node = snapshot.Node(name) })
	if node == nil || c.replaced(node) {
		return nil
	}
	if ours := c.LastWritten(name); ours != nil {
		if order, err := resourceversion.CompareResourceVersion(ours.ResourceVersion, node.ResourceVersion); err == nil && order > 0 {
			return ours
		}
	}
	return node
}

// List returns those of the named nodes that exist, in order.
func (c *Cache) List(names []string) []*corev1.Node { return Existing(names, c.Get) }

// Existing looks the names up, and leaves out those for which get returns nil.
func Existing(names []string, get func(string) *corev1.Node) []*corev1.Node {
	var nodes []*corev1.Node
	for _, name := range names {
		if node := get(name); node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Remember notes a version of each node, and what the run holds on it.
func (c *Cache) Remember(run string, nodes ...*corev1.Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, node := range nodes {
		// A mark that cannot be read is reported by whatever would edit it.
		m, _ := mark.Read(node, c.plan)
		held := gates.Held{UID: node.UID, ResourceVersion: node.ResourceVersion}
		held.Taints, held.Cordon = c.keepPodsOff(node, m.Run(run).Standing(node))
		held.FoundTaints, held.FoundCordon = c.keepPodsOff(node, m.Found())
		c.written[node.Name], c.held[node.Name] = node, held
		if len(held.Taints)+len(held.FoundTaints) == 0 && !held.Cordon && !held.FoundCordon {
			delete(c.held, node.Name)
		}
	}
}

// keepPodsOff picks the taints and the cordon that the changes add, and that the node shows.
func (c *Cache) keepPodsOff(node *corev1.Node, changes []mark.Change) (taints []corev1.Taint, cordon bool) {
	for _, change := range changes {
		switch {
		case change.After == nil || !change.Stands(node):
		case change.Field == mark.Cordon:
			cordon = true
		case change.Field == mark.Taint && change.Slot != mark.TaintSlot(mark.SteeringTaint(c.plan)):
			taints = append(taints, corev1.Taint{Key: change.Key, Value: *change.After, Effect: change.Effect})
		}
	}
	return taints, cordon
}

// LastWritten returns the version of the node that was last remembered, or nil.
func (c *Cache) LastWritten(name string) *corev1.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.written[name]
}

// Held returns the taints and cordons that the run has put on each node.
func (c *Cache) Held() map[string]gates.Held {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.held)
}

// Unsure reports whether the node was sent a patch that may or may not have taken effect.
func (c *Cache) Unsure(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unsure[name]
}

func (c *Cache) setUnsure(name string, unsure bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsure[name] = unsure
}
