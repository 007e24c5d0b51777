package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// exitError is the error of a program that ran to its end, here or in a pod.
type exitError interface {
	error
	ExitCode() int
}

// declines reads the result of a when program: exit 0 takes the node, and exit 1 passes it over. Any other result is no answer.
func declines(result error) (declined, answered bool) {
	if result == nil {
		return false, true
	}
	exit, ran := errors.AsType[exitError](result)
	if ran && exit.ExitCode() == 1 {
		return true, true
	}
	return false, false
}

// PassedOver asks the program for all the nodes at once, with the gates watching, and returns those for which it exits 1.
func PassedOver(ctx context.Context, l Launcher, waiter *wait.Waiter, gates *monitor.Monitor, when plan.Program, nodes []string) (passed []string, _ error) {
	running, stop := context.WithCancel(ctx)
	var programs errgroup.Group
	var ended atomic.Int64
	declined := make([]bool, len(nodes))
	for i, node := range nodes {
		programs.Go(func() error {
			defer waiter.Wake()
			defer ended.Add(1)
			tail, err := l.run(running, node, when, false, "")
			var answered bool
			declined[i], answered = declines(err)
			// A node that has been deleted meanwhile needs no answer.
			if answered || gates.Nodes.Get(node) == nil {
				return nil
			}
			return failure.Because(event.ReasonHook, append([]string{fmt.Sprintf("when %s failed for %s: %v", words.Shell(when.Command...), node, err)}, tail...)...)
		})
	}
	timeout := l.Plan.Gates.Timeout
	waitErr := waiter.Until(ctx, wallclock.Now().Add(timeout), func(round *wait.Round) ([]event.Wait, error) {
		_, err := gates.Judge(round)
		if err != nil || int(ended.Load()) == len(nodes) {
			return nil, err
		}
		return []event.Wait{wait.For(event.ReasonHook, "%s to say whether to take %s", when.Command[0], words.Some(nodes))}, nil
	})
	stop()
	programErr := programs.Wait()
	if waitErr != nil || programErr != nil {
		waitErr = wait.Explain(waitErr, event.ReasonHook, "when gave no answer within "+words.Duration(timeout))
		return nil, cmp.Or(context.Cause(ctx), waitErr, programErr)
	}
	for i, node := range nodes {
		if declined[i] {
			passed = append(passed, node)
		}
	}
	return passed, nil
}
