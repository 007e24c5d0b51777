package plan

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// storedWith gives the canonical JSON of the every-field plan, with one piece of text replaced.
func storedWith(t *testing.T, old, replacement string) []byte {
	t.Helper()
	stored := string(canonical(t, mustParse(t, everyField(t))))
	if !strings.Contains(stored, old) {
		t.Fatalf("%s is not in %s", old, stored)
	}
	return []byte(strings.Replace(stored, old, replacement, 1))
}

// Each of these stands for a plan that an earlier release with fewer rules could have stored.
func TestAStoredPlanIsReadThoughParseRefusesIt(t *testing.T) {
	for name, edit := range map[string][2]string{
		"name":               {`"every-field"`, `"Every.Field"`},
		"long description":   {`Uses every`, strings.Repeat("x", maxDescription)},
		"date":               {`2027-03-01`, `01/03/2027`},
		"pasted character":   {`"prod"`, `"“prod”"`},
		"taint value":        {`dedicated=batch`, `dedicated=a b`},
		"repeated taint":     {`example.com/slow`, `dedicated=other`},
		"node name":          {`"n1"`, `"N1"`},
		"canary":             {`"canary":"n2"`, `"canary":"n3"`},
		"label":              {`{"dedicated":"batch"}`, `{"a b":"c/d"}`},
		"pattern":            {`batch/*`, `batch`},
		"built-in gate name": {`"smoke"`, `"nodes"`},
		"repeated gate name": {`"smoke"`, `"errors"`},
		"URL":                {`/main`, `/api/v1`},
		"unwaivable finding": {`"stranded"`, `"forbidden"`},
		"workload kind":      {`StatefulSet`, `statefulsets`},
		"window's start":     {`22:00`, `24:00`},
		"pause with both":    {`"for":"10m"`, `"for":"10m","timeout":"1h"`},
		"grace period":       {`"gracePeriod":"0s"`, `"gracePeriod":"500ms"`},
		"argument":           {`--quick`, `\u0000`},
		"too many keys":      {`"steps":[`, `"steps":[` + strings.Repeat(`{"precheck":{"soak":"1s"}},`, maxKeys)},
	} {
		t.Run(name, func(t *testing.T) {
			stored := storedWith(t, edit[0], edit[1])
			_ = problemsOf(t, string(stored)) // It ends the test if the loader accepts the plan.
			var p Plan
			if err := json.Unmarshal(stored, &p); err != nil {
				t.Fatal(err)
			}
			if got := canonical(t, &p); string(got) != string(stored) {
				t.Errorf("got  %.2000s\nwant %.2000s", got, stored)
			}
		})
	}
}

func TestAStoredPlanGetsTheDefaultsOfAbsentFields(t *testing.T) {
	const stored = `{"apiVersion":"taintctl/v1","kind":"Plan","name":"a","taint":["a"],"nodes":{"names":["n1"]},"window":{"days":["Sat"]},` +
		`"steps":[{"pause":{}},{"each":{"soak":"1s","steps":[{"drain":{"evict":"all"}}]}}]}`
	got := Plan{Dir: "/plans"}
	if err := json.Unmarshal([]byte(stored), &got); err != nil {
		t.Fatal(err)
	}
	if diff := diffPlans(mustParse(t, stored), &got); diff != "" || got.Dir != "/plans" {
		t.Errorf("Dir is %q\n%s", got.Dir, diff)
	}
}

func TestADamagedOrNewerStoredPlanIsRefused(t *testing.T) {
	for _, edit := range []struct{ old, replacement, says string }{
		{`"owner"`, `"approver"`, `unknown field "approver"`},
		{`"surge"`, `"force"`, `unknown field "force"`},
		{`"precheck"`, `"snapshot"`, `unknown step "snapshot"`},
		{`"halt"`, `"retry"`, `"retry" is not valid`},
		{`taintctl/v1`, `taintctl/v2`, `"taintctl/v2" is not valid`},
		{`"untaint":{"adopt":true`, `"each":{"steps":["drain"]`, "does not nest"},
		{`"batch":2`, `"batch":-1`, "no nodes at all"},
		{`"batch":2`, `"batch":1e30`, "whole number"},
		{`"50%"`, `"500%"`, "at most 100%"},
		{`["./patch.sh"]`, `[]`, "command is empty"},
		{`"name":"every-field",`, ``, "name is missing"},
		{`"every-field"`, `{}`, "not a map"},
		{`"1m"`, `"-1m"`, "negative"},
		{`pool=batch`, `pool in`, "not a label selector"},
		{`"steps":[`, `"steps":`, "invalid character"},
	} {
		p := Plan{Name: "unchanged"}
		if err := p.UnmarshalJSON(storedWith(t, edit.old, edit.replacement)); err == nil || !strings.Contains(err.Error(), edit.says) || p.Name != "unchanged" {
			t.Errorf("%s gave the plan %q and the error %v, want one that says %q", edit.replacement, p.Name, err, edit.says)
		}
	}
}

func FuzzUnmarshalJSON(f *testing.F) {
	p, err := Parse("plan.yaml", []byte(everyField(f)))
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{"", "null", "[]", "{}", `"drain"`, string(canonical(f, p))} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var p Plan
		if p.UnmarshalJSON(data) != nil {
			return
		}
		waves := p.Waves(nodeNames(3))
		if len(waves) == 0 || len(p.Taints) == 0 {
			t.Errorf("the plan has %d waves and %d taints", len(waves), len(p.Taints))
		}
		for _, wave := range waves {
			if wave.Action.String() == "" {
				t.Errorf("wave %d has no description", wave.Index)
			}
		}
		if now := time.Unix(0, 0); p.Window.Next(now).Before(now) {
			t.Errorf("the window %s opens in the past", p.Window)
		}
	})
}
