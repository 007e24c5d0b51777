// Package prediction_test compares what `taintctl check` predicts for random
// clusters with what the real scheduler then does. See docs/prediction.md.
package prediction_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/test/kind/harness"
)

var (
	full = flag.Bool("full", false, "run the full comparison, of over 2,000 workloads")
	seed = flag.Uint64("seed", 1, "the seed of the random clusters")
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestPredictionAgreesWithTheScheduler(t *testing.T) {
	// The scheduler tries every node for every pod, so several control planes are quicker than one.
	rounds, independent, tight := 1, 16, 2
	if *full {
		rounds, independent, tight = 5, 52, 20
	}
	score := newScore()
	for round := range rounds {
		var scenarios []*scenario
		for i := range independent {
			scenarios = append(scenarios, independentScenario(*seed, round*independent+i))
		}
		for i := range tight {
			scenarios = append(scenarios, tightScenario(*seed, rounds*independent+round*tight+i))
		}
		t.Run(fmt.Sprint("round ", round+1), func(t *testing.T) {
			s := newTestCluster(t, scenarios)
			tainted, drained := s.predict("taint: {effect: NoSchedule}"), s.predict("drain: {batch: 100%}")
			outcomes := s.recreate(*seed)
			for _, c := range scenarios {
				score.add(c, outcomes, tainted)
				for _, w := range c.workloads {
					if !c.tight {
						compare(t, w, outcomes[w], tainted[w.name], drained[w.name])
					}
				}
			}
		})
	}
	t.Logf("seed %d\n%s", *seed, score)
	score.expectCoverage(t, *full)
}

// prediction is what check says of one workload.
type prediction struct {
	// code is that of its blocker: stranded, no-capacity or empty.
	code     string
	preempts bool
	// warned says that it fits only if the scheduler's order is favourable.
	warned bool
	// unschedulable counts the moves with no destination.
	unschedulable int
	finding       string
}

func (s *testCluster) predict(step string) map[string]prediction {
	plan := s.Plan("name: reserve\ntaint: dedicated=batch\nnodes: {selector: pool=target}\nsteps:\n  - " + step)
	result := s.Run("check", plan, "-o", "json").ExpectExit(3)
	predictions := map[string]prediction{}
	for _, f := range result.Report().Findings {
		switch name := strings.TrimPrefix(f.Workload, home+"/"); {
		case f.Code == "no-capacity" && f.Severity == "warning":
			warned := predictions[name]
			warned.warned = true
			predictions[name] = warned
		case f.Code == "stranded" || f.Code == "no-capacity":
			predictions[name] = prediction{code: f.Code, preempts: strings.Contains(f.Raw, "preempting"), finding: f.Raw}
		// A check makes dry runs of only so many templates. Its placement is of them all.
		case f.Code == "unchecked" && !strings.HasSuffix(f.Message, "a rollout tries them all before it begins"):
			s.t.Errorf("everything here is modelled, but check says: %s", f.Raw)
		}
	}
	var report struct {
		Moves []struct{ Workload, To string }
	}
	result.JSON(&report)
	for _, move := range report.Moves {
		if name := strings.TrimPrefix(move.Workload, home+"/"); move.To == "" {
			f := predictions[name]
			f.unschedulable++
			predictions[name] = f
		}
	}
	return predictions
}

// compare holds both plans to the scheduler's answer, and the drain to the very number of pods.
func compare(t *testing.T, w *workload, actual outcome, tainted, drained prediction) {
	t.Helper()
	unschedulable := actual.pending
	if actual.preempted {
		unschedulable++
	}
	agrees := func(f prediction) bool {
		return (f.code != "") == (unschedulable > 0) && f.preempts == actual.preempted && !f.warned
	}
	if !agrees(tainted) || !agrees(drained) || drained.unschedulable != unschedulable {
		t.Errorf("%s %s, with %s:\nthe scheduler: %+v\ncheck of the taint: %+v\ncheck of the drain: %+v",
			w.kind, w.name, strings.Join(w.constraints, ", "), actual, tainted, drained)
	}
}
