package state

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// These limits hold for writing a record as for reading one. docs/recovery.md states them.
const (
	maxUnpacked = 32 << 20
	// maxEntries bounds what the JSON decodes to, which its size does not: three bytes make an empty Hook.
	maxEntries = 1_000_000
	// maxPlanEntries is what the loader lets a plan have.
	maxPlanEntries = 50_000
	maxWaves       = 200_000
)

var errTooLarge = errors.New("the record is too large")

func checkUnpacked(data []byte) error {
	if len(data) > maxUnpacked || bytes.Count(data, []byte(",")) > maxEntries {
		return errTooLarge
	}
	return nil
}

func checkSize(p *plan.Plan, targets []string) error {
	// The waves are only counted, since building them all is what must be avoided.
	waves := 0
	for _, step := range p.Steps {
		batches := len(p.Cut(step, targets))
		if step.BatchBy != "" || step.AutoBatch {
			batches = len(targets)
		}
		waves += max(1, len(step.Steps)) * batches
		if waves > maxWaves {
			return fmt.Errorf("on %d targets the plan has more than the limit of %d waves", len(targets), maxWaves)
		}
	}
	return nil
}

// valid reports whether a run could have stored the record.
func (r *Record) valid() bool {
	isName := func(name string) bool { return name != "" && !strings.ContainsFunc(name, words.Invisible) }
	states := []event.State{event.StateRunning, event.StateSucceeded, event.StatePartial, event.StateStopped, event.StateRollingBack, event.StateRolledBack, event.StateBlocked}
	if !isName(r.Run) || !slices.Contains(states, r.State) || min(r.Wave, r.FailedIn, r.Moved) < 0 ||
		len(r.Targets) > maxWaves || bytes.Count(r.PlanJSON, []byte(",")) > maxPlanEntries {
		return false
	}
	targets := sets.New[string]()
	for _, name := range r.Targets {
		if !isName(name) || targets.Has(name) {
			return false
		}
		targets.Insert(name)
	}
	for _, m := range r.Swept {
		if !m.Valid() {
			return false
		}
	}
	for _, batches := range r.Batches {
		nodes := slices.Concat(batches...)
		if !targets.HasAll(nodes...) || sets.New(nodes...).Len() < len(nodes) || slices.ContainsFunc(batches, func(b []string) bool { return len(b) == 0 }) {
			return false
		}
	}
	return targets.HasAll(r.LeftOut.SkippedNodes()...) && !slices.ContainsFunc(r.Hooks, func(h *Hook) bool { return h == nil || !targets.Has(h.Node) }) &&
		(r.Batch == nil || targets.HasAll(r.Batch.Nodes...) && targets.HasAll(r.Batch.Rest...))
}
