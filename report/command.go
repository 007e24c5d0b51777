package report

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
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
func (i Invocation) Command(args ...string) string {
	args = slices.Concat(args, i.Connection)
	if i.StateNamespace != "" {
		args = append(args, "--state-namespace="+i.StateNamespace)
	}
	return cmp.Or(i.Program, "taintctl") + " " + words.Shell(args...)
}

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
		args := strings.Fields(parts[2])
		switch at := slices.Index(args, "PLAN"); {
		case at >= 0 && i.flagsOnly():
			return parts[1] + i.Command(append(slices.Clone(i.Again), "--print-plan")...) + " | " + i.Command(slices.Replace(args, at, at+1, "-")...) + parts[3]
		case at >= 0 && i.Plan != "-":
			args[at] = cmp.Or(i.Plan, "PLAN")
		}
		return parts[1] + i.Command(args...) + parts[3]
	})
}

// Adapt rewrites the commands that the lines offer.
func (i Invocation) Adapt(lines []Line) []Line {
	lines = slices.Clone(lines)
	for n, line := range lines {
		lines[n].Text = i.adapt(line.Text)
	}
	return lines
}

// AdaptFindings rewrites the commands that the fixes offer, and the plan's fields where flags stand for them.
func (i Invocation) AdaptFindings(findings []checks.Finding) []checks.Finding {
	findings = slices.Clone(findings)
	for n, f := range findings {
		findings[n].Fix = i.adapt(f.Fix)
		if i.flagsOnly() {
			findings[n] = i.asFlags(findings[n])
		}
	}
	return findings
}

// AdaptEvent is AdaptFindings for the events that have findings or a cause.
func (i Invocation) AdaptEvent(e event.Event) event.Event {
	switch data := e.Data.(type) {
	case event.Preview:
		report := *data.Report
		report.Findings, data.Report = i.AdaptFindings(report.Findings), &report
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
	if i.Plan == "-" {
		command += "  # with the same plan on stdin"
	}
	return command
}

func withoutPassword(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Redacted()
	}
	return address
}
