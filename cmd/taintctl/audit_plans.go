package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/textfile"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

// loadPlans reads a plan, or all in a folder and below it. One that cannot be read is an error, since its nodes would go unwatched.
func loadPlans(root string) (plans []*plan.Plan, _ error) {
	paths, err := textfile.List(root)
	if err != nil {
		return nil, usagef("--plans: %w", err)
	}
	// The manual has people save the schema beside their plans.
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, ".schema.json") })
	if len(paths) == 0 {
		return nil, usagef("--plans %s holds no .yaml, .yml or .json file: give the folder of your plans", root)
	}
	var problems plan.Problems
	for _, path := range paths {
		p, err := plan.Load(path)
		if more, faulty := errors.AsType[plan.Problems](err); faulty {
			problems = append(problems, more...)
		} else if err != nil {
			return nil, usagef("--plans: %w", err)
		}
		plans = append(plans, p)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return plans, nil
}

// keepPlansFor drops the plans that are for another cluster. It names those that miss their nodes, as the plan of a pool at zero may.
func (a *app) keepPlansFor(src *source, in *audit.Input) error {
	if len(in.Plans) == 0 {
		return nil
	}
	if src.snapshot.Lacks(cluster.Nodes) {
		return usagef("--plans needs the nodes, which could not be read: ask for the right to list them")
	}
	in.Plans = slices.DeleteFunc(in.Plans, func(p *plan.Plan) bool {
		if src.isOtherThan(p.Context) {
			fmt.Fprintf(a.err, "The plan %s is left out, since it is for context %s.\n", p.Name, report.Clean(p.Context))
		} else if _, findings := precheck.Targets(p, src.snapshot); len(findings) > 0 {
			fmt.Fprintf(a.err, "In the plan %s: %s.\n", p.Name, report.CleanLines(findings[0].Message)[0])
		}
		return src.isOtherThan(p.Context)
	})
	if len(in.Plans) == 0 {
		return usagef("none of the plans is for context %q: pass --context, or other plans", src.config.Context)
	}
	return nil
}
