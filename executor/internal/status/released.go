package status

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/retry"
)

// addReleased gives each unfinished run that no process drives its released pods. A run does not finish while it has any.
func addReleased(ctx context.Context, store state.Store, statuses []event.Status, records map[string]state.Stored, marked map[string][]*corev1.Node) error {
	abandoned := map[string]*event.Status{}
	var nodes []string
	for i, s := range statuses {
		if s.State != event.StateStopped && s.State != event.StateInterrupted && s.State != event.StateUnknown {
			continue
		}
		abandoned[s.Name] = &statuses[i]
		if record := records[s.Name].Record; record != nil {
			nodes = append(nodes, record.Targets...)
		}
		for _, node := range marked[s.Name] {
			nodes = append(nodes, node.Name)
		}
	}

	pods, err := retry.Get(ctx, store.Retry, func(ctx context.Context) ([]*cluster.Pod, error) { return live.ReleasedOn(ctx, store.API, nodes) })
	// A role that may read only records and nodes still gets the rest.
	if apierrors.IsForbidden(err) {
		return nil
	}
	for _, pod := range pods {
		if s := abandoned[pod.Release.Plan]; s != nil {
			s.Released = append(s.Released, event.ReleasedPod{Pod: pod.ID(), Node: pod.Node})
		}
	}
	return err
}
