package state

import (
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// Follows reports whether the run has yet to see how the hook pod of that name ends.
func (r *Record) Follows(pod string) bool {
	return len(r.hookNodes(func(h *Hook) bool { return h.Pod == pod })) > 0
}

// FollowsAny reports whether there is such a pod.
func (r *Record) FollowsAny() bool {
	return len(r.hookNodes(func(h *Hook) bool { return h.Pod != "" })) > 0
}

// GiveUpHookPods has the run follow none of them any more.
func (r *Record) GiveUpHookPods() {
	for _, h := range r.Hooks {
		h.Pod = ""
	}
}

// NoteMissingHookPods gives up those that are not in the namespace. Nothing shows how far a command got,
// but a plain reboot has happened if the boot ID is new, and has yet to begin if not.
func (r *Record) NoteMissingHookPods(p *plan.Plan, snapshot *cluster.Snapshot, namespace string) {
	var unbegun []*Hook
	for _, h := range r.Hooks {
		if h.Pod == "" || snapshot.Pod(namespace, h.Pod) != nil {
			continue
		}
		h.Pod = ""
		if !onlyReboots(p, h) {
			continue
		}
		if node := snapshot.Node(h.Node); node != nil && node.Status.NodeInfo.BootID == h.BootID {
			unbegun = append(unbegun, h)
		} else {
			h.NoteExit()
		}
	}
	r.Hooks = slices.DeleteFunc(r.Hooks, func(h *Hook) bool { return slices.Contains(unbegun, h) })
}

func onlyReboots(p *plan.Plan, h *Hook) bool {
	for place, step := range p.Steps {
		for inner, action := range step.Steps {
			if place == h.Step && inner == h.Inner {
				return action.OnlyReboots()
			}
		}
		if place == h.Step {
			return step.OnlyReboots()
		}
	}
	return false
}
