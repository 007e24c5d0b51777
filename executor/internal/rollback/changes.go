package rollback

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/mark"
)

// Changes finds what one run of a plan has in place. It only reads.
type Changes struct {
	Plan, Run string
	Record    *state.Record
	Cluster   *live.Watcher
	Nodes     *nodes.Cache
}

// markOf returns the plan's mark on the node. For a node that has none that can
// be read, it is the one that the run swept off it, or that this process last wrote there.
func (c Changes) markOf(node *corev1.Node) *mark.Mark {
	if m, _ := mark.Read(node, c.Plan); m != nil {
		return m
	}
	if swept, ok := c.Record.Swept[node.Name]; ok {
		return &swept
	}
	// An untaint whose reply was lost has dropped the mark on purpose, and then none of its changes stand.
	if ours := c.Nodes.LastWritten(node.Name); ours != nil && ours.UID == node.UID {
		if m, _ := mark.Read(ours, c.Plan); len(m.Run(c.Run).Standing(node)) > 0 {
			return m
		}
	}
	return nil
}

// revertOf is the edit that undoes all of the run on the node, which may be nil.
func (c Changes) revertOf(node *corev1.Node) *Revert {
	if node == nil {
		return &Revert{}
	}
	if m := c.markOf(node); m.Run(c.Run) != nil {
		return &Revert{recalled: m}
	}
	return &Revert{}
}

func (c Changes) on(node *corev1.Node) []mark.Change { return c.markOf(node).Run(c.Run).Standing(node) }

// byWave groups the nodes that the run may have changed by the wave that last did, latest first.
func (c Changes) byWave() (waves [][]string) {
	var all []*corev1.Node
	c.Cluster.View(func(snapshot *cluster.Snapshot) { all = snapshot.Nodes() })
	groups := map[int][]string{}
	for _, listed := range all {
		node := cmp.Or(c.Nodes.Get(listed.Name), listed)
		_, unreadable := mark.Read(node, c.Plan)
		if run := c.markOf(node).Run(c.Run); run != nil {
			groups[-run.Wave] = append(groups[-run.Wave], node.Name)
		} else if unreadable != nil || c.Nodes.Unsure(node.Name) {
			groups[math.MinInt] = append(groups[math.MinInt], node.Name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		waves = append(waves, groups[key])
	}
	return waves
}

func (c Changes) nodes() []*corev1.Node { return c.Nodes.List(slices.Concat(c.byWave()...)) }

// List gives what a rollback would undo.
func (c Changes) List() []event.NodeChanges {
	all := []event.NodeChanges{}
	for _, node := range c.nodes() {
		all = append(all, event.NodeChanges{Node: node.Name, Changes: mark.Phrases(c.on(node))})
	}
	return all
}

// RemovedNoExecute reports whether the run removed a NoExecute taint, which no rollback writes back.
func (c Changes) RemovedNoExecute() bool {
	return slices.ContainsFunc(c.Nodes.List(c.Record.Targets), func(node *corev1.Node) bool {
		return slices.ContainsFunc(c.on(node), func(c mark.Change) bool { return c.Effect == corev1.TaintEffectNoExecute && c.Before != nil })
	})
}
