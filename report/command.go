package report

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
)

// Invocation is how taintctl was started, so that the commands it suggests reach the same cluster.
type Invocation struct {
	// Program is "taintctl", which is the default, or "kubectl taintctl".
	Program string
	// Connection holds the kubectl flags that were given, but for those that are secret.
	Connection []string
	// StateNamespace is empty unless it was given.
	StateNamespace string
	// Plan is the plan's path, "-" for stdin, or empty if there is none.
	Plan string
	// Again has the arguments that run the same again, if they are more than rollout and the plan.
	Again []string
	// Undo says what takes the command back.
	Undo Undo
	// Devices has those that a drain was for.
	Devices []string
	// Earlier names the plans of the same command that have run before this one, and changed something.
	Earlier []string
	// Surveys says that the command is drainable, whose fixes are for the drain that Again stands for.
	Surveys bool
	// Verbose shows every warning in full.
	Verbose bool
}

// Undo is the command that takes a run back.
type Undo int

// A plan is rolled back, a drain is restored, and a restore is final.
const (
	ByRollback Undo = iota
	ByRestore
	ByNothing
)

// flagsOnly reports whether the plan was built from flags, so that there is no file to edit.
func (i Invocation) flagsOnly() bool { return i.Plan == "" && len(i.Again) > 0 }

// Command gives a taintctl command line, ready to paste.
func (i Invocation) Command(args ...string) string { return i.caller().Command(args...) }

func (i Invocation) caller() remedy.Caller {
	c := remedy.Caller{Program: i.Program, Connection: i.Connection, StateNamespace: i.StateNamespace, Args: i.Again}
	switch {
	case i.Surveys:
		c.Verb = remedy.Drainable
	case i.flagsOnly():
		c.Verb = remedy.Verb(i.Again[0])
	case i.Plan != "-":
		c.PlanFile = i.Plan
	}
	return c
}

// These are for errors, waits and causes alone, which are text, and of which a run's record stores some.
// A fix never passes through them: it has its commands as parts.
var (
	// suggestion matches a command that a message offers: alone on its line, after a colon, or in backquotes.
	suggestion = regexp.MustCompile("(?m)(^|: |`)taintctl ((?:abort|audit|continue|rbac|rollback|status)(?: [\\w./-]+)*)($|`| \\()")
	// kubectlSuggestion matches the start of such a command for kubectl.
	kubectlSuggestion = regexp.MustCompile(`(?m)(^|: )kubectl (annotate|delete|describe|events|get|label|uncordon) `)
)

// adapt rewrites the commands that a message offers, which the packages below word
// without knowing the program's name or its flags. Doing so twice changes nothing more.
func (i Invocation) adapt(text string) string {
	if len(i.Connection) > 0 {
		flags := strings.ReplaceAll(words.Shell(i.Connection...), "$", "$$")
		text = kubectlSuggestion.ReplaceAllString(text, "${1}kubectl "+flags+" $2 ")
	}
	return suggestion.ReplaceAllStringFunc(text, func(match string) string {
		parts := suggestion.FindStringSubmatch(match)
		return parts[1] + i.Command(strings.Fields(parts[2])...) + parts[3]
	})
}

// Adapt rewrites the commands that the lines of an error, a wait or a cause offer. The lines must hold no fix.
func (i Invocation) Adapt(lines []Line) []Line {
	lines = slices.Clone(lines)
	for n, line := range lines {
		lines[n].Text = i.adapt(line.Text)
	}
	return lines
}

// AdaptFindings words the fixes for this command.
func (i Invocation) AdaptFindings(findings []checks.Finding) []checks.Finding {
	findings = slices.Clone(findings)
	for n := range findings {
		f := &findings[n]
		if f.Remedy == nil {
			continue
		}
		f.Remedy = f.Remedy.For(i.caller())
		f.Fix = f.Remedy.String()
	}
	return findings
}

// AdaptWhy words the fixes of the pods and of the findings for this command.
func (i Invocation) AdaptWhy(r *audit.WhyReport) *audit.WhyReport {
	adapted := *r
	adapted.Findings = i.AdaptFindings(r.Findings)
	adapted.Pods = slices.Clone(r.Pods)
	for n, x := range r.Pods {
		fixes := make([]string, len(x.Remedies))
		for m, fix := range x.Remedies {
			fixes[m] = fix.For(i.caller()).String()
		}
		adapted.Pods[n].Fix = fixes
	}
	return &adapted
}

// AdaptEvent is AdaptFindings for the events that have findings or a cause.
func (i Invocation) AdaptEvent(e event.Event) event.Event {
	switch data := e.Data.(type) {
	case event.Preview:
		report := *data.Report
		report.Findings = i.AdaptFindings(report.Findings)
		data.Report = &report
		e.Data = data
	case event.Result:
		data.Findings = i.AdaptFindings(data.Findings)
		if data.Cause != nil {
			data.Cause = &event.Cause{Reason: data.Cause.Reason, Message: i.adapt(data.Cause.Message)}
		}
		e.Data = data
	}
	return e
}

func (i Invocation) kubectl(args []string) string {
	return "kubectl " + words.Shell(slices.Concat(args, i.Connection)...)
}

func (i Invocation) resume(flags ...string) string {
	again := i.Again
	if again == nil {
		again = []string{"rollout", cmp.Or(i.Plan, "PLAN")}
	}
	command := i.Command(slices.Concat(again, flags)...)
	switch {
	case i.Plan == "-":
		command += "  # with the same plan on stdin"
	case i.Plan == "" && i.Again == nil:
		command += "  # PLAN is the plan's file"
	}
	return command
}

func withoutPassword(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Redacted()
	}
	return address
}
