package plan

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func nodeNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("n", i+1)
	}
	return names
}

func TestWavesAsJSON(t *testing.T) {
	p := mustParse(t, head+`limits: {maxUnavailable: 2}
steps:
  - precheck
  - taint: {effect: PreferNoSchedule, nodes: 1}
  - taint: {effect: NoSchedule, nodes: 70%, batch: 70%}
  - pause: {for: 5m}
  - each:
      batch: 3
      steps: [drain: {evict: all}, run: {command: [./patch.sh], reboot: true}, untaint: {adopt: true}]`)
	var got strings.Builder
	for _, wave := range p.Waves(nodeNames(3)) {
		if err := json.NewEncoder(&got).Encode(wave); err != nil {
			t.Fatal(err)
		}
	}
	want := `{"index":0,"step":0,"kind":"precheck","nodes":[]}
{"index":1,"step":1,"kind":"taint","effect":"PreferNoSchedule","nodes":["n1"]}
{"index":2,"step":2,"kind":"taint","effect":"NoSchedule","nodes":["n1","n2"]}
{"index":3,"step":2,"kind":"taint","effect":"NoSchedule","nodes":["n3"]}
{"index":4,"step":3,"kind":"pause","nodes":[],"for":"5m"}
{"index":5,"step":4,"kind":"drain","effect":"NoSchedule","nodes":["n1","n2"],"batch":1,"evict":"all","cordon":true}
{"index":6,"step":4,"kind":"run","nodes":["n1","n2"],"batch":1,"command":["./patch.sh"],"reboot":true}
{"index":7,"step":4,"kind":"untaint","nodes":["n1","n2"],"batch":1,"adopt":true}
{"index":8,"step":4,"kind":"drain","effect":"NoSchedule","nodes":["n3"],"batch":2,"evict":"all","cordon":true}
{"index":9,"step":4,"kind":"run","nodes":["n3"],"batch":2,"command":["./patch.sh"],"reboot":true}
{"index":10,"step":4,"kind":"untaint","nodes":["n3"],"batch":2,"adopt":true}
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestWavesCoverEachStepsNodesOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, targets := anyPlan(t), nodeNames(rapid.IntRange(0, 40).Draw(t, "targets"))
		waves := p.Waves(targets)
		for i, w := range waves {
			if w.Index != i || i > 0 && w.Step < waves[i-1].Step || w.Action.Kind == StepEach {
				t.Fatalf("wave %d is %+v", i, w)
			}
			// An append to a wave's nodes must not write into the targets.
			_, _ = append(w.Nodes, "intruder"), append(w.Upcoming, "intruder")
		}
		if !slices.Equal(targets, nodeNames(len(targets))) {
			t.Fatalf("the targets became %q", targets)
		}
		for place, step := range p.Steps {
			own := slices.DeleteFunc(slices.Clone(waves), func(w Wave) bool { return w.Step != place })
			if step.Kind != StepPrecheck && step.Kind != StepPause {
				checkBatches(t, p, step, own, targets)
			} else if len(own) != 1 || len(own[0].Nodes) > 0 {
				t.Fatalf("%s has the waves %+v", step, own)
			}
		}
	})
}

func checkBatches(t *rapid.T, p *Plan, step Step, waves []Wave, targets []string) {
	count := func(a Amount, round func(float64) float64) int {
		n := a.Value
		if a.Percent {
			n = max(1, int(round(float64(len(targets)*a.Value)/100)))
		}
		if n == 0 || n > len(targets) {
			return len(targets)
		}
		return n
	}
	left, size, actions := targets[:count(step.Nodes, math.Ceil)], count(step.Batch, math.Floor), []Step{step}
	if step.Kind == StepRun {
		size = 1
	}
	if step.Kind == StepEach {
		actions = step.Steps
		if limit := p.Limits.MaxUnavailable; limit != nil {
			size = min(size, count(*limit, math.Floor))
		}
	}
	for i, w := range waves {
		inner, batch := i%len(actions), min(size, len(left))
		want := Wave{Index: w.Index, Step: w.Step, Action: actions[inner], Nodes: left[:batch], Inner: inner}
		if step.Kind == StepEach {
			want.Batch = i/len(actions) + 1
		}
		if want.Action.Kind == StepDrain && batch < len(left) {
			want.Upcoming = left[batch:]
		}
		for _, later := range actions[inner+1:] {
			want.Returns = want.Returns || later.Kind == StepUntaint
		}
		if diff := cmp.Diff(want, w); diff != "" || batch == 0 {
			t.Fatalf("%s, with a batch of %d: %s", step, batch, diff)
		}
		if inner == len(actions)-1 {
			left = left[batch:]
		}
	}
	if len(left) > 0 {
		t.Fatalf("%s never reaches %q", step, left)
	}
}
