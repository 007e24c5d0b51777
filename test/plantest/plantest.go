// Package plantest makes plans for unit tests.
package plantest

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/taintctl/taintctl/plan"
)

// Parse loads the plan "test", which taints the pool batch with dedicated=batch and has these further fields.
func Parse(t testing.TB, fields string) *plan.Plan {
	t.Helper()
	p, err := plan.Parse("plan.yaml", []byte("apiVersion: taintctl/v1\nkind: Plan\nname: test\ntaint: dedicated=batch\nnodes: {selector: pool=batch}\n"+fields))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// StepKinds lists, sorted, every kind of step that a plan may have.
func StepKinds(t testing.TB) []plan.StepKind {
	t.Helper()
	var schema struct {
		Properties struct {
			Steps struct {
				Items struct {
					AnyOf []struct {
						Enum       []plan.StepKind
						Properties map[plan.StepKind]json.RawMessage
					}
				}
			}
		}
	}
	if err := json.Unmarshal(plan.Schema(), &schema); err != nil {
		t.Fatal(err)
	}
	var accepted []plan.StepKind
	for _, form := range schema.Properties.Steps.Items.AnyOf {
		accepted = slices.AppendSeq(append(accepted, form.Enum...), maps.Keys(form.Properties))
	}
	slices.Sort(accepted)
	return slices.Compact(accepted)
}
