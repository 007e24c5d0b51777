package remedy

import (
	"testing"

	"github.com/taintctl/taintctl/plan"
)

func TestAFixIsWordedForItsCaller(t *testing.T) {
	file := Caller{Program: "kubectl taintctl", Connection: []string{"--context=prod"}, PlanFile: "my plan.yaml"}
	drain := Caller{Verb: Drain, Args: []string{"drain", "n1"}}
	taint, drainable := Caller{Verb: Taint}, Caller{Verb: Drainable}

	steer := Fix{Advice: Format("%s.", Set(On(Steer)))}
	surge := Fix{Advice: Format("%s.", Set(On(Surge)))}
	off := Fix{Advice: Text("wait."), Lead: "If it is off", Paste: []Phrase{DrainWith(On(OutOfService), Setting{Timeout, "1h"})}}
	batch := Fix{Advice: Format("wait%s.", Optional(Using(Batch, ", or take fewer")))}
	role := Fix{Advice: Text("see:"), Paste: []Phrase{PrintRole(), Kubectl("get", "pods")}}
	waive := Fix{Advice: Text("save it."), Lead: "To lose it", Waiver: &plan.Waiver{Finding: "local-data", Workloads: plan.Globs{"a/b"}, Volumes: []string{"v"}}}
	for _, c := range []struct {
		fix    Fix
		caller Caller
		want   string
	}{
		{surge, file, "take surge: false out of the drain."},
		{surge, taint, "leave out --surge=false."},
		{surge, drainable, "drain without --surge=false."},
		{steer, file, "set steer: true on the drain."},
		{steer, taint, "pass --steer."},
		{steer, drainable, "drain with --steer."},
		{steer, Caller{Verb: Restore}, "use a plan, and set steer: true on the drain."},
		{off, file, "wait. If it is off:\ndrain: {outOfService: true, timeout: 1h}"},
		{off, drain, "wait. If it is off:\n--out-of-service --timeout=1h"},
		{off, drainable, "wait. If it is off:\ntaintctl drain NODE --out-of-service --timeout=1h"},
		{off, taint, "wait."},
		{batch, drain, "wait, or take fewer."},
		{batch, taint, "wait."},
		{role, Caller{}, "see:\ntaintctl rbac PLAN\nkubectl get pods"},
		{role, file, "see:\nkubectl taintctl rbac 'my plan.yaml' --context=prod\nkubectl --context=prod get pods"},
		{role, drain, "see:\ntaintctl drain n1 --print-plan | taintctl rbac -\nkubectl get pods"},
		{waive, file, "save it. To lose it:\nallow:\n  - {finding: local-data, workloads: [a/b], volumes: [v]}"},
		{waive, drain, "save it. To lose it:\n--allow local-data=a/b:v"},
		{Fix{Advice: Format("%s.", Text("keep 100%s of --surge"))}, file, "keep 100%s of --surge."},
	} {
		if got := c.fix.For(c.caller).String(); got != c.want {
			t.Errorf("for %q got %q, want %q", c.caller.Verb, got, c.want)
		}
	}
}
