package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
)

// meeting is a group of pods that share a ReadWriteOnce claim or a resource claim, on their way to one node. No other pod moves meanwhile. It is zero if there is none.
type meeting struct {
	tasks []*task
	// steer has the nodes that their replacements must be kept off.
	steer []string
}

func (m meeting) has(t *task) bool { return slices.Contains(m.tasks, t) }

// sharerWait holds a pod while one that shares its claim is at work, since the volume could not follow the replacement.
func (c *chooser) sharerWait(t *task) (event.Wait, bool) {
	if t.phase.begun() || !t.move.NeedsNode() {
		return event.Wait{}, false
	}
	group := c.snapshot.ClaimGroupOf(t.pod())
	for _, pod := range group.Pods {
		if other := c.pods.all[pod.UID]; other != nil && other != t && other.move.Finishes && !pod.Terminating {
			return wait.For(event.ReasonPodTime, "pod %s to finish before pod %s goes: they share the claim %s", pod.ID(), t.pod().Name, words.Some(group.Claims())), true
		}
	}
	return event.Wait{}, false
}

// companions lists the tasks that must go together with this one, itself included. It is empty for one that can go alone.
func (p *Pods) companions(snapshot *cluster.Snapshot, t *task) []*task {
	var tasks []*task
	waived := false
	for _, pod := range snapshot.ClaimGroupOf(t.pod()).Pods {
		if other := p.all[pod.UID]; other != nil && other.move.NeedsNode() && !pod.Terminating && snapshot.Replacement(pod) != nil {
			tasks = append(tasks, other)
			waived = waived || waiver.For(p.rules.Plan, checks.SharedClaim, other.workload()) != nil
		}
	}
	// Without a waiver, the check has let them through only because they wait for their own node.
	if len(tasks) < 2 || !waived {
		return nil
	}
	return tasks
}

// meet lets a group of companions go once all of them may and one node takes them all, and holds every other pod until they have that node.
// It reports whether it has decided for all the planned candidates. Otherwise it has put off those that are in a group.
func (o *ordering) meet(p *Pods, snapshot *cluster.Snapshot, planner func() placement.Planner, moves []placement.Move, planned []candidate, now time.Time) bool {
	if !o.meetingGoesOn(p, snapshot, now) {
		o.room.meeting = brokenMeeting(p, snapshot, planner, now)
	}
	if len(o.room.meeting.tasks) == 0 {
		o.room.meeting = o.nextMeeting(p, snapshot, planner, moves, planned)
	}
	if len(o.room.meeting.tasks) == 0 {
		return false
	}
	for i, c := range planned {
		switch {
		case c.stage != placement.Ready:
		case o.room.meeting.has(c.task):
			c.replacement = &pendingReplacement{task: c.task, terms: moves[i]}
			o.ready = append(o.ready, c)
		default:
			o.waits = append(o.waits, wait.For(event.ReasonOrder, "the pods that share a claim with pod %s to get their node", o.room.meeting.tasks[0].pod().ID()))
		}
	}
	return true
}

// meetingGoesOn reports whether a pod of the meeting has yet to go, or its replacement to get a node.
func (o *ordering) meetingGoesOn(p *Pods, snapshot *cluster.Snapshot, now time.Time) bool {
	waits := func(t *task) bool { return !t.phase.begun() && o.room.meeting.has(t) }
	pending := func(due pendingReplacement) bool { return o.room.meeting.has(due.task) }
	// A StatefulSet's pod that an earlier process has evicted is known by its name.
	unplaced := func(t *task) bool {
		next := snapshot.Pod(t.pod().Namespace, t.pod().Name)
		return t.pod().Owner.Kind == cluster.KindStatefulSet && p.patient(now) && (next == nil || next.Node == "")
	}
	return slices.ContainsFunc(p.present, waits) || slices.ContainsFunc(o.room.pending, pending) || slices.ContainsFunc(o.room.meeting.tasks, unplaced)
}

// brokenMeeting takes up one that an earlier process has begun: a pod of the group is stopping, or has its replacement on another node.
func brokenMeeting(p *Pods, snapshot *cluster.Snapshot, planner func() placement.Planner, now time.Time) meeting {
	for _, t := range p.present {
		if t.phase.begun() || !p.patient(now) || waiver.For(p.rules.Plan, checks.SharedClaim, t.workload()) == nil {
			continue
		}
		tasks, replacements, joined := p.restOfGroup(snapshot, t)
		stopping := slices.ContainsFunc(tasks, func(t *task) bool { return t.pod().Terminating })
		if !slices.Contains(tasks, t) || joined == "" && (!stopping || len(tasks) < 2) {
			continue
		}
		node, others := planner().Model.FitTogether(replacements, p.rules.Destination(snapshot, t.pod().Node))
		if node == "" {
			continue
		}
		return meeting{tasks: tasks, steer: names.Without(append(others, node), []string{cmp.Or(joined, node)})}
	}
	return meeting{}
}

// restOfGroup lists the tasks that share a claim with this one and whose replacements have yet to be made, and those replacements.
// joined is the node that others of the group have reached, or empty.
func (p *Pods) restOfGroup(snapshot *cluster.Snapshot, t *task) (tasks []*task, replacements []*cluster.Pod, joined string) {
	for _, pod := range snapshot.SharersOf(t.pod()) {
		other, next := p.all[pod.UID], p.rules.Replacement(snapshot, pod)
		switch {
		case pod.Node != t.pod().Node && pod.Placed():
			joined = pod.Node
		case other != nil && other.move.NeedsNode() && next != nil && (!pod.Terminating || pod.Owner.Kind == cluster.KindStatefulSet):
			tasks, replacements = append(tasks, other), append(replacements, next)
		}
	}
	return tasks, replacements, joined
}

// nextMeeting returns the first group that can go now. It moves the pods of the others to the stage Later.
func (o *ordering) nextMeeting(p *Pods, snapshot *cluster.Snapshot, planner func() placement.Planner, moves []placement.Move, planned []candidate) meeting {
	asGiven := slices.Clone(moves)
	for i, c := range planned {
		if asGiven[i].Stage != placement.Ready {
			continue
		}
		tasks := p.companions(snapshot, c.task)
		if len(tasks) == 0 {
			continue
		}
		var old, replacements []*cluster.Pod
		for j, other := range planned {
			if asGiven[j].Stage == placement.Ready && slices.Contains(tasks, other.task) {
				old, replacements = append(old, moves[j].Old), append(replacements, moves[j].New)
			}
		}
		reason := wait.For(event.ReasonOrder, "the pods that share a claim with pod %s to be free to go too", c.task.pod().ID())
		if len(replacements) == len(tasks) && len(o.room.pending) == 0 {
			node, others := planner().Model.FitTogether(replacements, moves[i].To, old...)
			if node != "" {
				return meeting{tasks: tasks, steer: others}
			}
			// No other node can reach the volume, so each waits for its own as any pod would.
			if moves[i].Pends != placement.Never && planner().Model.Fit(moves[i].New).Node == "" {
				continue
			}
			reason = wait.For(event.ReasonRoom, "one node with room for all the pods that share a claim with pod %s", tasks[0].pod().ID())
		}
		moves[i].Stage = placement.Later
		o.waits = append(o.waits, reason)
	}
	return meeting{}
}
