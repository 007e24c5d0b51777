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

// PassedOver asks the program for all the nodes at once, with the gates watching, and returns those for which it exits 1.
func PassedOver(ctx context.Context, l Launcher, waiter *wait.Waiter, gates *monitor.Monitor, when plan.Program, nodes []string) (passed []string, _ error) {
	running, stop := context.WithCancel(ctx)
	var g errgroup.Group
	var answered atomic.Int64
	declined := make([]bool, len(nodes))
	for i, node := range nodes {
		g.Go(func() error {
			defer waiter.Wake()
			defer answered.Add(1)
			tail, err := l.run(running, node, when, false)
			if exit, ok := errors.AsType[exitError](err); err == nil || ok && exit.ExitCode() == 1 {
				declined[i] = err != nil
				return nil
			}
			// A node that has been deleted meanwhile needs no answer.
			if gates.Nodes.Get(node) == nil {
				return nil
			}
			return failure.Because(event.ReasonHook, append([]string{fmt.Sprintf("when %s failed for %s: %v", words.Shell(when.Command...), node, err)}, tail...)...)
		})
	}
	timeout := l.Plan.Gates.Timeout
	err := waiter.Until(ctx, wallclock.Now().Add(timeout), func(round *wait.Round) ([]event.Wait, error) {
		if _, err := gates.Judge(round); err != nil || int(answered.Load()) == len(nodes) {
			return nil, err
		}
		return []event.Wait{wait.For(event.ReasonHook, "%s to say whether to take %s", when.Command[0], words.Some(nodes))}, nil
	})
	stop()
	if err := cmp.Or(wait.Explain(err, event.ReasonHook, "when gave no answer within "+words.Duration(timeout)), g.Wait()); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	for i, node := range nodes {
		if declined[i] {
			passed = append(passed, node)
		}
	}
	return passed, nil
}
