package monitor

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
)

func holding(holds ...gates.Hold) Status { return Status{Judgement: &gates.Judgement{Holds: holds}} }

func TestHowEachGateIsShown(t *testing.T) {
	var (
		web    = gates.Hold{Gate: checks.GateWorkloads, Problem: "web is short"}
		api    = gates.Hold{Gate: checks.GateWorkloads, Problem: "api is short"}
		errors = gates.Hold{Gate: "errors", Problem: "exit status 1"}
		blind  = Status{Unknown: true, Judgement: &gates.Judgement{Holds: []gates.Hold{{Problem: "no watch"}}}}
	)
	for name, c := range map[string]struct {
		status     Status
		failed     *gates.Hold
		unreadable []string
		// builtIn is how the workloads gate is shown, and own the plan's gate.
		builtIn, own string
	}{
		"all clean":                       {status: holding(), builtIn: "clean", own: "clean"},
		"the first hold speaks":           {status: holding(web, api), builtIn: "holding web is short", own: "clean"},
		"unless another has failed":       {status: holding(web, api), failed: &api, builtIn: "failed api is short", own: "clean"},
		"the plan's gate holds":           {status: holding(errors), builtIn: "clean", own: "holding exit status 1"},
		"it cannot be read":               {status: holding(errors), unreadable: []string{"errors"}, builtIn: "clean", own: "unknown exit status 1"},
		"it has been unreadable too long": {status: holding(errors), failed: &errors, unreadable: []string{"errors"}, builtIn: "clean", own: "failed exit status 1"},
		"the cluster cannot be seen":      {status: blind, builtIn: "unknown no watch", own: "clean"},
	} {
		t.Run(name, func(t *testing.T) {
			var d display
			shown := map[string]string{}
			d.update(c.status, c.failed, []string{"errors"}, c.unreadable, func(data event.Data) {
				for _, gate := range data.(event.GatesChanged).Gates {
					shown[gate.Name] = strings.TrimSpace(string(gate.State) + " " + gate.Detail)
				}
			})
			if shown[checks.GateWorkloads] != c.builtIn || shown["errors"] != c.own {
				t.Errorf("got %q and %q, want %q and %q", shown[checks.GateWorkloads], shown["errors"], c.builtIn, c.own)
			}
		})
	}
}

func TestOnlyWhatIsNewIsTold(t *testing.T) {
	quoting := func(message string) Status {
		return holding(gates.Hold{Gate: checks.GatePending, Problem: "web-1 is Pending", Events: []cluster.Event{{Reason: "FailedScheduling", Message: message}}})
	}
	pending := func(count int) Status {
		return Status{Judgement: &gates.Judgement{Pending: make([]checks.PendingPod, count)}}
	}
	for name, c := range map[string]struct {
		looks []Status
		want  string
	}{
		"the same again":              {[]Status{holding(), holding()}, "gates"},
		"an event is quoted once":     {[]Status{quoting("full"), quoting("full")}, "full gates"},
		"another event":               {[]Status{quoting("full"), quoting("tainted")}, "full gates tainted"},
		"a hold that comes back":      {[]Status{quoting("full"), holding(), quoting("full")}, "full gates gates gates"},
		"another Pending pod":         {[]Status{pending(1), pending(2)}, "gates gates"},
		"more than there is room for": {[]Status{pending(maxPendingShown), pending(maxPendingShown + 1)}, "gates"},
	} {
		var d display
		var told []string
		for _, status := range c.looks {
			d.update(status, nil, nil, nil, func(data event.Data) {
				switch e := data.(type) {
				case event.ClusterEvent:
					told = append(told, e.Message)
				case event.GatesChanged:
					told = append(told, "gates")
				}
			})
		}
		if got := strings.Join(told, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
