package state

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/plan"
)

// Hook is one run step on one node.
type Hook struct {
	Step  int    `json:"step"`
	Inner int    `json:"inner"`
	Node  string `json:"node"`
	// BootID is the node's before the command.
	BootID string `json:"bootID,omitempty"`
	// Exited says that the command exited 0, and Succeeded that the node is Ready again too.
	Exited    bool `json:"exited,omitempty"`
	Succeeded bool `json:"succeeded,omitempty"`
}

// NoteExit notes that the command exited 0.
func (h *Hook) NoteExit() { h.Exited = true }

// Succeed notes that the node is back.
func (h *Hook) Succeed() { h.Succeeded = true }

// Fail takes back the hook's progress, so that it runs again only when the operator asks.
func (h *Hook) Fail() { h.Exited, h.Succeeded = false, false }

// StartHooks notes the start of the wave's hook on each node, and returns those that have yet to succeed.
// One whose command has exited 0 is kept as it is. If no command is started after all, the caller must call cancel.
func (r *Record) StartHooks(w plan.Wave, nodes []*corev1.Node) (open []*Hook, cancel func()) {
	before := r.Hooks
	r.Hooks = slices.Clone(before)
	for _, node := range nodes {
		same := func(h *Hook) bool { return h.Step == w.Step && h.Inner == w.Inner && h.Node == node.Name }
		if i := slices.IndexFunc(r.Hooks, same); i < 0 || !r.Hooks[i].Exited {
			h := &Hook{Step: w.Step, Inner: w.Inner, Node: node.Name, BootID: node.Status.NodeInfo.BootID}
			r.Hooks, open = append(slices.DeleteFunc(r.Hooks, same), h), append(open, h)
		} else if !r.Hooks[i].Succeeded {
			open = append(open, r.Hooks[i])
		}
	}
	if len(open) > 0 {
		r.NoteChange()
	}
	return open, func() { r.Hooks = before }
}

// UnfinishedHooks lists the nodes whose hook began and has no recorded success.
func (r *Record) UnfinishedHooks() []string {
	return r.hookNodes(func(h *Hook) bool { return !h.Succeeded })
}

// HookedNodes lists the nodes whose hook began.
func (r *Record) HookedNodes() []string { return r.hookNodes(func(*Hook) bool { return true }) }

// HooksToRetry lists the nodes whose command did not exit 0, and so runs again only when asked.
func (r *Record) HooksToRetry() []string { return r.hookNodes(func(h *Hook) bool { return !h.Exited }) }

func (r *Record) hookNodes(match func(*Hook) bool) []string {
	var nodes []string
	for _, h := range r.Hooks {
		if match(h) {
			nodes = append(nodes, h.Node)
		}
	}
	return names.Without(nodes, r.Gone)
}
