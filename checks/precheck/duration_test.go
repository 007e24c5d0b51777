package precheck

import (
	"testing"
	"time"
)

func TestMinDuration(t *testing.T) {
	for _, c := range []struct {
		fixture
		least time.Duration
	}{
		{fixture{name: "a soak after each wave", targets: "names: [n1, n2]", steps: rollingSteps}, 3 * time.Minute},
		{fixture{name: "pauses and holds", steps: "[pause: {for: 5m}, pause, drain: {soak: 0s, excludeFromLoadBalancers: 20s}]"}, 5*time.Minute + 20*time.Second},
		{fixture{name: "a wave whose work is there", steps: "[taint: {effect: NoSchedule}, taint: {effect: NoSchedule, soak: 1h}]"}, 30 * time.Second},
		{fixture{name: "a plan whose work is there", nodes: []string{"n1 pool=batch +dedicated=batch:NoSchedule ours", "n2"}, steps: "[pause: {for: 5m}, taint: {effect: NoSchedule}]"}, 0},
	} {
		if got := Run(c.build(t)).MinDuration.Duration; got != c.least {
			t.Errorf("%s: got %s, want %s", c.name, got, c.least)
		}
	}
}

func TestExceedsWindow(t *testing.T) {
	const twoHours = "[taint: {effect: NoSchedule, soak: 2h}]"
	runFixtures(t, []fixture{
		{name: "too little is left", steps: twoHours, more: `window: {from: "09:00", to: "13:00"}`, want: []string{"warning exceeds-window"}, says: []string{"at least 2h", "after 1h"}},
		{name: "just enough", steps: twoHours, more: `window: {from: "09:00", to: "14:00"}`},
		{name: "days that follow each other", steps: "[taint: {effect: NoSchedule, soak: 30h}]", more: "window: {days: [Wed, Thu]}"},
		{name: "always open", steps: "[taint: {effect: NoSchedule, soak: 999h}]", more: `window: {from: "09:00", to: "09:00"}`},
		{
			name: "the next is too short", steps: twoHours, more: `window: {from: "22:00", to: "23:30"}`, input: func(in *Input) { in.WindowWarns = true },
			want: []string{"warning outside-window", "warning exceeds-window"}, says: []string{"after 1h30m"},
		},
	})
}
