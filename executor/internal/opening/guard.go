package opening

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// Guard judges each patch just before it is sent. The patch carries the node's version, so no hold can come in between.
type Guard struct {
	Opener  Opener
	Cluster *live.Watcher
	Clock   *wallclock.Server
}

// Check returns a blocker if the edit would open the node too soon.
func (g Guard) Check(ctx context.Context, before, after *corev1.Node) error {
	if !before.Spec.Unschedulable && len(before.Spec.Taints)+len(mark.Plans(before)) == 0 {
		return nil
	}
	objections := g.objections(before, after)
	// The watch may still show a pod that has ended.
	if slices.ContainsFunc(objections, func(o Objection) bool { return o.cause == podRuns }) {
		if err := g.Cluster.Sync(ctx, live.Scope{PodsOn: []string{before.Name}}); err != nil {
			return err
		}
		objections = g.objections(before, after)
	}
	return failure.Blocked(Findings(objections))
}

func (g Guard) objections(before, after *corev1.Node) (found []Objection) {
	g.Cluster.View(func(snapshot *cluster.Snapshot) { found = g.Opener.Objections(snapshot, before, after, g.Clock.Now()) })
	return found
}
