package move

import (
	"github.com/taintctl/taintctl/internal/cluster"
)

// Endpoints is how a Service stands just before one of its Ready pods is moved.
type Endpoints struct {
	// Size is how many replicas it has when none is moving, and Available how many it has now, that pod included.
	Size, Available int
	// Coming counts the replicas that its workloads are expected to get back.
	Coming int
}

// Last reports whether the pod is the only available one of a Service that is meant to have several. No drain moves it without a waiver.
func (e Endpoints) Last() bool { return e.Available <= 1 && e.Size > 1 }

// AtPace reports whether the pod must wait for a replacement. A Service gets the pace of the pod's workload, or its share
// of that if it has only some of the workload's pods. The budget is the pod's own, or nil.
func (e Endpoints) AtPace(w *cluster.Workload, wanted int, budget *cluster.Budget) bool {
	pace := Pace(w, budget)
	if e.Size < wanted {
		pace = max(1, pace*e.Size/wanted)
	}
	return min(e.Size-e.Available, e.Coming) >= pace
}

// Costs reports whether the move leaves the Service, which selects its pod, with a replica fewer for a time.
// A surge does so only if the Service goes by a label that the replacement is not made with.
func (m Move) Costs(s *cluster.Snapshot, svc *cluster.Service) bool {
	if m.Role != cluster.Replica || m.Workload.Grouped {
		return false
	}
	return m.Method.Paced || m.Method.HoldsRoom && !s.SelectsNext(svc, m.Workload)
}
