package harness

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

// Result is how a run of taintctl ended.
type Result struct {
	// Code is the exit code, or -1 after a fatal signal.
	Code           int
	Stdout, Stderr string
	Took           time.Duration

	t testing.TB
}

// ExpectExit ends the test unless the exit code is this one.
func (r Result) ExpectExit(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("taintctl exited with %d, want %d", r.Code, code)
	}
	return r
}

// Output returns stdout, then stderr.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// ExpectOutput fails the test unless each text is on stdout or stderr.
func (r Result) ExpectOutput(texts ...string) Result {
	r.t.Helper()
	if absent := missing(r.Output(), texts); len(absent) > 0 {
		r.t.Errorf("taintctl did not print %q", absent)
	}
	return r
}

// JSON decodes stdout into the value that into points to.
func (r Result) JSON(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), into); err != nil {
		r.t.Fatalf("decoding taintctl's stdout: %v", err)
	}
}

// Event is one line of `rollout -o json`. Decode Line for its other fields.
type Event struct {
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Outcome string    `json:"outcome"`
	Line    string    `json:"-"`
}

// Events decodes the stdout of `rollout -o json`.
func (r Result) Events() []Event {
	r.t.Helper()
	return parseEvents(r.t, r.Stdout)
}

func parseEvents(t testing.TB, stdout string) []Event {
	t.Helper()
	var events []Event
	for line := range strings.Lines(stdout) {
		if !strings.HasSuffix(line, "\n") {
			break // It is still being written.
		}
		event := Event{Line: line}
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatalf("stdout has a line that is no event: %v\n%s", err, line)
		}
		events = append(events, event)
	}
	return events
}

// Report is what `check -o json` prints; `audit -o json` has its Findings. The
// harness declares these shapes itself, so that a change to them breaks a test.
type Report struct {
	Verdict  string    `json:"verdict"`
	Findings []Finding `json:"findings"`

	t testing.TB
}

// Finding is one entry of a [Report].
type Finding struct {
	Code     string   `json:"code"`
	Severity string   `json:"severity"`
	Workload string   `json:"workload"`
	Kind     string   `json:"kind"`
	Nodes    []string `json:"nodes"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix"`
	// Raw is the whole finding, fields not named above included.
	Raw string `json:"-"`

	t testing.TB
}

// Report decodes the stdout of `check -o json` or `audit -o json`.
func (r Result) Report() Report {
	r.t.Helper()
	report := Report{t: r.t}
	var raw struct {
		Findings []json.RawMessage `json:"findings"`
	}
	r.JSON(&report)
	r.JSON(&raw)
	for i := range report.Findings {
		report.Findings[i].Raw, report.Findings[i].t = string(raw.Findings[i]), r.t
	}
	return report
}

// Check runs `check -o json` on a plan. It ends the test unless the exit code agrees with the verdict.
func (cli CLI) Check(plan string, flags ...string) Report {
	cli.t.Helper()
	result := cli.Run(append([]string{"check", plan, "-o", "json"}, flags...)...)
	if result.Code != 3 {
		result.ExpectExit(0)
	}
	report := result.Report()
	if want := map[int]string{0: "pass", 3: "blocked"}[result.Code]; report.Verdict != want {
		cli.t.Fatalf("check exited with %d, but its verdict is %q", result.Code, report.Verdict)
	}
	return report
}

// Codes returns the findings of a severity as sorted "code namespace/name", or just
// "code" for one with no workload. It is nil if there are none.
func (r Report) Codes(severity string) []string {
	var codes []string
	for _, f := range r.Findings {
		if f.Severity == severity {
			codes = append(codes, strings.TrimSpace(f.Code+" "+f.Workload))
		}
	}
	slices.Sort(codes)
	return codes
}

// Expect returns the finding with this severity, code and workload ("" for any),
// and ends the test if there is none.
func (r Report) Expect(severity, code, workload string) Finding {
	r.t.Helper()
	for _, f := range r.Findings {
		if f.Severity == severity && f.Code == code && (workload == "" || f.Workload == workload) {
			return f
		}
	}
	r.t.Fatalf("no %s %s for %q; there are blockers %q and warnings %q", severity, code, workload, r.Codes("blocker"), r.Codes("warning"))
	return Finding{}
}

// Mentions fails the test unless each text is somewhere in the finding.
func (f Finding) Mentions(texts ...string) {
	f.t.Helper()
	if absent := missing(f.Message+"\n"+f.Fix+"\n"+f.Raw, texts); len(absent) > 0 {
		f.t.Errorf("the finding does not mention %q: %s", absent, f.Raw)
	}
}

func missing(text string, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(part string) bool { return strings.Contains(text, part) })
}
