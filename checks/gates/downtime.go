package gates

import (
	"slices"
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Availability is how a workload with one replica stands.
type Availability struct {
	// Down says that it has no available replica. Stopped says that it has no Ready one either, and that this is the run's doing.
	Down, Stopped bool
	// InWave says that it has a pod on a node of the wave in progress.
	InWave bool
	// Since is when it came to be down or available, as far as its pods can say; zero if they cannot.
	Since time.Time
}

// OnlyReplicas judges the workloads with one replica that the run has moved, by top owner. An owner of several is down while any is.
func OnlyReplicas(in Input, waveNodes []string) map[cluster.Ref]Availability {
	owners := map[cluster.Ref]Availability{}
	for _, ref := range in.Touched {
		w := in.Baseline.Workload(in.Snapshot, ref)
		if !w.Replicated() || w.DesiredReplicas != 1 && in.Baseline.Ready[w.String()] != 1 {
			continue
		}
		expectation := in.Baseline.Expectation(in.Snapshot, w)
		// It was down before the run, or has been scaled to zero.
		if expectation.Ready == 0 {
			continue
		}
		next := availabilityOf(in, w, expectation)
		known, shared := owners[w.Top]
		if shared && !next.Stopped && (known.Down || !next.Down) {
			next = known
		}
		next.InWave = known.InWave || slices.ContainsFunc(expectation.Replicas, func(pod *cluster.Pod) bool { return slices.Contains(waveNodes, pod.Node) })
		owners[w.Top] = next
	}
	return owners
}

func availabilityOf(in Input, w *cluster.Workload, expectation Expectation) Availability {
	fellIll := slices.ContainsFunc(expectation.Bystanders, func(pod *cluster.Pod) bool { return !slices.Contains(in.Hooked, pod.Node) })
	down := Availability{Down: true, Stopped: !fellIll}
	for _, pod := range expectation.Replicas {
		switch {
		case w.Available(pod, in.Now):
			return Availability{Since: pod.ReadyChanged.Add(w.MinReady)}
		case pod.Serving():
			down.Stopped = false
		case pod.Created.After(in.Baseline.Taken) && pod.Created.After(down.Since):
			// A replacement is made as the old pod stops.
			down.Since = pod.Created
		}
	}
	return down
}
