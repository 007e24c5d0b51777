package precheck

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
)

// serviceLoss is what one wave takes from a Service.
type serviceLoss struct {
	service *cluster.Service
	// moved has the Ready pods that it is without for a time, and down those of them that do not come back in this wave.
	moved, down []*displacedPod
}

// lossesOf leaves out the Services that stand and fall with one workload.
func lossesOf(s *cluster.Snapshot, displaced []*displacedPod) []*serviceLoss {
	var losses []*serviceLoss
	byService := map[*cluster.Service]*serviceLoss{}
	for _, d := range displaced {
		if !d.pod.Ready || d.pod.Terminating || d.next == nil || d.origin.Declared {
			continue
		}
		for _, svc := range s.ServicesOf(d.origin) {
			if !d.move.Costs(s, svc) || s.Mirrors(svc, d.workload) {
				continue
			}
			loss := byService[svc]
			if loss == nil {
				loss = &serviceLoss{service: svc}
				byService[svc], losses = loss, append(losses, loss)
			}
			loss.moved = append(loss.moved, d)
			if d.staysDown() {
				loss.down = append(loss.down, d)
			}
		}
	}
	return losses
}

// checkServices reports a Service that the wave would leave with no Ready pod. It comes before the wave's own losses are counted in the account.
func checkServices(s *cluster.Snapshot, account *replicaAccount, displaced []*displacedPod, found *findingSet) {
	for _, loss := range lossesOf(s, displaced) {
		endpoints, first := account.endpoints(loss.service), loss.moved[0]
		switch {
		case endpoints.Size == 1:
			found.add(checks.Downtime, warning, first.workload, first.origin, func() message { return describeOnlyPod(loss.service, first) })
		case endpoints.Last():
			found.add(checks.LastReplica, blocker, first.workload, first.origin, func() message {
				return message{
					says:  "has " + first.origin.Name + ", the last Ready pod of " + loss.service.String() + ", which a drain never evicts",
					fix:   remedy.Text("get another of that Service's pods Ready first."),
					waive: acceptOutage,
				}
			})
		case len(loss.down) >= endpoints.Available:
			// Any of them may be the last to go.
			for _, d := range loss.down {
				found.add(checks.LastReplica, blocker, d.workload, d.origin, func() message { return describeEmptied(loss) })
			}
		}
	}
}

// endpoints is how the Service stands once its starting pods are Ready, less those that earlier waves have left down.
func (a *replicaAccount) endpoints(svc *cluster.Service) (e move.Endpoints) {
	for _, pod := range a.snapshot.ReplicasBehind(svc) {
		w := a.snapshot.WorkloadOf(pod)
		coming := !pod.Serving() && w.DesiredReplicas >= 0 && a.recovery.expected(pod)
		if pod.Release == nil && (!pod.Terminating || coming) {
			e.Size++
		}
		if (pod.Serving() || coming || a.regained.Has(pod)) && !a.isDown(pod) {
			e.Available++
		}
	}
	return e
}

func describeOnlyPod(svc *cluster.Service, d *displacedPod) message {
	return message{
		says:   "has a Service that is down while one pod moves",
		detail: []string{d.origin.Name + " is the only pod of " + svc.String()},
		fix:    remedy.Text("nothing, if its clients can wait. If it is a primary, switch over first."),
	}
}

func describeEmptied(loss *serviceLoss) message {
	msg := message{
		says:  "would leave " + loss.service.String() + " with no Ready pod: none of its " + words.Count(len(loss.down), "pod") + " can run elsewhere",
		fix:   remedy.Text("give one of them another node to run on."),
		waive: acceptOutage,
	}
	if nodes := nodesWaitedFor(loss.down); len(nodes) > 1 {
		msg.detail, msg.fix = []string{"one batch holds them all: " + words.Some(nodes)}, keepApart()
	}
	return msg
}

// nodesWaitedFor lists the nodes whose return the pods wait for.
func nodesWaitedFor(displaced []*displacedPod) (nodes []string) {
	for _, d := range displaced {
		if d.outcome == waitsForNode {
			nodes = append(nodes, d.drainedNode())
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func keepApart() remedy.Phrase {
	return remedy.PlanOnly("set batch: auto on the each, which keeps them apart.")
}
