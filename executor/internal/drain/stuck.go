package drain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
)

// StuckError is the failure of a drain whose pods would not leave some of its nodes.
type StuckError struct {
	err   error
	Nodes []checks.Skip
}

func (e *StuckError) Error() string { return e.err.Error() }
func (e *StuckError) Unwrap() error { return e.err }

// stuckOn blames the failure on the one pod.
func stuckOn(t *task, err error) error {
	headline, _, _ := strings.Cut(err.Error(), "\n")
	return &StuckError{err, []checks.Skip{{Node: t.pod().Node, Cause: headline}}}
}

// stuckAtTimeout blames it on the pods that have yet to leave, the first of each node.
func stuckAtTimeout(p *Pods, snapshot *cluster.Snapshot, err error) error {
	stuck := &StuckError{err: err}
	for _, t := range p.present {
		if slices.ContainsFunc(stuck.Nodes, func(s checks.Skip) bool { return s.Node == t.pod().Node }) {
			continue
		}
		cause := fmt.Sprintf("pod %s did not leave within %s", t.pod().ID(), words.Duration(p.rules.Wave.Action.Timeout))
		switch budgets := snapshot.BudgetsOf(t.pod()); {
		case t.pod().Terminating:
			cause += ": it is still terminating"
		case t.tries.err != nil:
			cause += ": " + words.OneLine(t.tries.err.Error())
		case len(budgets) > 0 && budgets[0].Allowed <= 0:
			cause += ": " + budgets[0].Ref().String() + " allows no disruption"
		}
		stuck.Nodes = append(stuck.Nodes, checks.Skip{Node: t.pod().Node, Cause: cause})
	}
	return stuck
}
