package hook

import (
	"errors"
	"io"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/plantest"
)

func TestARenewalIsAChangeBetweenTwoReadings(t *testing.T) {
	type reading struct {
		beat nodes.Heartbeat
		err  error
	}
	at := func(second int64) reading { return reading{beat: nodes.Heartbeat{Renewed: time.Unix(second, 0)}} }
	forbidden := reading{err: apierrors.NewForbidden(coordinationv1.Resource("leases"), "n1", errors.New("no"))}
	for name, c := range map[string]struct {
		readings []reading
		seen     bool
	}{
		"one reading":                {[]reading{at(1)}, false},
		"no change":                  {[]reading{at(1), at(1)}, false},
		"a change":                   {[]reading{at(1), at(1), at(2)}, true},
		"a clock that was set back":  {[]reading{at(9), at(2)}, true},
		"a failed request":           {[]reading{{err: io.EOF}, at(1)}, false},
		"a node with no Lease":       {[]reading{{}}, true},
		"a Lease that has gone":      {[]reading{at(1), {}}, false},
		"a role that may not see it": {[]reading{forbidden}, true},
	} {
		var r renewal
		for _, got := range c.readings {
			r.observe(got.beat, got.err)
		}
		if r.seen != c.seen {
			t.Errorf("%s: seen is %t", name, r.seen)
		}
	}
}

func TestWhichRunsMustLeaveTheirNodesWell(t *testing.T) {
	const run, reboot = "run: {command: [a]}", "run: {command: [a], reboot: true}"
	for steps, want := range map[string]string{
		run:                                  "y",
		"drain, " + run:                      "n",
		"drain, " + reboot:                   "y",
		"drain, " + run + ", pause, untaint": "y",
		"precheck, each: {steps: [drain, " + run + ", " + run + ", untaint]}":        "ny",
		"each: {steps: [drain, untaint]}, " + run:                                    "y",
		"each: {steps: [" + run + "]}, each: {steps: [drain, " + run + ", untaint]}": "yy",
		"each: {steps: [" + run + ", " + run + "]}":                                  "ny",
		"each: {steps: [drain, " + run + "]}, untaint":                               "y",
	} {
		p, got := plantest.Parse(t, "steps: ["+steps+"]"), ""
		for _, w := range p.Waves([]string{"n1"}) {
			if w.Action.Kind == plan.StepRun {
				got += map[bool]string{true: "y", false: "n"}[mustProve(p, w)]
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", steps, got, want)
		}
	}
}
