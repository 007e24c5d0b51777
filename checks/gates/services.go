package gates

import (
	"maps"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
)

// Served is what a Service had when the run set out to move one of its pods.
type Served struct {
	// Selector tells whether it has since been pointed at other pods.
	Selector map[string]string `json:"selector"`
	Owners   []ServedBy        `json:"owners"`
}

// ServedBy is the direct owner of some of a Service's pods.
type ServedBy struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Pods counts those pods, and Wanted all that the owner wanted, or is -1 if it does not say.
	Pods   int `json:"pods"`
	Wanted int `json:"wanted"`
}

// ServiceExpectation is what a Service has, and should have.
type ServiceExpectation struct {
	// Replicas are its unfinished ones, as they are now.
	Replicas []*cluster.Pod
	// Size is how many it has when none is moving.
	Size int
	// Workloads are those that its pods come from.
	Workloads []*cluster.Workload
}

// ServicesToKeep lists the pod's Services, but for those that are kept available by keeping its workload so.
func (b *Baseline) ServicesToKeep(s *cluster.Snapshot, pod *cluster.Pod) []*cluster.Service {
	return slices.DeleteFunc(s.ServicesOf(pod), func(svc *cluster.Service) bool {
		return len(b.servedBy(svc)) == 0 && s.Mirrors(svc, s.WorkloadOf(pod))
	})
}

// CoverServices notes what the Services have of a pod that is to be moved, so that they are not taken
// for smaller while its replacement has yet to be made or labelled. It reports whether that is news.
func (b *Baseline) CoverServices(s *cluster.Snapshot, pod *cluster.Pod) (changed bool) {
	for _, svc := range b.ServicesToKeep(s, pod) {
		live := slices.DeleteFunc(s.ReplicasBehind(svc), func(pod *cluster.Pod) bool { return pod.Terminating || pod.Release != nil })
		// In a failover, the old primary may still have its label.
		if len(live) < b.owedTo(s, svc) || move.CountReplicas(s.WorkloadOf(pod), live, b.Taken).Ready < 2 {
			continue
		}
		served := Served{Selector: svc.Selector}
		for _, pod := range live {
			// The pods come owner by owner.
			if last := len(served.Owners) - 1; last < 0 || served.Owners[last].ref(svc) != pod.Owner {
				served.Owners = append(served.Owners, ServedBy{Kind: pod.Owner.Kind, Name: pod.Owner.Name, Wanted: s.DesiredBy(pod.Owner)})
			}
			served.Owners[len(served.Owners)-1].Pods++
			if w := s.WorkloadOf(pod); b.pods[w.Ref] == nil {
				b.Cover(s, w)
			}
		}
		if b.Services == nil {
			b.Services = map[string]Served{}
		}
		changed = changed || !slices.Equal(b.servedBy(svc), served.Owners)
		b.Services[svc.ID()] = served
	}
	return changed
}

// ServiceExpectation compares the Service with its baseline.
func (b *Baseline) ServiceExpectation(s *cluster.Snapshot, svc *cluster.Service) ServiceExpectation {
	e := ServiceExpectation{Replicas: s.ReplicasBehind(svc)}
	workloads := map[cluster.Ref]*cluster.Workload{}
	for _, pod := range e.Replicas {
		w := s.WorkloadOf(pod)
		workloads[w.Ref] = w
		// A ReplicaSet has made the replacement of such a pod already.
		if pod.Release == nil && (!pod.Terminating || pod.Owner.Kind != cluster.KindReplicaSet) {
			e.Size++
		}
	}
	for _, owner := range b.servedBy(svc) {
		if w := b.Workload(s, s.WorkloadRef(owner.ref(svc))); w != nil {
			workloads[w.Ref] = w
		}
	}
	e.Size, e.Workloads = max(e.Size, b.owedTo(s, svc)), slices.Collect(maps.Values(workloads))
	return e
}

// owedTo counts the pods that the Service had, less those that their owners no longer want.
func (b *Baseline) owedTo(s *cluster.Snapshot, svc *cluster.Service) (pods int) {
	for _, owner := range b.servedBy(svc) {
		unwanted := owner.Wanted - s.DesiredBy(owner.ref(svc))
		if owner.Wanted < 0 {
			unwanted = b.Expectation(s, b.Workload(s, owner.ref(svc))).Removed
		}
		pods += max(0, owner.Pods-max(0, unwanted))
	}
	return pods
}

func (b *Baseline) servedBy(svc *cluster.Service) []ServedBy {
	if served := b.Services[svc.ID()]; maps.Equal(served.Selector, svc.Selector) {
		return served.Owners
	}
	return nil
}

func (o ServedBy) ref(svc *cluster.Service) cluster.Ref {
	return cluster.Ref{Kind: o.Kind, Namespace: svc.Namespace, Name: o.Name}
}
