package report

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
)

// hostile would recolour the screen, retitle the window and reverse the line, and has no text of its own.
const hostile = "\x1b[31m\x1b]0;title\x07\u009b2J\u202e\x08"

func logged(events []event.Event) string {
	var out strings.Builder
	log := NewLog(&out, &out, Invocation{Plan: "plan.yaml"})
	for _, e := range events {
		log.Print(e)
	}
	return out.String()
}

func jsonLines(t *testing.T, events []event.Event) string {
	t.Helper()
	var out strings.Builder
	for _, e := range events {
		if err := JSONLine(&out, e); err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func TestSampleHasEveryTypeOfEvent(t *testing.T) {
	sampled := map[string]bool{}
	for _, e := range sampleRun(t, "") {
		sampled[fmt.Sprintf("%T", e.Data)] = true
	}
	files, _ := filepath.Glob("../executor/event/*.go")
	declared := 0
	for _, path := range files {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if method, ok := decl.(*ast.FuncDecl); ok && method.Name.Name == "eventType" {
				declared++
				if name := fmt.Sprintf("event.%s", method.Recv.List[0].Type); !sampled[name] {
					t.Errorf("the sample run has no %s", name)
				}
			}
		}
	}
	if declared != len(sampled) {
		t.Errorf("found %d types of event, and the sample has %d", declared, len(sampled))
	}
}

func TestEveryPrinterTakesEveryEvent(t *testing.T) {
	events := sampleRun(t, "")
	matchGolden(t, "run.txt", logged(events))
	matchGolden(t, "run.jsonl", jsonLines(t, events))
}

func TestForeignTextIsOnlyText(t *testing.T) {
	clean, foreign := sampleRun(t, ""), sampleRun(t, hostile)
	// The workload that got another kind would be listed apart.
	for _, events := range [][]event.Event{clean, foreign} {
		preview := events[1].Data.(event.Preview)
		preview.Moves = preview.Moves[:1]
	}
	if got, want := logged(foreign), logged(clean); got != want {
		t.Errorf("plain lines changed to:\n%q\nfrom:\n%q", got, want)
	}
	markdown := func(events []event.Event, text string) string {
		preview := events[1].Data.(event.Preview)
		preview.Findings = sampleFindings(text)
		return (Invocation{}).PreviewMarkdown(preview)
	}
	if got, want := markdown(foreign, hostile), markdown(clean, ""); got != want {
		t.Errorf("Markdown changed to:\n%q\nfrom:\n%q", got, want)
	}
}

func TestJSONKeepsForeignTextExactAndInert(t *testing.T) {
	for line := range strings.Lines(jsonLines(t, sampleRun(t, hostile+"\U000e0041"))) {
		if strings.ContainsFunc(strings.TrimSuffix(line, "\n"), words.Invisible) {
			t.Errorf("not safe to print: %q", line)
		}
		var e struct{ Time, Type, Line string }
		if err := json.Unmarshal([]byte(line), &e); err != nil || e.Time == "" || e.Type == "" {
			t.Errorf("no event (%v): %s", err, line)
		}
		if want := "installing updates" + hostile + "\U000e0041"; e.Type == "hook-output" && e.Line != want {
			t.Errorf("the hook's line came back as %q, want %q", e.Line, want)
		}
	}
}

func TestManualNamesEveryTypeAndFieldOfEvent(t *testing.T) {
	manual, err := os.ReadFile("../docs/ci.md")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(jsonLines(t, sampleRun(t, ""))) {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal([]byte(line), &fields); err != nil {
			t.Fatal(err)
		}
		kind := strings.Trim(string(fields["type"]), `"`)
		fields[kind] = nil
		for name := range fields {
			if !strings.Contains(string(manual), "`"+name+"`") {
				t.Errorf("docs/ci.md does not name %q of the %s event", name, kind)
			}
		}
	}
}
