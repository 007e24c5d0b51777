package kind_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const (
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	doNotDisrupt      = "karpenter.sh/do-not-disrupt"
	ofKarpenter       = "karpenter.sh/nodepool=default"
)

func TestDrainsThatOverlapTakeTurnsOverScarceRoom(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	nodes := c.AddNodes(6, h.Capacity("cpu=1"))
	c.AddNodes(1, h.Capacity("cpu=2"))
	for _, node := range nodes {
		c.StatefulSet("db/on-"+node, 1, h.On(node), h.Requests("cpu=1"))
	}
	// Each has seen the room before any has asked for it.
	var drains []*h.Process
	for _, node := range nodes {
		plan := c.Plan(fmt.Sprintf("name: %s\nnodes: {names: [%[1]s]}\nonFailure: halt\ngates: {soak: 0s}\nsteps: [pause, {drain: {evict: all, timeout: 20s}}]", node))
		drains = append(drains, c.Start("rollout", plan, "--yes", "-o", "json"))
	}
	for _, drain := range drains {
		drain.AwaitEvent("pause", "holding")
	}
	var going []*h.Process
	for _, node := range nodes {
		going = append(going, c.Start("continue", node))
	}
	for _, command := range going {
		command.Wait().ExpectExit(0)
	}

	done := 0
	for _, drain := range drains {
		if drain.Wait().Code == 0 {
			done++
		}
	}
	h.Equal(t, "drains that finished", done, 2)
	h.Equal(t, "evictions", len(c.Requests().Evictions().Succeeded()), 2)
	for _, node := range nodes {
		h.Equal(t, "Ready pods of db/on-"+node, len(c.ReadyOn("db/on-"+node)), 1)
	}
}

func TestANodeWithALocalDiskIsKeptFromTheAutoscalerUntilItIsGivenBack(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(4, h.Labelled(ofKarpenter))
	c.StatefulSet("db/pg", 1, h.On("n1"), h.LocalVolumes())
	c.Deployment("shop/pinned", 1, h.NodeSelector(corev1.LabelHostname+"=n2"))
	waive := []string{"--allow=stranded=db/pg", "--allow=stranded=shop/pinned", "--accept-pending", "--yes"}

	drain := c.Run(append([]string{"drain", "n1", "n2", "n3"}, waive...)...).ExpectExit(0)

	for node, want := range map[string]string{"n1": "true", "n2": "true", "n3": ""} {
		h.Equal(t, doNotDisrupt+" on "+node, c.Node(node).Annotations[doNotDisrupt], want)
	}
	h.Equal(t, "warnings about n3, in the preview and the last lines", strings.Count(drain.Stdout, "the autoscaler may delete n3 "), 2)
	c.Run("restore", "n1", "n2", "n3", "--yes").ExpectExit(0)
	h.Equal(t, "left", traces(c), nil)
}

func TestANodeThatALaterBatchNeedsIsKeptFromTheAutoscaler(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3, h.Capacity("cpu=1"), h.Labelled("pool=batch"))
	c.AddNodes(1, h.Capacity("cpu=1"))
	for _, node := range []string{"n1", "n2", "n3"} {
		c.Deployment("shop/on-"+node, 1, h.On(node), h.Requests("cpu=1"))
	}
	newHook(t, c)
	seen := c.Observe()

	c.Run("rollout", c.Plan(`
		name: patch
		taint: maintenance
		nodes: {selector: pool=batch}
		gates: {soak: 1s}
		steps: [each: {steps: [drain: {evict: all}, run: {command: [./hook.sh]}, untaint]}]`), "--yes").ExpectExit(0)

	// An autoscaler could delete a node at any moment at which it is empty and not protected. Only the last may be.
	exposed := sets.New[string]()
	seen.Replay(func(s h.State) {
		occupied := sets.New[string]()
		for _, pod := range s.Pods {
			occupied.Insert(pod.Spec.NodeName)
		}
		for _, name := range []string{"n1", "n2", "n3"} {
			if node := s.Nodes[name]; s.Revision > 0 && !occupied.Has(name) && node.Annotations[scaleDownDisabled] != "true" {
				exposed.Insert(name)
			}
		}
	})
	h.Equal(t, "nodes that could have been deleted", sets.List(exposed), []string{"n3"})
	h.Equal(t, "left", traces(c), nil)
}

func TestAHundredNodesAreRestoredFromFarAway(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(100, h.Labelled("pool=batch"))
	c.AddNodes(1)
	c.Run("drain", "--selector=pool=batch", "--yes").ExpectExit(0)
	far := c.Proxy()
	far.Delay(200 * time.Millisecond)

	far.Run("restore", "--selector=pool=batch", "--timeout=1m", "--yes").ExpectExit(0)

	h.Equal(t, "cordoned", cordoned(c), nil)
}
