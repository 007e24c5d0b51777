package prediction_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"text/tabwriter"
)

// tally counts the trials of one way.
type tally struct {
	trials, drainable, finished, pending, warned, warnedAndFinished int
	// passed counts those in which check saw no lack of room, and missed those of them that did not finish.
	passed, missed int
	// falseAlarms counts the blockers on clusters that can be drained.
	falseAlarms int
}

func (s *tally) add(tr *trial) {
	count := func(n *int, yes bool) {
		if yes {
			*n++
		}
	}
	passed := !tr.blocked && !tr.warned
	count(&s.trials, true)
	count(&s.drainable, tr.drainable)
	count(&s.finished, tr.finished && (tr.drainable || tr.name == inAnEach))
	count(&s.pending, tr.pending)
	count(&s.warned, tr.warned && !tr.blocked)
	count(&s.warnedAndFinished, tr.warned && tr.finished)
	count(&s.passed, passed)
	count(&s.missed, passed && !tr.finished)
	count(&s.falseAlarms, tr.blocked && tr.drainable)
}

// judgeTrials holds every run to leaving no pod Pending, and a full run to the rates.
func judgeTrials(t *testing.T, trials []*trial, full bool) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tclusters\tcan be drained\tfinished\tleft a pod Pending\twarned (finished)\tmisses\tfalse alarms")
	for _, w := range ways() {
		var s tally
		for _, tr := range trials {
			if tr.way == w {
				s.add(tr)
				judgeTrial(t, tr)
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d", w.name, s.trials, s.drainable, s.finished, s.pending)
		if w.steps == "" {
			fmt.Fprintln(table, "\t\t\t")
			continue
		}
		fmt.Fprintf(table, "\t%d (%d)\t%d of %d\t%d of %d\n", s.warned, s.warnedAndFinished, s.missed, s.passed, s.falseAlarms, s.drainable)
		if full && (w.name == inOneWave || w.name == withSteer) && s.finished*100 < s.drainable*95 {
			t.Errorf("%s: %d of %d finished, want 95%%", w.name, s.finished, s.drainable)
		}
		if full && (s.missed*50 > s.passed || s.falseAlarms*50 > s.drainable) {
			t.Errorf("%s: want at most 2%% of misses, and of false alarms", w.name)
		}
	}
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	t.Logf("seed %d, sizes from %s\n%s", *seed, cmp.Or(*trace, "the generator"), &text)
}

func judgeTrial(t *testing.T, tr *trial) {
	switch {
	case tr.steps == "":
	case tr.pending:
		t.Errorf("%s, %s: a pod was left Pending\n%s", tr.cell, tr.name, tr.output)
	case tr.blocked && tr.drainable, !tr.blocked && !tr.warned && !tr.finished:
		t.Logf("%s, %s: check was wrong\n%s", tr.cell, tr.name, tr.output)
	}
}
