package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

// rolloutAll runs the plans of one command in order. None is begun if a later one is blocked already.
func (a *app) rolloutAll(ctx context.Context, plans []*plan.Plan, f *runFlags, called report.Invocation) error {
	if !f.dryRun {
		for _, p := range plans[1:] {
			if err := a.checkAhead(ctx, p, f, called); err != nil {
				return err
			}
		}
	}
	for _, p := range plans {
		changed, err := a.rollout(ctx, p, f, called)
		if err == nil || errors.Is(err, exitDone) {
			if changed {
				called.Earlier = append(called.Earlier, p.Name)
			}
			continue
		}
		if len(called.Earlier) == 0 {
			return err
		}
		// Every other code promises that the nodes are as the command found them.
		if _, printed := errors.AsType[exit](err); !printed {
			a.printError(err)
		}
		return exitStopped
	}
	return nil
}

// checkAhead ends the command as the plan's own run would, if the plan is blocked.
func (a *app) checkAhead(ctx context.Context, p *plan.Plan, f *runFlags, called report.Invocation) error {
	config, err := a.connect()
	if err != nil {
		return err
	}
	preview, err := executor.Check(ctx, config, p, executor.CheckOptions{Amend: f.options.Amend, Progress: a.loadingProgress()})
	if err != nil || preview.Verdict != checks.Blocked {
		return err
	}
	preview.Findings = called.AdaptFindings(preview.Findings)
	result := executor.Result{Outcome: event.Blocked, Name: p.Name}
	lines, out := slices.Concat(called.Preview(*preview), []report.Line{{}}, report.Summary(result, called)), a.out
	if f.output.name == formatJSON {
		for _, data := range []executor.EventData{*preview, result} {
			if err := report.JSONLine(a.out, executor.Event{Time: time.Now(), Data: data}); err != nil {
				return err
			}
		}
		lines, out = report.Summary(result, called), a.err
	}
	_ = report.Write(out, lines)
	return exitBlocked
}
