package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/report"
	"github.com/taintctl/taintctl/plan"
)

// exit is an exit code. As an error it means that the message has been printed already.
type exit int

//nolint:errname // They are named for the codes of the manual, and one is success.
const (
	exitDone exit = iota
	exitCouldNotWork
	exitUsage
	exitBlocked
	exitRolledBack
	exitStopped
)

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

func exitFor(outcome executor.Outcome) exit {
	switch outcome {
	case executor.Succeeded:
		return exitDone
	case executor.Failed:
		return exitCouldNotWork
	case executor.Refused:
		return exitUsage
	case executor.Blocked, executor.Declined:
		return exitBlocked
	case executor.RolledBack:
		return exitRolledBack
	default:
		return exitStopped
	}
}

// usagef makes an error that is the user's to fix, and so exits 2.
func usagef(format string, args ...any) error {
	return &executor.InputError{Err: fmt.Errorf(format, args...)}
}

// exitCode prints the error that a command ended with, unless it has been printed.
func (a *app) exitCode(cmd *cobra.Command, err error) int {
	if err == nil {
		return int(exitDone)
	}
	if code, ok := errors.AsType[exit](err); ok {
		return int(code)
	}
	a.printError(err)
	_, badPlan := errors.AsType[plan.Problems](err)
	_, badInput := errors.AsType[*executor.InputError](err)
	switch {
	case !a.parsed:
		if cmd.Name() == "help" {
			cmd = cmd.Root()
		}
		fmt.Fprintf(a.err, "See \"%s --help\".\n", cmd.CommandPath())
		return int(exitUsage)
	case badPlan, badInput:
		return int(exitUsage)
	default:
		return int(exitCouldNotWork)
	}
}

func (a *app) printError(err error) {
	var lines []report.Line
	for _, text := range report.CleanLines(err.Error()) {
		lines = append(lines, report.Line{Text: text})
	}
	// Editors and CI systems look for file:line:column at the start of a line.
	if _, badPlan := errors.AsType[plan.Problems](err); !badPlan && len(lines) > 0 {
		lines[0].Head = "error: "
	}
	_ = report.Write(a.err, a.invocation("").Adapt(lines))
}
