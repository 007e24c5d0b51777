package executor

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/executor/internal/state"
)

func TestWhichNodesStayClosed(t *testing.T) {
	proved, unproved := &state.Hook{Node: "n1", Exited: true, Succeeded: true}, &state.Hook{Node: "n1", Exited: true, Succeeded: true, Unproved: true}
	const down = closedByRun + " broken"
	for name, c := range map[string]struct {
		n1, n2, agents string
		web            string
		wave           int
		hooks          []*state.Hook
		// why is part of the reason for n1, or empty if it may be opened.
		why string
	}{
		"drained and well":                              {n1: closedByRun, agents: "n1 n2", wave: 1},
		"well after its hook":                           {n1: closedByRun, agents: "n1 n2", wave: 2, hooks: []*state.Hook{proved}},
		"its hook left it unproved":                     {n1: closedByRun, agents: "n1 n2", wave: 2, hooks: []*state.Hook{unproved}, why: "not proved well"},
		"a later hook proved it":                        {n1: closedByRun, agents: "n1 n2", wave: 2, hooks: []*state.Hook{unproved, proved}},
		"an agent has failed since its hook":            {n1: closedByRun, agents: "n1? n2", wave: 2, hooks: []*state.Hook{proved}, why: "DaemonSet shop/agent to be Ready on n1"},
		"an agent is missing since its hook":            {n1: closedByRun, agents: "n2", wave: 2, hooks: []*state.Hook{proved}, why: "DaemonSet shop/agent to be Ready on n1"},
		"an agent has failed, and it had no hook":       {n1: closedByRun, agents: "n1? n2", wave: 1},
		"it was given back before its agent failed":     {agents: "n1? n2", wave: 3, hooks: []*state.Hook{proved}},
		"emptied, and not Ready":                        {n1: down, agents: "n1 n2", wave: 1, why: "it was emptied"},
		"emptied by the drain in hand, and not Ready":   {n1: down, agents: "n1 n2", why: "it was emptied"},
		"not Ready, with a pod that was yet to leave":   {n1: down, agents: "n1 n2", web: "n1"},
		"not Ready, and the run has not closed it":      {n1: " broken", agents: "n1 n2", wave: 1},
		"another node is not Ready ahead of its batch":  {n1: closedByRun, n2: down, agents: "n1 n2", wave: 1},
		"its failed hook is for the rollback to act on": {n1: closedByRun, agents: "n1? n2", wave: 1, hooks: []*state.Hook{{Node: "n1"}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, maintenance, []string{"n1" + c.n1, "n2" + c.n2}, agent(c.agents), app{On: c.web})
			s.record.Wave, s.record.Hooks = c.wave, c.hooks

			got := stayClosed(s.plan, s.record, s.snapshot, s.existing(s.record.Targets))

			if why, closed := got["n1"]; closed != (c.why != "") || !strings.Contains(why, c.why) || got["n2"] != "" {
				t.Errorf("got %q, want n1 alone, if any, for %q", got, c.why)
			}
		})
	}
}
