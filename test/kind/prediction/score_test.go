package prediction_test

import (
	"fmt"
	"strings"
	"testing"
	"text/tabwriter"
)

// confusion counts cases by what happened and what was predicted.
type confusion struct{ refused, missed, placed, falseAlarms int }

func (c *confusion) add(refused, predicted bool) {
	if refused {
		c.refused++
	} else {
		c.placed++
	}
	switch {
	case refused && !predicted:
		c.missed++
	case predicted && !refused:
		c.falseAlarms++
	}
}

func (c confusion) total() int { return c.refused + c.placed }

func (c confusion) String() string {
	rate := func(part, whole int) string {
		return fmt.Sprintf("%d of %d (%.1f%%)", part, whole, 100*float64(part)/float64(max(whole, 1)))
	}
	return fmt.Sprintf("%d\t%s\t%s", c.total(), rate(c.missed, c.refused), rate(c.falseAlarms, c.placed))
}

type score struct {
	independent confusion
	// The first of each pair takes blockers for predictions, and the second warnings as well.
	tight, tightScenarios [2]confusion
	stranded, preempting  int
	// with counts the workloads that have a constraint, and only those that have no other.
	with, only map[string]*confusion
}

func newScore() *score {
	s := &score{with: map[string]*confusion{}, only: map[string]*confusion{}}
	for _, c := range constraints() {
		s.with[c.name], s.only[c.name] = &confusion{}, &confusion{}
	}
	return s
}

func (s *score) add(c *scenario, outcomes map[*workload]outcome, predictions map[string]prediction) {
	var anyRefused, anyPredicted, anyWarned bool
	for _, w := range c.workloads {
		prediction := predictions[w.name]
		refused, predicted := outcomes[w].pending > 0, prediction.code != "" && !prediction.preempts
		anyRefused, anyPredicted, anyWarned = anyRefused || refused, anyPredicted || predicted, anyWarned || prediction.warned
		if c.tight {
			s.tight[0].add(refused, predicted)
			s.tight[1].add(refused, predicted || prediction.warned)
			continue
		}
		s.independent.add(refused, predicted)
		if refused && prediction.code == "stranded" {
			s.stranded++
		}
		if outcomes[w].preempted {
			s.preempting++
		}
		for _, name := range w.constraints {
			s.with[name].add(refused, predicted)
			if len(w.constraints) == 1 {
				s.only[name].add(refused, predicted)
			}
		}
	}
	if c.tight {
		s.tightScenarios[0].add(anyRefused, anyPredicted)
		s.tightScenarios[1].add(anyRefused, anyPredicted || anyWarned)
	}
}

func (s *score) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tcases\tmisses\tfalse alarms")
	for _, c := range constraints() {
		fmt.Fprintf(table, "  %s\t%s\n", c.name, s.with[c.name])
	}
	fmt.Fprintf(table, "workloads that order cannot affect\t%s\n", s.independent)
	for i, by := range []string{"blockers", "blockers and warnings"} {
		fmt.Fprintf(table, "tight workloads, by %s\t%s\n", by, s.tight[i])
		fmt.Fprintf(table, "tight clusters, by %s\t%s\n", by, s.tightScenarios[i])
	}
	if err := table.Flush(); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s%d workloads were stranded, and %d landed by preempting", &text, s.stranded, s.preempting)
}

// expectCoverage fails a run that agrees only because it asks too little.
func (s *score) expectCoverage(t *testing.T, full bool) {
	t.Helper()
	if total := s.independent.total(); s.stranded*5 < total || full && total < 2000 {
		t.Errorf("%d of %d workloads were stranded; want a fifth, of at least 2,000 in a full run", s.stranded, total)
	}
	if full && s.preempting == 0 {
		t.Error("no workload landed by preempting")
	}
	for _, c := range constraints() {
		// NoSchedule cannot strand a pod that bypasses the scheduler.
		canStrand := c.name != "nodeName"
		switch only := s.only[c.name]; {
		case s.with[c.name].total() == 0:
			t.Errorf("no workload had the constraint %q", c.name)
		case full && (only.placed == 0 || canStrand && only.refused == 0):
			t.Errorf("by itself, the constraint %q left %d workloads Pending and let %d run; want some of each", c.name, only.refused, only.placed)
		}
	}
}
