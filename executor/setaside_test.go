package executor

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/drain"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/state"
)

func skips(nodes ...string) []checks.Skip {
	var all []checks.Skip
	for _, node := range nodes {
		all = append(all, checks.Skip{Node: node})
	}
	return all
}

func TestWhichNodesOfAFailedDrainAreSetAside(t *testing.T) {
	const skipsOne, skipsTwo = "limits: {maxSkipped: 1}\nsteps: [drain: {batch: all}]", "limits: {maxSkipped: 2}\nsteps: [drain: {batch: all}]"
	stuck := func(nodes ...string) error { return &drain.StuckError{Nodes: skips(nodes...)} }
	blocked := func(code checks.Code, nodes ...string) error { return failure.BlockedBy(code, nodes, "no", "none") }
	for name, c := range map[string]struct {
		plan    string
		err     error
		skipped []checks.Skip
		hooks   []*state.Hook
		want    string
	}{
		"one whose pod did not leave":       {plan: skipsOne, err: stuck("n1"), want: "[n1]"},
		"one whose pod raises a blocker":    {plan: skipsOne, err: blocked(checks.LocalData, "n2"), want: "[n2]"},
		"as many as the limit allows":       {plan: skipsTwo, err: stuck("n1", "n2"), want: "[n1 n2]"},
		"and none if there are more":        {plan: skipsOne, err: stuck("n1", "n2"), want: "[]"},
		"those set aside before count":      {plan: skipsOne, err: stuck("n2"), skipped: skips("n1"), want: "[]"},
		"none without a limit":              {plan: "steps: [drain]", err: stuck("n1"), want: "[]"},
		"none that has had a hook":          {plan: skipsOne, err: stuck("n1"), hooks: []*state.Hook{{Node: "n1"}}, want: "[]"},
		"none that may be out of service":   {plan: "limits: {maxSkipped: 1}\nsteps: [drain: {outOfService: true}]", err: stuck("n1"), want: "[]"},
		"none for a blocker of the plan":    {plan: skipsOne, err: blocked(checks.TaintConflict, "n1"), want: "[]"},
		"none for a blocker on other nodes": {plan: skipsOne, err: blocked(checks.LocalData, "n9"), want: "[]"},
		"none for a failed request":         {plan: skipsOne, err: io.EOF, want: "[]"},
	} {
		s := newScene(t, c.plan, nil)
		s.record.LeftOut.Skipped, s.record.Hooks = c.skipped, c.hooks

		var aside state.LeftOut
		if skip, ok := errors.AsType[*skipError](asStuck(s.plan, s.record, s.wave(0), c.err)); ok {
			aside.Skipped = skip.nodes
		}

		if got := fmt.Sprint(aside.SkippedNodes()); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhichNodesAreTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		leftOut state.LeftOut
		gone    []string
		// stuck and blocked are what the check says now.
		stuck   []checks.Skip
		blocked bool
		// want has the nodes to try again, and those that stay skipped.
		want string
	}{
		"none was set aside":            {want: "[] []"},
		"those that are free by now":    {leftOut: state.LeftOut{Skipped: skips("n1", "n2")}, stuck: skips("n2"), want: "[n1] [n2]"},
		"none that is still stuck":      {leftOut: state.LeftOut{Skipped: skips("n1")}, stuck: skips("n1"), want: "[] [n1]"},
		"none if something else blocks": {leftOut: state.LeftOut{Skipped: skips("n1")}, blocked: true, want: "[] [n1]"},
		"none that has been deleted":    {leftOut: state.LeftOut{Skipped: skips("n1")}, gone: []string{"n1"}, want: "[] []"},
		"and only once":                 {leftOut: state.LeftOut{Skipped: skips("n1"), Retried: []string{"n1"}}, want: "[] [n1]"},
	} {
		s := newScene(t, maintenance, nil)
		s.record.LeftOut, s.record.Gone = c.leftOut, c.gone
		s.record.EndWaves(s.plan)

		again := nodesToRetry(s.plan, s.record, func(*state.Record) ([]checks.Skip, bool) { return c.stuck, c.blocked })

		if got := fmt.Sprint(again, s.record.LeftOut.SkippedNodes()); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if atStart := s.record.Wave == 0; atStart != (len(again) > 0) {
			t.Errorf("%s: with %v to try again, the run is at wave %d", name, again, s.record.Wave)
		}
	}
}
