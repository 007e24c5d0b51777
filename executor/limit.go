package executor

import (
	"context"
	"slices"

	"github.com/taintctl/taintctl/executor/event"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// limiter keeps limits.maxUnavailable.
type limiter struct {
	plan    *plan.Plan
	targets []string
	nodes   *nodes.Cache
	waiter  *wait.Waiter
	monitor *monitor.Monitor
}

// admit returns as many of the batch's nodes as may go out, and waits if that is none.
func (l limiter) admit(ctx context.Context, batch []string) ([]string, error) {
	if l.plan.Limits.MaxUnavailable == nil || len(batch) == 0 {
		return batch, nil
	}
	limit, timeout := l.plan.Limits.MaxUnavailable.Floor(len(l.targets)), l.plan.Gates.Timeout
	var admitted []string
	err := l.waiter.Until(ctx, wallclock.Now().Add(timeout), func(round *wait.Round) ([]event.Wait, error) {
		if verdict, err := l.monitor.Judge(round); err != nil || verdict.Unknown {
			return verdict.Waits(), err
		}
		out := unavailable(l.nodes.List(l.targets))
		admitted = withinLimit(batch, out, limit)
		if len(admitted) > 0 {
			return nil, nil
		}
		return []event.Wait{wait.For(event.ReasonLimit, "a node to come back: maxUnavailable is %d, with %s cordoned or not Ready", limit, words.Some(out))}, nil
	})
	return admitted, wait.Explain(err, event.ReasonLimit, "the next batch could not start within "+words.Duration(timeout))
}

func unavailable(nodes []*corev1.Node) []string {
	var out []string
	for _, node := range nodes {
		if node.Spec.Unschedulable || !cluster.Ready(node) {
			out = append(out, node.Name)
		}
	}
	return out
}

// withinLimit returns the first of the batch's nodes that can join those that are out. One that is out already adds nothing to the count.
func withinLimit(batch, out []string, limit int) []string {
	var admitted []string
	room := limit - len(out)
	for _, name := range batch {
		if slices.Contains(out, name) {
			admitted = append(admitted, name)
		} else if room > 0 {
			admitted = append(admitted, name)
			room--
		}
	}
	return admitted
}
