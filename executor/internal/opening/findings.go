package opening

import (
	"fmt"
	"slices"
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
		alike := func(o Objection) bool { return o.hold.Plan == first.hold.Plan && o.cause == first.cause }
		findings = append(findings, describe(slices.DeleteFunc(slices.Clone(rest), func(o Objection) bool { return !alike(o) })))
		rest = slices.DeleteFunc(slices.Clone(rest), alike)
	}
	return findings
}

func describe(alike []Objection) checks.Finding {
	var nodes, pods []string
	var latest time.Time
	for _, o := range alike {
		nodes = append(nodes, o.node)
		if o.pod != nil {
			pods = append(pods, o.pod.ID())
		}
		if o.hold.Reboot != nil && o.hold.Reboot.Deadline.After(latest) {
			latest = o.hold.Reboot.Deadline
		}
	}
	hold, some := alike[0].hold, words.Some(nodes)
	switch alike[0].cause {
	case commandRuns:
		return failure.BlockerWith(checks.NodeClaimed, nodes, fmt.Sprintf("A command of plan %s for %s is still running on this machine", hold.Plan, some),
			remedy.Text("try again once it has ended."), remedy.Taintctl("status", hold.Plan))
	case podRuns:
		return failure.BlockerWith(checks.NodeClaimed, nodes, fmt.Sprintf("A command of plan %s is still running on %s\nin pod %s", hold.Plan, some, words.Some(pods)),
			remedy.Text("try again once it has ended."), remedy.Taintctl("status", hold.Plan))
	case rebootDue:
		return failure.BlockerWith(checks.NodeClaimed, nodes,
			fmt.Sprintf("Plan %s has started a command that takes %s down, and that has yet to happen\nits timeout ends %s", hold.Plan, some, words.Moment(latest)),
			remedy.Text("try again after the reboot, or after that timeout. If none is coming, resume the plan with --retry-hooks, or reboot the node yourself."),
			remedy.Taintctl("status", hold.Plan))
	case reliedOn:
	}
	message := fmt.Sprintf("Plan %s relies on %s staying closed", hold.Plan, some)
	if hold.Reason != "" {
		message += "\n" + words.OneLine(hold.Reason)
	}
	return failure.BlockerWith(checks.NodeClaimed, nodes, message,
		remedy.Text("let that plan finish with it, or end the maintenance of every plan there:"), remedy.Taintctl(append([]string{"restore"}, nodes...)...))
}
