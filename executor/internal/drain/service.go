package drain

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/waiver"
)

// servicePacer keeps up the Services that have only some of a workload's pods, or those of several, for one decision.
type servicePacer struct {
	*pacer
	expectations map[*cluster.Service]gates.ServiceExpectation
	// due has the pods whose move begins or goes on with this decision.
	due map[*task]bool
}

func newServicePacer(p *pacer) *servicePacer {
	return &servicePacer{pacer: p, expectations: map[*cluster.Service]gates.ServiceExpectation{}, due: map[*task]bool{}}
}

// servicesToKeep lists the Services that the pod's move would leave short.
func (p *Pods) servicesToKeep(snapshot *cluster.Snapshot, m move.Move) []*cluster.Service {
	return slices.DeleteFunc(p.record.Baseline.ServicesToKeep(snapshot, m.Pod), func(svc *cluster.Service) bool { return !m.Costs(snapshot, svc) })
}

// serviceWait keeps one of each Service's pods available, and takes the others at a pace. A released pod has had its turn at that.
func (p *servicePacer) serviceWait(next candidate) (event.Wait, bool) {
	t, w := next.task, next.task.workload()
	if !t.servingReplica() {
		return event.Wait{}, false
	}
	for _, svc := range p.pods.servicesToKeep(p.snapshot, t.move) {
		switch endpoints := p.endpoints(svc, t); {
		case endpoints.Last() && waiver.For(p.pods.rules.Plan, checks.LastReplica, w) == nil:
			return wait.For(event.ReasonPace, "another pod of %s to be Ready: %s is its last", svc.Ref, t.pod().Name), true
		case !t.overlaps() && !p.hasOnly(svc, w) && endpoints.AtPace(w, p.count(w).Wanted, next.budget()):
			return wait.For(event.ReasonPace, "%s to have its pods again (%d of %d) before the next goes", svc.Ref, endpoints.Available, endpoints.Size), true
		}
	}
	return event.Wait{}, false
}

// keptServices lists those of the pod's Services that have another available pod, which its move counts on.
func (p *servicePacer) keptServices(t *task) []*cluster.Service {
	return slices.DeleteFunc(p.pods.servicesToKeep(p.snapshot, t.move), func(svc *cluster.Service) bool {
		return p.endpoints(svc, t).Available <= 1
	})
}

func (p *servicePacer) expectation(svc *cluster.Service) gates.ServiceExpectation {
	if _, known := p.expectations[svc]; !known {
		p.expectations[svc] = p.pods.record.Baseline.ServiceExpectation(p.snapshot, svc)
	}
	return p.expectations[svc]
}

// hasOnly reports whether the Service has as many pods as the workload, and no other's. The workload's own pace is then enough.
func (p *servicePacer) hasOnly(svc *cluster.Service, w *cluster.Workload) bool {
	e := p.expectation(svc)
	return len(e.Workloads) == 1 && e.Size >= p.count(w).Wanted
}

// endpoints is how the Service stands before the task's pod goes.
func (p *servicePacer) endpoints(svc *cluster.Service, t *task) move.Endpoints {
	e := p.expectation(svc)
	endpoints := move.Endpoints{Size: e.Size, Available: 1}
	for _, pod := range e.Replicas {
		other := p.pods.all[pod.UID]
		lost := other != nil && (other.phase.going() || (other.phase.begun() || p.due[other]) && other.move.Costs(p.snapshot, svc))
		switch {
		case other == t:
		case lost && other.move.Method.HoldsRoom:
			endpoints.Coming++
		case !lost && p.snapshot.WorkloadOf(pod).Available(pod, p.now):
			endpoints.Available++
		}
	}
	for _, w := range e.Workloads {
		// An ordered StatefulSet makes no new pod while one is Pending.
		if count := p.count(w); !w.Ordered || count.Excused == 0 {
			endpoints.Coming += max(0, count.Expected-count.Excused-count.Available)
		}
	}
	// The pod must not wait for itself.
	if t.phase.going() || !t.workload().Available(t.pod(), p.now) {
		endpoints.Coming--
	}
	return endpoints
}

// coverServices has the record note what the Services of these pods have, and reports whether it must be stored before they go.
func (p *Pods) coverServices(snapshot *cluster.Snapshot, due []candidate) (changed bool) {
	for _, c := range due {
		if len(c.task.shares) > 0 && !c.task.phase.begun() {
			changed = p.record.Baseline.CoverServices(snapshot, c.task.pod()) || changed
		}
	}
	return changed
}
