package opening

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
)

// Findings has one blocker for each plan and cause.
func Findings(objections []Objection) (findings []checks.Finding) {
	for rest := objections; len(rest) > 0; {
		first := rest[0]
		alike := func(o Objection) bool { return o.plan == first.plan && o.cause == first.cause }
		findings = append(findings, describe(slices.DeleteFunc(slices.Clone(rest), func(o Objection) bool { return !alike(o) })))
		rest = slices.DeleteFunc(slices.Clone(rest), alike)
	}
	return findings
}

func describe(alike []Objection) checks.Finding {
	var nodes []string
	var latest time.Time
	for _, o := range alike {
		nodes = slices.Compact(append(nodes, o.node))
		if o.until.After(latest) {
			latest = o.until
		}
	}
	first, some := alike[0], words.Some(nodes)
	blocker := func(message string, advice string, command ...string) checks.Finding {
		return failure.BlockerWith(checks.NodeClaimed, nodes, message, remedy.Text(advice), remedy.Taintctl(command...))
	}
	switch first.cause {
	case commandRuns:
		return blocker("A hook for "+some+" is still running on this machine", "try again once it has ended.", "status")
	case podRuns:
		return describePods(alike, nodes)
	case rebootDue:
		return blocker(fmt.Sprintf("Plan %s has started a command that takes %s down, and that has yet to happen\nits timeout ends %s", first.plan, some, words.Moment(latest)),
			"try again after the reboot, or after that timeout. If none is coming, resume the plan with --retry-hooks, or reboot the node yourself.", "status", first.plan)
	case reliedOn:
	}
	message := strings.TrimSpace(words.Lines(fmt.Sprintf("Plan %s relies on %s staying closed", first.plan, some), first.reason))
	return blocker(message, "let that plan finish with it, or end the maintenance of every plan there:", append([]string{"restore"}, nodes...)...)
}

func describePods(alike []Objection, nodes []string) checks.Finding {
	var pods []string
	var deletions []remedy.Phrase
	for _, o := range alike {
		pods = append(pods, o.pod.ID())
		deletions = append(deletions, remedy.Kubectl("delete", "pod", "-n", o.pod.Namespace, o.pod.Name, "--wait=false"))
	}
	message := fmt.Sprintf("A hook of plan %s is still running on %s\nin pod %s", words.OneLine(alike[0].plan), words.Some(nodes), words.Some(pods))
	return failure.BlockerWith(checks.NodeClaimed, nodes, message,
		remedy.Text("try again once it has ended. If it hangs, end it, and see that nothing which it began goes on:"), deletions...)
}
