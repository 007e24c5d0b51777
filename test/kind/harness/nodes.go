package harness

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// NodeOption changes a node. Any func(*corev1.Node) is one.
type NodeOption = func(*corev1.Node)

// Labelled sets labels, each given as "key=value".
func Labelled(labels ...string) NodeOption {
	return func(n *corev1.Node) { n.Labels = withPairs(n.Labels, labels) }
}

// InZone puts the node in a zone.
func InZone(zone string) NodeOption { return Labelled(corev1.LabelTopologyZone + "=" + zone) }

// Capacity sets resources, each given as "cpu=4" or "nvidia.com/gpu=2".
// A node has 16 CPUs, 64Gi and room for 110 pods otherwise.
func Capacity(resources ...string) NodeOption {
	return func(n *corev1.Node) {
		maps.Copy(n.Status.Capacity, quantities(resources))
		maps.Copy(n.Status.Allocatable, quantities(resources))
	}
}

// Tainted adds taints, each given as "key=value:Effect" or "key:Effect".
func Tainted(taints ...string) NodeOption {
	return func(n *corev1.Node) {
		for _, taint := range taints {
			n.Spec.Taints = append(n.Spec.Taints, parseTaint(taint))
		}
	}
}

// Untainted removes taints, given as for [Tainted].
func Untainted(taints ...string) NodeOption {
	return func(n *corev1.Node) {
		n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(taints, t.ToString()) })
	}
}

// Cordoned marks the node unschedulable.
func Cordoned() NodeOption { return func(n *corev1.Node) { n.Spec.Unschedulable = true } }

// NewNode returns a Ready node without creating it, for loading many at once.
// Such a node has no Lease, and its pods do not notice a reboot.
func NewNode(name string, options ...NodeOption) *corev1.Node {
	room := quantities([]string{"cpu=16", "memory=64Gi", "pods=110"})
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Capacity:    room,
			Allocatable: room.DeepCopy(),
			Conditions:  []corev1.NodeCondition{readyCondition(corev1.ConditionTrue, "KubeletReady")},
			NodeInfo:    corev1.NodeSystemInfo{BootID: string(uuid.NewUUID())},
		},
	}
	for _, option := range options {
		option(node)
	}
	return node
}

// AddNodes adds Ready nodes and returns their names: n1, n2 and so on, continuing from the last call.
func (c *Cluster) AddNodes(count int, options ...NodeOption) []string {
	c.t.Helper()
	names := make([]string, count)
	for i := range names {
		c.numbered++
		names[i] = fmt.Sprintf("n%d", c.numbered)
		c.createNode(names[i], options)
	}
	c.awaitNodesReady(names...)
	return names
}

// AddNode adds one Ready node with a name of the test's choosing.
func (c *Cluster) AddNode(name string, options ...NodeOption) {
	c.t.Helper()
	c.needSandbox("naming a node")
	c.createNode(name, options)
	c.awaitNodesReady(name)
}

// DeleteNode removes a node, and its pods as the garbage collector would after a minute.
func (c *Cluster) DeleteNode(name string) {
	c.t.Helper()
	c.needSandbox("deleting a node")
	c.must(c.Client.CoreV1().Nodes().Delete(c.t.Context(), name, metav1.DeleteOptions{}))
	for _, pod := range c.PodsOn(name) {
		c.DeletePod(pod.Namespace + "/" + pod.Name)
	}
}

// Reinstall puts a new Node in the place of one.
func (c *Cluster) Reinstall(name string, options ...NodeOption) {
	c.t.Helper()
	c.DeleteNode(name)
	c.AddNode(name, options...)
}

func (c *Cluster) createNode(name string, options []NodeOption) {
	c.t.Helper()
	if c.cp.attached() {
		c.EditNode(name, options...)
		return
	}
	node, err := c.Client.CoreV1().Nodes().Create(c.t.Context(), NewNode(name, options...), metav1.CreateOptions{})
	c.must(err)
	c.createLease(node)
}

// awaitNodesReady also waits out the not-ready taint that admission gives every new node.
func (c *Cluster) awaitNodesReady(names ...string) {
	c.t.Helper()
	for _, name := range names {
		c.Eventually(name+" to be Ready", func() bool {
			node := c.Node(name)
			return NodeReady(node) && !hasTaintKey(node, corev1.TaintNodeNotReady) && !hasTaintKey(node, corev1.TaintNodeUnreachable) &&
				hasTaintKey(node, corev1.TaintNodeUnschedulable) == node.Spec.Unschedulable
		})
	}
}

// Node returns a node as it is now.
func (c *Cluster) Node(name string) *corev1.Node {
	c.t.Helper()
	node, err := c.Client.CoreV1().Nodes().Get(c.t.Context(), name, metav1.GetOptions{})
	c.must(err)
	return node
}

// Nodes returns every node, by name.
func (c *Cluster) Nodes() []corev1.Node {
	c.t.Helper()
	list, err := c.Client.CoreV1().Nodes().List(c.t.Context(), metav1.ListOptions{})
	c.must(err)
	return list.Items
}

// EditNode changes a node's metadata or spec, without losing another writer's change.
func (c *Cluster) EditNode(name string, options ...NodeOption) {
	c.t.Helper()
	c.must(c.cp.editNode(c.t.Context(), name, func(node *corev1.Node) {
		for _, option := range options {
			option(node)
		}
	}))
}

// Taints returns a node's taints as [TaintsOf] does.
func (c *Cluster) Taints(name string) []string {
	c.t.Helper()
	return TaintsOf(c.Node(name))
}

// TaintsOf returns a node's taints as sorted "key=value:Effect", without those that
// Kubernetes derives from its status or cordon. It is nil if there are none.
func TaintsOf(node *corev1.Node) []string {
	var taints []string
	for _, taint := range node.Spec.Taints {
		if !isConditionTaint(taint) {
			taints = append(taints, taint.ToString())
		}
	}
	slices.Sort(taints)
	return taints
}

// NodeState is all that taintctl may change on a node.
type NodeState struct {
	Taints      []string
	Cordoned    bool
	Labels      map[string]string
	Annotations map[string]string
}

// NodeStates returns the state of every node, to compare with an earlier or later one.
func (c *Cluster) NodeStates() map[string]NodeState {
	c.t.Helper()
	states := map[string]NodeState{}
	for _, node := range c.Nodes() {
		// The controller manager adds this one in its own time.
		delete(node.Annotations, "node.alpha.kubernetes.io/ttl")
		// So too the deprecated twins of the OS and architecture labels.
		maps.DeleteFunc(node.Labels, func(key, _ string) bool { return strings.HasPrefix(key, "beta.kubernetes.io/") })
		if len(node.Annotations) == 0 {
			node.Annotations = nil
		}
		states[node.Name] = NodeState{TaintsOf(&node), node.Spec.Unschedulable, node.Labels, node.Annotations}
	}
	return states
}

// NodeReady reports whether the node's Ready condition is true.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func readyCondition(status corev1.ConditionStatus, reason string) corev1.NodeCondition {
	now := metav1.Now()
	return corev1.NodeCondition{Type: corev1.NodeReady, Status: status, Reason: reason, LastHeartbeatTime: now, LastTransitionTime: now}
}

func parseTaint(text string) corev1.Taint {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
}

func withPairs(into map[string]string, pairs []string) map[string]string {
	if into == nil {
		into = map[string]string{}
	}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		into[key] = value
	}
	return into
}

func quantities(pairs []string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range withPairs(nil, pairs) {
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) }
