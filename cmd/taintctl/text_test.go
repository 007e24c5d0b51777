package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/checks"
)

const drainPlan = "apiVersion: taintctl/v1\nkind: Plan\nname: p\ntaint: retired\nnodes: {selector: pool}\nsteps: [drain: {effect: NoExecute}]\n"

// onSnapshot runs a command, with the word PLAN standing for the plan's file.
func onSnapshot(t *testing.T, snapshot, plan, command string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(path, []byte(plan), 0o600); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	argv := strings.Fields("taintctl " + strings.Replace(command, "PLAN", path, 1) + " --snapshot -")
	if code := run(streams{in: strings.NewReader(snapshot), out: &out, err: &bytes.Buffer{}}, argv); code != 0 && code != int(exitBlocked) {
		t.Fatalf("%s exits %d", command, code)
	}
	return out.String()
}

func TestASuggestedWaiverCoversOnlyItsWorkload(t *testing.T) {
	for _, name := range []string{`x, "*/*"`, "*", "a]\n  - {finding: stranded", `[a-z]?\`, "yes # no", "\x1b[2Jä"} {
		var snapshot strings.Builder
		snapshot.WriteString(`{"apiVersion":"v1","kind":"Node","metadata":{"name":"n1","labels":{"pool":"a"}}}`)
		for i, owner := range []string{name, "b"} {
			quoted, _ := json.Marshal(owner)
			fmt.Fprintf(&snapshot, `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p%d","ownerReferences":[{"apiVersion":"x.io/v1","kind":"App","name":%s,"controller":true}]},
				"spec":{"nodeName":"n1","volumes":[{"name":"data","emptyDir":{}}]},"status":{"phase":"Running"}}`, i, quoted)
		}
		localData := func(plan string) map[string]checks.Finding {
			var report struct{ Findings []checks.Finding }
			if err := json.Unmarshal([]byte(onSnapshot(t, snapshot.String(), plan, "check PLAN -o json")), &report); err != nil {
				t.Fatal(err)
			}
			found := map[string]checks.Finding{}
			for _, f := range report.Findings {
				if f.Code == checks.LocalData {
					found[strings.TrimPrefix(f.Workload, "default/")] = f
				}
			}
			return found
		}
		_, waiver, _ := strings.Cut(localData(drainPlan)[name].Fix, "\n")
		if after := localData(drainPlan + waiver); after[name].Severity != checks.Allowed || after["b"].Severity != checks.Blocker {
			t.Errorf("with %s it is %q, and the other workload %q", waiver, after[name].Severity, after["b"].Severity)
		}
	}
}

// Each field in turn gets a line break, wherever it occurs. The API server would refuse most, but a file may hold any.
func TestTextFromTheClusterStartsNoLine(t *testing.T) {
	saved, err := os.ReadFile("../../report/testdata/audit-cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var objects strings.Builder
	for document := range strings.SplitSeq(string(saved), "\n---") {
		if text, err := yaml.YAMLToJSON([]byte(document)); err != nil {
			t.Fatal(err)
		} else if string(text) != "null" {
			objects.Write(text)
		}
	}
	snapshot := objects.String()
	injected := regexp.MustCompile(`(?m)^\s*INJECTED.*`)
	for _, fields := range []string{"name|nodeName|claimName|volumeName", "namespace", "key", "value", "effect", "operator", "pool|app", "message|reason|schedulerName|image"} {
		marked := regexp.MustCompile(`("(?:`+fields+`)":"[^"]*)"`).ReplaceAllString(snapshot, `$1\nINJECTED"`)
		for _, command := range []string{"check PLAN", "check PLAN -o markdown", "audit", "audit -o markdown", "audit -o prometheus"} {
			if line := injected.FindString(onSnapshot(t, marked, drainPlan, command)); line != "" {
				t.Errorf("%s of %s starts the line %q", command, fields, line)
			}
		}
	}
}
