package drain

import (
	"slices"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
)

// roomKey is what runs queue for so that two of them never count on the same room. No workload's key is a single word.
const roomKey = "room"

const (
	// keepRoomTurnFor is how long a drain keeps that turn while it has no pod on its way. One that a budget holds up lets the others go.
	keepRoomTurnFor = 3 * time.Second
	// judgeRoomEvery bounds how often a drain that waits its turn works out whether it must.
	judgeRoomEvery = time.Second
)

// roomAccess is whether a drain may count on the room that it sees. With the zero value it may.
type roomAccess struct {
	// unqueued says that it has yet to ask for the turn, and ahead names the plan that it must wait for.
	unqueued bool
	ahead    string
}

// roomTurn is a drain's place in the queue for room.
type roomTurn struct {
	// neededAt is when it last had a pod that was to get a node.
	neededAt time.Time
	queued   bool
	// scarce is what was found at judgedAt.
	scarce   bool
	judgedAt time.Time
}

// wanted reports whether the drain is to be in the queue. It joins as soon as it has pods to move, in the same write as for their workloads.
func (r *roomTurn) wanted(pods *Pods, now time.Time) bool {
	if r.neededAt.IsZero() && slices.ContainsFunc(pods.present, func(t *task) bool { return t.move.NeedsNode() }) {
		r.neededAt = now
	}
	return len(pods.memory.room.pending) > 0 || now.Sub(r.neededAt) < keepRoomTurnFor
}

// access lets a drain go out of turn while there is room for the pods of all the runs in line.
func (r *roomTurn) access(pods *Pods, snapshot *cluster.Snapshot, ahead string, inLine []string, now time.Time) roomAccess {
	if !r.queued || ahead == "" {
		return roomAccess{unqueued: !r.queued}
	}
	if now.Sub(r.judgedAt) >= judgeRoomEvery {
		r.scarce, r.judgedAt = roomIsScarce(pods.rules, snapshot, inLine), now
	}
	if r.scarce {
		return roomAccess{ahead: ahead}
	}
	return roomAccess{}
}

// roomIsScarce reports whether the pods of the wave and those on the nodes that the other plans have closed could keep each other from a node.
// The scheduler does not pack as well as it could, so room is ample only if any one of them would fit once more.
func roomIsScarce(rules move.Rules, snapshot *cluster.Snapshot, others []string) bool {
	pods := rules.Replacements(snapshot, rules.Wave.Nodes...)
	// What the others evict is not known here, so it is taken to be all.
	all := rules
	all.Wave.Action.EvictAll, all.Wave.Action.PodSelector = true, ""
	for _, node := range snapshot.Nodes() {
		if slices.ContainsFunc(mark.Holds(node), func(hold mark.Hold) bool { return slices.Contains(others, hold.Plan) }) {
			pods = append(pods, all.Replacements(snapshot, node.Name)...)
		}
	}

	model, queue := placement.Current(snapshot, rules.Plan.Name)
	queue.Admit(model)
	pods = slices.DeleteFunc(pods, func(pod *cluster.Pod) bool { return model.Fit(pod).Node == "" })
	for _, pod := range pods {
		node := model.Fit(pod).Node
		if node == "" {
			return true
		}
		model.Bind(pod, node)
	}
	return slices.ContainsFunc(pods, func(pod *cluster.Pod) bool {
		again := *pod
		return model.Fit(&again).LacksRoom
	})
}

// roomTurnWait holds a pod that is about to need a node. One whose companions have begun to go must follow them.
func (c *chooser) roomTurnWait(next candidate) (event.Wait, bool) {
	switch {
	case next.replacement == nil || c.pods.memory.room.meeting.has(next.task):
		return event.Wait{}, false
	case c.room.ahead != "":
		return wait.For(event.ReasonTurn, "plan %s to get nodes for its pods: there may not be room for pod %s too", c.room.ahead, next.task.pod().ID()), true
	}
	return grantWait(next.task), c.room.unqueued
}
