package drain

import (
	"slices"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/words"
)

// regrouping is a group that an eviction has broken up, until its new pods have nodes. Its controller makes
// them one after the other, and no other pod that needs a node is moved meanwhile, so that none takes their room.
type regrouping struct {
	// task is that of the pod whose eviction began it, or nil if there is no such group.
	task     *task
	workload cluster.Ref
	name     string
	// steer has the nodes that its leader must be kept off.
	steer []string
}

// underWay reports whether the group has yet to get its nodes.
func (r regrouping) underWay(snapshot *cluster.Snapshot) bool {
	if r.task == nil || !r.task.phase.begun() {
		return false
	}
	if w := snapshot.Workload(r.workload); !w.Replicated() {
		return false
	}
	leader := snapshot.Pod(r.workload.Namespace, r.name)
	if leader == nil || current(snapshot, r.task.pod()) != nil {
		return true
	}
	group := snapshot.GroupOf(leader)
	return group != nil && !group.Placed()
}

// regroup moves one group at a time, each only if there is room for all its pods. It reports whether that leaves no other pod free to go.
func (o *ordering) regroup(p *Pods, snapshot *cluster.Snapshot, planner func() placement.Planner, moves []placement.Move, planned []candidate, now time.Time) bool {
	if !o.room.regrouping.underWay(snapshot) {
		o.room.regrouping = regrouping{}
	}
	var next []int
	for i, c := range planned {
		group := snapshot.GroupOf(moves[i].Old)
		switch {
		case group == nil || moves[i].Stage != placement.Ready:
			continue
		// Its room was found when the first of its pods went.
		case group.Stopping():
			o.ready = append(o.ready, c)
		case !leaderLeavesToo(p, group, c.task):
			next = append(next, i)
		default:
			o.waits = append(o.waits, wait.For(event.ReasonOrder, "pod %s to go before the workers that it leads", group.Pods[0].ID()))
		}
		moves[i].Stage = placement.Later
	}

	if r := o.room.regrouping; r.task != nil && p.patient(now) {
		o.waits = append(o.waits, wait.For(event.ReasonOrder, "the new pods of group %s of %s to get their nodes", r.name, r.workload))
		return true
	}
	if len(next) > 0 && len(o.room.pending) > 0 {
		o.waits = append(o.waits, wait.For(event.ReasonOrder, "the replacement of pod %s to get a node before a group moves", o.room.pending[0].terms.Old.ID()))
		return true
	}
	return slices.ContainsFunc(next, func(i int) bool { return o.beginRegrouping(p, snapshot, planner().Model, moves[i], planned[i]) })
}

// leaderLeavesToo reports whether the drain has yet to evict the leader of the task's group. A leader always takes
// its workers with it, while a worker may be replaced alone, and then stays tied to its leader's domain.
func leaderLeavesToo(p *Pods, group *cluster.Group, t *task) bool {
	leader := p.all[group.Pods[0].UID]
	return leader != nil && leader != t && leader.move.Method.Asks()
}

// beginRegrouping lets the candidate go, unless its group would lack a node.
func (o *ordering) beginRegrouping(p *Pods, snapshot *cluster.Snapshot, model *placement.Model, terms placement.Move, c candidate) bool {
	group, w := snapshot.GroupOf(terms.Old), c.task.workload()
	var replacements []*cluster.Pod
	for _, pod := range group.Pods {
		if node := model.NodeOf(pod); node != "" {
			defer model.Bind(pod, node)
		}
		model.Remove(pod)
		replacements = append(replacements, p.rules.Replacement(snapshot, pod))
	}
	fit := model.FitGroup(replacements, group.TopologyKey, p.rules.Wave.Action.To)
	mayPend := terms.Pends == placement.Always || terms.Pends == placement.ForItsNode && !fit.Fit.LacksRoom
	if fit.Nodes == nil && !mayPend {
		why := "no node matches " + terms.To
		if len(fit.Fit.Groups) > 0 {
			nearest := fit.Fit.Groups[0]
			why = "for " + fit.Refused.Name + ", " + words.Count(len(nearest.Nodes), "node") + " " + nearest.Phrase(len(nearest.Nodes))
		}
		o.waits = append(o.waits, wait.For(event.ReasonRoom, "room for all %d pods of group %s of %s, which stays until then: %s", len(group.Pods), group.Name, w.Ref, why))
		return false
	}
	o.room.regrouping = regrouping{task: c.task, workload: w.Ref, name: group.Name}
	if fit.Nodes != nil {
		o.room.regrouping.steer = slices.Concat(fit.DeadEnds, fit.Outside)
	}
	o.ready = append(o.ready, c)
	return true
}

// groupLeaving reports whether the drain has asked for a pod of this one's group, other than the given one, or is about to.
func (p *pacer) groupLeaving(pod *cluster.Pod, besides *task) bool {
	group := p.snapshot.GroupOf(pod)
	return group != nil && slices.ContainsFunc(group.Pods, func(member *cluster.Pod) bool {
		t := p.pods.all[member.UID]
		return t != nil && t != besides && (t.phase.going() || p.taken[t])
	})
}
