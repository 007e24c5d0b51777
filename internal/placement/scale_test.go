package placement

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

// drainedNode is one target node with its pods and their replacements.
type drainedNode struct {
	node          *corev1.Node
	leave, arrive []*cluster.Pod
}

func drainedNodes(s *cluster.Snapshot) []drainedNode {
	taint := corev1.Taint{Key: "dedicated", Value: "batch", Effect: hard}
	var all []drainedNode
	for _, n := range s.Nodes() {
		if n.Labels["pool"] != "batch" {
			continue
		}
		e := drainedNode{node: n.DeepCopy()}
		e.node.Spec.Taints, e.node.Labels["dedicated"] = []corev1.Taint{taint}, "batch"
		for _, p := range s.PodsOn(n.Name) {
			if p.Spec.Toleration(taint) == nil {
				e.leave, e.arrive = append(e.leave, p), append(e.arrive, s.Replacement(p))
			}
		}
		all = append(all, e)
	}
	return all
}

// drain empties the nodes in one wave, and returns how many pods were left with no node.
func drain(m *Model, wave ...drainedNode) (refused int) {
	var arrive []*cluster.Pod
	for _, e := range wave {
		m.SetNode(e.node)
		for _, p := range e.leave {
			m.Remove(p)
		}
		arrive = append(arrive, e.arrive...)
	}
	for _, v := range m.PlaceAll(arrive) {
		if v.Node == "" {
			refused++
		}
	}
	return refused
}

func TestGeneratedClusterIsSound(t *testing.T) {
	const nodes = 100
	s := clustertest.Snapshot(clustertest.Options{Nodes: nodes, Seed: 1})
	m, pods := New(s), 0
	for p := range s.Pods() {
		pods++
		if refusals := m.Refusals(p, p.Node); len(refusals) > 0 {
			t.Fatalf("%s could not be on %s: %v", p.ID(), p.Node, refusals)
		}
	}
	targets := drainedNodes(s)
	if pods != nodes*clustertest.PodsPerNode || len(targets) != nodes/5 {
		t.Errorf("got %d pods and %d targets", pods, len(targets))
	}
	if refused := drain(m, targets...); refused > 0 {
		t.Errorf("%d pods found no node", refused)
	}
	tight := clustertest.Snapshot(clustertest.Options{Nodes: nodes, Seed: 1, Tight: true})
	if drain(New(tight), drainedNodes(tight)...) == 0 {
		t.Error("a tight cluster had room for every pod")
	}
}

// BenchmarkModel runs at 500 and 5,000 nodes, with 30 pods a node and a fifth of the nodes emptied.
func BenchmarkModel(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		for _, tight := range []bool{false, true} {
			b.Run(fmt.Sprintf("nodes=%d/tight=%t", nodes, tight), func(b *testing.B) {
				s := clustertest.Snapshot(clustertest.Options{Nodes: nodes, Seed: 1, Tight: tight})
				targets := drainedNodes(s)
				run := func(name string, work func()) {
					b.Run(name, func(b *testing.B) {
						b.ReportAllocs()
						for b.Loop() {
							work()
						}
					})
				}
				if !tight {
					run("New", func() { New(s) })
					run("FirstFit", func() { New(s).Fit(targets[0].arrive[0]) })
				}
				run("OneWave", func() { drain(New(s), targets...) })
				run("WavePerNode", func() {
					m := New(s)
					for _, e := range targets {
						drain(m, e)
					}
				})
			})
		}
	}
}
