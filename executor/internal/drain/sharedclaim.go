package drain

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
)

// meeting is a group of pods that share a ReadWriteOnce claim, on their way to one node. No other pod moves meanwhile. It is zero if there is none.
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
			return wait.For(event.ReasonPodTime, "pod %s to finish before pod %s goes: they share the claim %s", pod.ID(), t.pod().Name, words.Some(group.Claims)), true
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
func (o *ordering) meet(p *Pods, snapshot *cluster.Snapshot, planner func() placement.Planner, moves []placement.Move, planned []candidate) bool {
	if !o.meetingGoesOn(p) {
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
func (o *ordering) meetingGoesOn(p *Pods) bool {
	waits := func(t *task) bool { return !t.phase.begun() && o.room.meeting.has(t) }
	pending := func(due pendingReplacement) bool { return o.room.meeting.has(due.task) }
	return slices.ContainsFunc(p.present, waits) || slices.ContainsFunc(o.room.pending, pending)
}

// nextMeeting returns the first group that can go now. It moves the pods of the others to the stage Later.
func (o *ordering) nextMeeting(p *Pods, snapshot *cluster.Snapshot, planner func() placement.Planner, moves []placement.Move, planned []candidate) meeting {
	for i, c := range planned {
		if c.stage != placement.Ready {
			continue
		}
		tasks := p.companions(snapshot, c.task)
		if len(tasks) == 0 {
			continue
		}
		var replacements []*cluster.Pod
		for j, other := range planned {
			if other.stage == placement.Ready && slices.Contains(tasks, other.task) {
				replacements = append(replacements, moves[j].New)
			}
		}
		reason := wait.For(event.ReasonOrder, "the pods that share a claim with pod %s to be free to go too", c.task.pod().ID())
		if len(replacements) == len(tasks) && len(o.room.pending) == 0 {
			node, others := planner().Model.FitTogether(replacements, moves[i].To)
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
