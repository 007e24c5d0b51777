package executor

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/plan"
)

func (f *forecast) missingExecutables() []checks.Finding {
	var commands [][]string
	for _, s := range stepsOf(f.plan.Steps, plan.StepRun) {
		commands = append(commands, s.Command)
	}
	for _, gate := range f.plan.Gates.Commands {
		commands = append(commands, gate.Command)
	}
	var findings []checks.Finding
	seen := map[string]bool{}
	for _, argv := range commands {
		_, err := process.Command{Argv: argv, Dir: f.plan.Dir}.Path()
		if err == nil || seen[argv[0]] {
			continue
		}
		seen[argv[0]] = true
		finding := checks.Finding{
			Code: checks.MissingExecutable, Severity: checks.Blocker, Nodes: []string{},
			Message: fmt.Sprintf("the plan runs %s, which is not executable", argv[0]),
			Fix:     "Make it executable.\nchmod +x " + argv[0],
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
			finding.Message = fmt.Sprintf("the plan runs %s, which was not found", argv[0])
			finding.Fix = "Install it or correct the name. A name with a slash is relative to the plan's folder, any other is looked for on the PATH, and no shell splits it."
		}
		findings = append(findings, finding)
	}
	return findings
}
