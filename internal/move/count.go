package move

import (
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Count is how some replicas of a workload stand. Each number includes the next.
type Count struct {
	// Live counts those that have not finished and are not terminating.
	Live  int
	Ready int
	// Available counts those that have been Ready for the workload's minReadySeconds.
	Available int
}

// CountReplicas goes by the pods, since a controller's status lags behind them. The time is by the API server's clock.
func CountReplicas(w *cluster.Workload, replicas []*cluster.Pod, now time.Time) Count {
	var count Count
	for _, pod := range replicas {
		if !pod.Terminating && !pod.Finished() {
			count.Live++
		}
		if pod.Serving() {
			count.Ready++
		}
		if w.Available(pod, now) {
			count.Available++
		}
	}
	return count
}
