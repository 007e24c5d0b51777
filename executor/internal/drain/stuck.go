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
func stuckOn(e *eviction, err error) error {
	headline, _, _ := strings.Cut(err.Error(), "\n")
	return &StuckError{err, []checks.Skip{{Node: e.pod.Node, Cause: headline}}}
}

// stuckAtTimeout blames it on the pods that have yet to leave, the first of each node.
func stuckAtTimeout(p *Pods, snapshot *cluster.Snapshot, err error) error {
	stuck := &StuckError{err: err}
	for _, e := range p.present {
		if slices.ContainsFunc(stuck.Nodes, func(s checks.Skip) bool { return s.Node == e.pod.Node }) {
			continue
		}
		cause := fmt.Sprintf("pod %s did not leave within %s", e.pod.ID(), words.Duration(p.wave.Action.Timeout))
		switch budgets := snapshot.BudgetsOf(e.pod); {
		case e.pod.Terminating:
			cause += ": it is still terminating"
		case e.err != nil:
			cause += ": " + words.OneLine(e.err.Error())
		case len(budgets) > 0 && budgets[0].Allowed <= 0:
			cause += ": " + budgets[0].Ref().String() + " allows no disruption"
		}
		stuck.Nodes = append(stuck.Nodes, checks.Skip{Node: e.pod.Node, Cause: cause})
	}
	return stuck
}
