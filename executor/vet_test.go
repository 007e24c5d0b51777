package executor_test

import (
	"errors"
	"strings"
	"testing"
	"time"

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
		"unknown step":     func(p *plan.Plan) *plan.Plan { p.Steps = []plan.Step{{Kind: "delete"}}; return p },
	} {
		p := change(loadExample(t))
		_, err := executor.Check(t.Context(), executor.Config{}, p, executor.CheckOptions{Snapshot: "testdata/cluster.yaml"})
		if _, refused := errors.AsType[*executor.InputError](err); !refused || !strings.Contains(err.Error(), says) {
			t.Errorf("Check gave %v, want an InputError that says %q", err, says)
		}
		run := executor.Rollout(t.Context(), executor.Config{}, p, executor.RolloutOptions{Confirmed: true})
		run.Abort()
		if got := run.Result(); got.Outcome != executor.Refused || got.Cause.Reason != executor.ReasonPlan || !strings.Contains(got.Cause.Message, says) {
			t.Errorf("Rollout gave %s and %v, want a refusal that says %q", got.Outcome, got.Cause, says)
		}
	}
}

func TestAPlanThatAProgramBuiltIsChecked(t *testing.T) {
	p := &plan.Plan{
		Name: "built", Taints: []plan.Taint{{Key: "maintenance"}}, Nodes: plan.Nodes{Names: []string{"n1"}},
		Steps: []plan.Step{{Kind: plan.StepDrain}}, Dir: t.TempDir(),
	}
	preview, err := executor.Check(t.Context(), executor.Config{}, p, executor.CheckOptions{Snapshot: "testdata/cluster.yaml"})
	if err != nil {
		t.Fatal(err)
	}
	if drain := preview.Waves[0].Action; drain.Effect != corev1.TaintEffectNoSchedule || drain.Timeout != 15*time.Minute || preview.Plan.Dir != p.Dir {
		t.Errorf("got the step %+v in %s, want a drain with its defaults in the plan's folder", drain, preview.Plan.Dir)
	}
	if len(preview.Moves) != 1 {
		t.Errorf("got the moves %v, want one", preview.Moves)
	}
}

func TestAClientWithNoServerIsAnErrorAndNoPanic(t *testing.T) {
	for _, client := range []kubernetes.Interface{nil, kubernetes.New((*rest.RESTClient)(nil))} {
		ctx, c, p := t.Context(), executor.Config{Client: client}, loadExample(t)
		_, checked := executor.Check(ctx, c, p, executor.CheckOptions{})
		_, listed := executor.Runs(ctx, c)
		for call, err := range map[string]error{
			"Check": checked, "Runs": listed, "Steer": executor.Steer(ctx, c, p.Name, executor.Pause),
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
