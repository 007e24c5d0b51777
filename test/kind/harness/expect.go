package harness

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Equal fails the test, with a diff, unless got is want. Nil and empty are the same.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// ExpectTaints fails the test unless the node has exactly these taints, given in sorted order.
func (c *Cluster) ExpectTaints(node string, taints ...string) {
	c.t.Helper()
	Equal(c.t, "taints of "+node, c.Taints(node), taints)
}

// ExpectNodeStates fails the test unless the nodes are as [Cluster.NodeStates] found them.
func (c *Cluster) ExpectNodeStates(want map[string]NodeState) {
	c.t.Helper()
	Equal(c.t, "state of the nodes", c.NodeStates(), want)
}

// ExpectNoWrites fails the test if taintctl has tried to change anything.
func (c *Cluster) ExpectNoWrites() {
	c.t.Helper()
	if writes := c.Requests().Writes(); len(writes) > 0 {
		c.t.Errorf("taintctl should have written nothing, but sent %v", writes)
	}
}

// ExpectNoPodDeletes fails the test if taintctl, or a controller such as the one
// that enforces NoExecute, has deleted a pod outright. A ReplicaSet that is given a pod back deletes the replacement, and that counts too.
func (c *Cluster) ExpectNoPodDeletes() {
	c.t.Helper()
	if deletes := c.podDeletes(); len(deletes) > 0 {
		c.t.Errorf("pods were deleted, not evicted: %v", deletes)
	}
}
