package executor_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/executor/event"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/plan"
)

func loadExample(t *testing.T) *plan.Plan {
	t.Helper()
	p, err := plan.Load("../examples/plans/reserve-batch-pool.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAPlanThatAProgramChangedObeysTheRulesOfAFile(t *testing.T) {
	for says, change := range map[string]func(*plan.Plan) *plan.Plan{
		"there is no plan":    func(*plan.Plan) *plan.Plan { return nil },
		"name is missing":     func(*plan.Plan) *plan.Plan { return &plan.Plan{} },
		"taint is missing":    func(p *plan.Plan) *plan.Plan { p.Taints = nil; return p },
		"no nodes are chosen": func(p *plan.Plan) *plan.Plan { p.Nodes = plan.Nodes{}; return p },
		"NoExecute deletes pods": func(p *plan.Plan) *plan.Plan {
			p.Steps = []plan.Step{{Kind: plan.StepTaint, Effect: corev1.TaintEffectNoExecute}}
			return p
		},
		"cannot be waived": func(p *plan.Plan) *plan.Plan { p.Allow = []plan.Waiver{{Finding: "node-claimed"}}; return p },
		"Steps[0].Nodes": func(p *plan.Plan) *plan.Plan {
			p.Steps = []plan.Step{{Kind: plan.StepRun, Command: []string{"patch"}, Timeout: time.Hour, Nodes: plan.Amount{Value: 1}}}
			return p
		},
		"Steps[0].Steps": func(p *plan.Plan) *plan.Plan {
			p.Steps = []plan.Step{{Kind: plan.StepEach, Steps: []plan.Step{{Kind: plan.StepUntaint, Batch: plan.Amount{Value: 1}}}}}
			return p
		},
		"Steps[0].Effect and Steps[0].Timeout": func(p *plan.Plan) *plan.Plan { p.Steps = []plan.Step{{Kind: plan.StepDrain}}; return p },
		"Allow[0].Workloads": func(p *plan.Plan) *plan.Plan {
			p.Allow = []plan.Waiver{{Finding: "local-data", Workloads: plan.Globs{}}}
			return p
		},
		"unknown step": func(p *plan.Plan) *plan.Plan { p.Steps = []plan.Step{{Kind: "delete"}}; return p },
	} {
		p := change(loadExample(t))
		_, err := executor.Check(t.Context(), executor.Config{}, p, executor.CheckOptions{Snapshot: "testdata/cluster.yaml"})
		if _, refused := errors.AsType[*event.InputError](err); !refused || !strings.Contains(err.Error(), says) {
			t.Errorf("Check gave %v, want an InputError that says %q", err, says)
		}
		run := executor.Rollout(t.Context(), executor.Config{}, p, executor.RolloutOptions{Confirmed: true})
		run.Abort()
		if got := run.Result(); got.Outcome != event.Refused || got.Cause.Reason != event.ReasonPlan || !strings.Contains(got.Cause.Message, says) {
			t.Errorf("Rollout gave %s and %v, want a refusal that says %q", got.Outcome, got.Cause, says)
		}
	}
}

func TestAProgramMayChangeAPlanThatItLoaded(t *testing.T) {
	p := loadExample(t)
	p.Nodes, p.Steps, p.Dir = plan.Nodes{Names: []string{"n2"}}, p.Steps[:2], t.TempDir()
	preview, err := executor.Check(t.Context(), executor.Config{}, p, executor.CheckOptions{Snapshot: "testdata/cluster.yaml"})
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(preview.Plan, p) || !slices.Equal(preview.Nodes, []string{"n2"}) {
		t.Errorf("got the plan %+v for %v, want the plan as it was changed", preview.Plan, preview.Nodes)
	}
}

func TestAClientWithNoServerIsAnErrorAndNoPanic(t *testing.T) {
	for _, client := range []kubernetes.Interface{nil, kubernetes.New((*rest.RESTClient)(nil))} {
		ctx, c, p := t.Context(), executor.Config{Client: client}, loadExample(t)
		_, checked := executor.Check(ctx, c, p, executor.CheckOptions{})
		_, listed := executor.Runs(ctx, c)
		for call, err := range map[string]error{
			"Check": checked, "Runs": listed, "Steer": executor.Steer(ctx, c, p.Name, event.Pause),
			"Rollout":  executor.Rollout(ctx, c, p, executor.RolloutOptions{}).Result().Cause,
			"Rollback": executor.Rollback(ctx, c, p.Name, executor.RollbackOptions{}).Result().Cause,
			"Follow":   executor.Follow(ctx, c, p.Name).Result().Cause,
		} {
			if err == nil || !strings.Contains(err.Error(), "not connected to an API server") {
				t.Errorf("%s with the client %T gave %v", call, client, err)
			}
		}
	}
}
