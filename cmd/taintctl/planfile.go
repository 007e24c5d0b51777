package main

import (
	"errors"
	"io"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/plan"
)

// stdinLimit is far above the loader's own limit, so that the loader reports a plan that is too large.
const stdinLimit = 64 << 20

// loadPlan reads the plan at the path, or on stdin for "-".
func (a *app) loadPlan(path string) (p *plan.Plan, err error) {
	if path == "-" {
		data, readErr := io.ReadAll(io.LimitReader(a.in, stdinLimit))
		if readErr != nil {
			return nil, usagef("reading the plan from stdin: %w", readErr)
		}
		p, err = plan.Parse(planName(path), data)
	} else {
		p, err = plan.Load(path)
	}
	if _, faulty := errors.AsType[plan.Problems](err); err != nil && !faulty {
		return nil, &executor.InputError{Err: err}
	}
	return p, err
}

// planName is what messages call the plan at the path.
func planName(path string) string {
	if path == "-" {
		return "<stdin>"
	}
	return path
}
