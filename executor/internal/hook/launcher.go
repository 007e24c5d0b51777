package hook

import (
	"context"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/hookpod"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/plan"
)

// Launcher runs a plan's programs for a node, on this machine or on that node.
type Launcher struct {
	Plan      *plan.Plan
	Processes *process.Runner
	Pods      *hookpod.Client
	Emit      func(event.Data)
}

// run returns the last lines of output. takesDown says that the program reboots or destroys the node. The witness may be empty.
func (l Launcher) run(ctx context.Context, node string, program plan.Program, takesDown bool, witness process.Witness) ([]string, error) {
	line := func(line string) { l.Emit(event.HookOutput{Node: node, Line: line}) }
	if program.Image != "" {
		return l.Pods.Run(ctx, node, program, takesDown, line)
	}
	return l.Processes.Run(ctx, process.Command{
		Argv: program.Command, Dir: l.Plan.Dir, Env: []string{"TAINTCTL_NODE=" + node, "TAINTCTL_PLAN=" + l.Plan.Name}, Line: line, Witness: witness,
	})
}
