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
	// task is that of the pod whose going began it, or nil if there is no such group.
	task     *task
	terms    placement.Move
	workload cluster.Ref
	name     string
	// drained has its pods that were on the wave's nodes, to which the terms apply.
	drained []*cluster.Pod
	// steer has the nodes that its new pods must be kept off.
	steer []string
}

// underWay reports whether the group has yet to get its nodes.
func (r regrouping) underWay(snapshot *cluster.Snapshot) bool {
	w := snapshot.Workload(r.workload)
	if r.task == nil || !w.Replicated() {
		return false
	}
	if old := current(snapshot, r.task.pod()); old != nil {
		return r.task.phase.begun() || old.Terminating
	}
	leader := snapshot.Pod(r.workload.Namespace, r.name)
	if leader == nil {
		// It may have been scaled away.
		return len(snapshot.ReplicasOf(r.workload)) < w.DesiredReplicas
	}
	group := snapshot.GroupOf(leader)
	return group != nil && !group.Placed()
}

// regrouped returns the room once the group has its nodes.
func (r room) regrouped(snapshot *cluster.Snapshot) room {
	for _, old := range r.regrouping.drained {
		pod := snapshot.Pod(old.Namespace, old.Name)
		if pod != nil && pod.UID != old.UID && r.strays(r.regrouping.terms, snapshot.Node(pod.Node)) {
			r.stray, r.strayFrom = pod, r.regrouping.terms.To
		}
	}
	r.regrouping = regrouping{}
	return r
}

// regrouper moves one group at a time, each only if there is room for all its pods, for one decision.
type regrouper struct {
	*ordering
	pods     *Pods
	snapshot *cluster.Snapshot
	planner  func() placement.Planner
}

// regroup takes the groups' pods out of the planner's hands. It reports whether that leaves no other pod free to go.
func (g regrouper) regroup(moves []placement.Move, planned []candidate, now time.Time) bool {
	if !g.room.regrouping.underWay(g.snapshot) {
		g.room = g.room.regrouped(g.snapshot)
		g.takeUp()
	}
	asGiven := slices.Clone(moves)
	var next []int
	for i, c := range planned {
		group := g.snapshot.GroupOf(moves[i].Old)
		switch {
		case group == nil || moves[i].Stage != placement.Ready:
			continue
		// Its room was found when the first of its pods went.
		case group.Stopping():
			g.ready = append(g.ready, c)
		case g.leaderLeavesToo(group, c.task):
			g.waits = append(g.waits, wait.For(event.ReasonOrder, "pod %s to go before the workers that it leads", group.Pods[0].ID()))
		default:
			next = append(next, i)
		}
		moves[i].Stage = placement.Later
	}

	switch r := g.room.regrouping; {
	case r.task != nil && g.pods.patient(now):
		g.waits = append(g.waits, wait.For(event.ReasonOrder, "the new pods of group %s of %s to get their nodes", r.name, r.workload))
		return true
	case len(next) == 0:
		return false
	case len(g.room.pending) > 0:
		g.waits = append(g.waits, wait.For(event.ReasonOrder, "the replacement of pod %s to get a node before a group moves", g.room.pending[0].terms.Old.ID()))
		return true
	}
	step := g.planner().Next(asGiven)
	return slices.ContainsFunc(next, func(i int) bool {
		// A pod that has fewer nodes to choose from goes first.
		if w, waits := step.Waits[i]; waits && w.For >= 0 && g.snapshot.GroupOf(moves[w.For].Old) == nil {
			g.waits = append(g.waits, roomWait(asGiven, i, w))
			return false
		}
		return g.begin(planned[i], moves[i])
	})
}

// leaderLeavesToo reports whether the drain has yet to evict the leader of the task's group. A leader always takes
// its workers with it, while a worker may be replaced alone, and then stays tied to its leader's domain.
func (g regrouper) leaderLeavesToo(group *cluster.Group, t *task) bool {
	leader := g.pods.all[group.Pods[0].UID]
	return leader != nil && leader != t && leader.move.Method.Asks()
}

// takeUp goes on with a group that an earlier process, or anyone else, has broken up.
func (g regrouper) takeUp() {
	for _, t := range g.pods.present {
		m := t.move
		m.Pod = current(g.snapshot, m.Pod)
		if m.Pod == nil || !m.Pod.Terminating || g.snapshot.GroupOf(m.Pod) == nil {
			continue
		}
		m.Replacement = g.pods.rules.Replacement(g.snapshot, m.Pod)
		if m.Replacement != nil {
			g.room.regrouping, _ = g.plan(t, g.pods.rules.Terms(g.snapshot, m))
			return
		}
	}
}

// begin lets the candidate go, unless its group would lack a node.
func (g regrouper) begin(c candidate, terms placement.Move) bool {
	r, fit := g.plan(c.task, terms)
	mayPend := terms.Pends == placement.Always || terms.Pends == placement.ForItsNode && !fit.Fit.LacksRoom
	if fit.Nodes != nil || mayPend {
		g.room.regrouping, g.ready = r, append(g.ready, c)
		return true
	}
	why := "no node matches " + terms.To
	if len(fit.Fit.Groups) > 0 {
		nearest := fit.Fit.Groups[0]
		why = "for " + fit.Refused.Name + ", " + words.Count(len(nearest.Nodes), "node") + " " + nearest.Phrase(len(nearest.Nodes))
	}
	g.waits = append(g.waits, wait.For(event.ReasonRoom, "room for all the pods of group %s of %s, which stays until then: %s", r.name, r.workload, why))
	return false
}

// plan seeks nodes for the task's group. A member that has none now need have none then.
func (g regrouper) plan(t *task, terms placement.Move) (regrouping, placement.GroupFit) {
	group, model := g.snapshot.GroupOf(terms.Old), g.planner().Model
	r := regrouping{task: t, terms: terms, workload: t.workload().Ref, name: group.Name}
	var members []placement.Member
	for _, pod := range group.Pods {
		if pod.Node == "" {
			continue
		}
		defer model.Bind(pod, model.NodeOf(pod))
		model.Remove(pod)
		member := placement.Member{Pod: g.pods.rules.Replacement(g.snapshot, pod), To: g.snapshot.SameSystem(pod.Node)}
		if slices.Contains(g.pods.rules.Wave.Nodes, pod.Node) {
			member.To, r.drained = terms.To, append(r.drained, pod)
		}
		members = append(members, member)
	}
	// The workers that have gone already need room as well.
	for i := 0; i < group.Missing && group.Stopping() && len(members) > 1; i++ {
		last := members[len(members)-1]
		members = append(members, placement.Member{Pod: new(*last.Pod), To: last.To})
	}

	fit := model.FitGroup(members, group.TopologyKey)
	if fit.Nodes == nil && terms.MayStray {
		for i := range members {
			members[i].To = ""
		}
		fit = model.FitGroup(members, group.TopologyKey)
	}
	r.steer = slices.Concat(fit.DeadEnds, fit.Outside)
	// It will wait for its node, so its leader must stay in that node's domain.
	if fit.Nodes == nil {
		r.steer = slices.DeleteFunc(r.steer, func(node string) bool { return group.InDomain(g.snapshot, node) })
	}
	return r, fit
}

// groupLeaving reports whether the drain has asked for a pod of this one's group, other than the given one, or is about to.
func (p *pacer) groupLeaving(pod *cluster.Pod, besides *task) bool {
	group := p.snapshot.GroupOf(pod)
	return group != nil && slices.ContainsFunc(group.Pods, func(member *cluster.Pod) bool {
		t := p.pods.all[member.UID]
		return t != nil && t != besides && (t.phase.going() || p.taken[t])
	})
}
