package drain

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/plan"
)

// Pods is the state of one drain: the pods that must leave, and how far each has come. It makes no request.
type Pods struct {
	plan   *plan.Plan
	wave   plan.Wave
	record *state.Record
	emit   func(event.Data)
	// began is when the pods' own time to leave began, and resumed says that an earlier process may have done part of the wave.
	began   time.Time
	resumed bool

	// all has every pod that has had to leave, and present lists those that are still there.
	all     map[types.UID]*eviction
	present []*eviction
	// seen has every pod that a check has covered, whether it leaves or stays.
	seen map[types.UID]bool
	// peak is the most Ready replicas that each workload has been seen with.
	peak    map[cluster.Ref]int
	budgets map[cluster.Ref]budgetUse
	// removedAt is when each custom controller was first seen to have removed a pod.
	removedAt map[cluster.Ref]time.Time
	// contended has, by turnKey, the workloads that another run has been moving.
	contended  map[string]bool
	room       room
	scaling    scaling
	departures departures
}

// NewPods returns the state of a drain whose nodes were closed to new pods at that time.
func NewPods(p *plan.Plan, wave plan.Wave, record *state.Record, resumed bool, began time.Time, emit func(event.Data)) *Pods {
	return &Pods{
		plan: p, wave: wave, record: record, emit: emit, began: began, resumed: resumed,
		all: map[types.UID]*eviction{}, seen: map[types.UID]bool{}, peak: map[cluster.Ref]int{}, budgets: map[cluster.Ref]budgetUse{},
		removedAt: map[cluster.Ref]time.Time{}, contended: map[string]bool{}, room: newRoom(wave, record.RemainingWaves(p)), departures: departures{},
	}
}

// Any reports whether any pod has had to leave.
func (p *Pods) Any() bool { return len(p.all) > 0 }

// update lists the pods that have yet to leave, and reports whether there is news that no check has covered.
func (p *Pods) update(snapshot *cluster.Snapshot) (unchecked bool) {
	var present []*eviction
	touched := map[cluster.Ref]bool{}
	// The pods of a node that has been deleted linger for a while, and can be neither evicted nor waited for.
	for _, node := range names.Without(p.wave.Nodes, p.record.Gone) {
		for _, pod := range snapshot.PodsOn(node) {
			e, news := p.track(snapshot, pod)
			if unchecked = unchecked || news; e == nil {
				continue
			}
			if present = append(present, e); news && e.role == cluster.Replica && !touched[e.workload.Ref] {
				touched[e.workload.Ref] = true
				p.record.Touch(snapshot, e.workload)
			}
		}
	}
	p.setPresent(snapshot, present)
	return unchecked
}

// dropDeparted is the part of update that needs no check, for a drain that is paused or over.
func (p *Pods) dropDeparted(snapshot *cluster.Snapshot) {
	p.setPresent(snapshot, slices.DeleteFunc(slices.Clone(p.present), func(e *eviction) bool {
		pod := current(snapshot, e.pod)
		return pod == nil || pod.Finished()
	}))
}

// track is update for one pod. The eviction is nil for a pod that stays.
func (p *Pods) track(snapshot *cluster.Snapshot, pod *cluster.Pod) (_ *eviction, news bool) {
	workload := snapshot.WorkloadOf(pod)
	fate := podfilter.FateOf(p.plan, p.wave.Action, snapshot, workload, pod)
	e, arrived := p.all[pod.UID], !p.seen[pod.UID]
	p.seen[pod.UID] = true
	switch {
	case e == nil && (!fate.Leaves || p.landedBack(snapshot, pod, workload)):
		// NoExecute deletes DaemonSet pods, but only those that a check has named.
		return nil, arrived && p.wave.Action.Effect == corev1.TaintEffectNoExecute && workload.Kind == cluster.KindDaemonSet
	case e == nil:
		e, news = &eviction{volumes: volumesOf(snapshot, pod)}, true
		p.all[pod.UID] = e
		p.departures.expect(snapshot, workload)
	case pod.Finished() || !fate.Leaves && !e.sent():
		return nil, false
	case !e.sent():
		// While it waits its turn it may opt out of eviction, or the watch may catch up with its owner.
		news = !maps.Equal(e.pod.Marks, pod.Marks) || e.workload.Deleted != workload.Deleted
	}
	if e.pod, e.workload = pod, workload; e.sent() {
		return e, news
	}
	e.fate = fate
	// A replica stays one when its operator lifts the budget that made it so.
	if e.role != cluster.Replica || workload.Deleted {
		e.role = snapshot.RoleOf(pod)
	}
	shared := workload.DesiredReplicas != 1 || workload.OnlyReplicaOfOwner()
	e.needsTurn = e.needsTurn || e.role == cluster.Replica && shared && !guarded(workload, snapshot.BudgetsOf(pod))
	return e, news
}

// landedBack recognises the replacement of an evicted pod on a node that could not keep it off. Evicting it too would never end.
func (p *Pods) landedBack(snapshot *cluster.Snapshot, pod *cluster.Pod, w *cluster.Workload) bool {
	perNode := snapshot.RoleOf(pod) == cluster.PerNode
	bypasses := perNode || w.Template != nil && w.Template.Spec.NodeName != ""
	if !bypasses && !podfilter.ToleranceOf(pod.Spec, p.plan.Taints, corev1.TaintEffectNoSchedule).Forever {
		return false
	}
	for _, e := range p.all {
		if e.sent() && e.workload.Ref == w.Ref && (!perNode || e.pod.Node == pod.Node) {
			return true
		}
	}
	return false
}

// setPresent emits what has changed since the last list.
func (p *Pods) setPresent(snapshot *cluster.Snapshot, present []*eviction) {
	before, left, stillThere := map[string]int{}, map[string]int{}, map[*eviction]bool{}
	for _, e := range present {
		left[e.pod.Node]++
		if stillThere[e] = true; e.pod.Terminating && e.sent() {
			p.accept(e)
		}
	}
	for _, e := range p.present {
		if before[e.pod.Node]++; stillThere[e] {
			continue
		}
		p.noteDeparture(snapshot, e)
	}
	for _, node := range p.wave.Nodes {
		if left[node] != before[node] {
			p.emit(event.NodeChanged{Node: node, State: event.NodeDraining, PodsLeft: left[node]})
		}
	}
	p.present = present
}

// noteDeparture counts a pod as moved if it left at the run's request, in this process or an earlier one.
func (p *Pods) noteDeparture(snapshot *cluster.Snapshot, e *eviction) {
	if e.sent() {
		p.accept(e)
	}
	if e.accepted || e.denied || e.fate.Deleted || p.resumed && e.pod.Terminating {
		p.record.NoteMove()
		p.departures.note(e)
	}
	if pod := current(snapshot, e.pod); pod != nil && pod.Finished() && !pod.Terminating {
		p.record.Baseline.SetAsked(e.workload.Ref, pod.UID, false)
	}
	p.emit(e.event(event.PodGone))
}

// attachedVolumes waits for the volumes of the pods that left. After a resume those
// pods are unknown, so it waits for every volume that no pod on the node uses.
func (p *Pods) attachedVolumes(snapshot *cluster.Snapshot) (waits []event.Wait) {
	moved := map[string][]string{}
	for _, e := range p.all {
		moved[e.pod.Node] = append(moved[e.pod.Node], e.volumes...)
	}
	for _, node := range p.wave.Nodes {
		attached := snapshot.AttachedTo(node)
		if len(attached) == 0 || snapshot.Node(node) == nil {
			continue
		}
		for _, pod := range snapshot.PodsOn(node) {
			if !pod.Finished() {
				attached = names.Without(attached, volumesOf(snapshot, pod))
			}
		}
		for _, volume := range attached {
			if p.resumed || slices.Contains(moved[node], volume) {
				waits = append(waits, wait.For(event.ReasonVolume, "volume %s to detach from %s", volume, node))
			}
		}
	}
	return waits
}

func volumesOf(snapshot *cluster.Snapshot, pod *cluster.Pod) []string {
	var volumes []string
	for _, name := range pod.Claims {
		if claim := snapshot.Claim(pod.Namespace, name); claim != nil && claim.Spec.VolumeName != "" {
			volumes = append(volumes, claim.Spec.VolumeName)
		}
	}
	return volumes
}
