package lease

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/taintctl/taintctl/executor/event"
)

const (
	heartbeatAnnotation = "taintctl/pulse"
	maxHeartbeatPods    = 20
	maxHeartbeatNodes   = 200
	maxHeartbeatMoves   = 250
	// maxHeartbeat is well within the 256 KiB that an object's annotations may take.
	maxHeartbeat = 128 << 10
)

// Heartbeat is what a run is doing right now. It is sent with each renewal
// of the Lease, so others can follow the run at no cost in requests.
type Heartbeat struct {
	Wave    *int                `json:"wave,omitempty"`
	Pause   event.PauseState    `json:"pause,omitempty"`
	Waiting *event.Waiting      `json:"waiting,omitempty"`
	Gates   *event.GatesChanged `json:"gates,omitempty"`
	// Busy has the nodes whose state their taints do not show.
	Busy map[string]event.NodeChanged `json:"busy,omitempty"`
	// Pods has the latest changes to pods, and PodChanges counts all that this process has made.
	Pods       []PodChange `json:"pods,omitempty"`
	PodChanges int         `json:"podChanges,omitempty"`
}

// PodChange is one stage of a move.
type PodChange struct {
	event.PodChanged
	// ReplacedOn is set for the last, at which the replacement of a pod that is gone has become available on that node.
	ReplacedOn string `json:"replacedOn,omitempty"`
}

// HeartbeatOf returns what can be read of the holder's heartbeat, whose times are the API server's. The Lease may be nil.
func HeartbeatOf(lease *coordinationv1.Lease) Heartbeat {
	if lease == nil {
		return Heartbeat{}
	}
	var beat Heartbeat
	err := json.Unmarshal([]byte(lease.Annotations[heartbeatAnnotation]), &beat)
	if err != nil || beat.Wave != nil && *beat.Wave < 0 {
		return Heartbeat{}
	}
	return beat
}

// Shift returns the heartbeat by a clock that is so much further ahead.
func (b Heartbeat) Shift(by time.Duration) Heartbeat {
	if b.Waiting != nil {
		waiting := *b.Waiting
		waiting.Since, waiting.Deadline = waiting.Since.Add(by), waiting.Deadline.Add(by)
		b.Waiting = &waiting
	}
	return b
}

// PodsSince returns the changes to pods that came after an earlier heartbeat, as far as this one still has them.
func (b Heartbeat) PodsSince(earlier Heartbeat) []PodChange {
	count := b.PodChanges - earlier.PodChanges
	if count < 0 {
		count = b.PodChanges // Another process has resumed the run.
	}
	return b.Pods[len(b.Pods)-max(0, min(count, len(b.Pods))):]
}

func (b *Heartbeat) addPod(change PodChange) {
	b.Pods = append(b.Pods[max(0, len(b.Pods)-maxHeartbeatMoves+1):], change)
	b.PodChanges++
}

// Progress folds a run's events into its next heartbeat. Its zero value is ready.
type Progress struct {
	mu   sync.Mutex
	beat Heartbeat
}

// Observe takes in one event.
func (p *Progress) Observe(data event.Data) {
	p.mu.Lock()
	defer p.mu.Unlock()
	beat := &p.beat
	switch e := data.(type) {
	case event.WaveStarted:
		beat.Wave = &e.Wave.Index
	case event.PauseChanged:
		beat.Pause = e.State
	case event.Waiting:
		beat.Waiting = &e
		if len(e.Waits) == 0 {
			beat.Waiting = nil
		}
	case event.GatesChanged:
		e.Pending = e.Pending[:min(len(e.Pending), maxHeartbeatPods)]
		beat.Gates = &e
	case event.PodChanged:
		beat.addPod(PodChange{PodChanged: e})
	case event.NodeChanged:
		for _, pod := range slices.Sorted(maps.Keys(e.Replaced)) {
			beat.addPod(PodChange{PodChanged: event.PodChanged{Pod: pod, Node: e.Node, State: event.PodGone}, ReplacedOn: e.Replaced[pod]})
		}
		delete(beat.Busy, e.Node)
		if busy := e.State == event.NodeDraining || e.State == event.NodeHook || e.State == event.NodeRebooting; busy && len(beat.Busy) < maxHeartbeatNodes {
			if beat.Busy == nil {
				beat.Busy = map[string]event.NodeChanged{}
			}
			beat.Busy[e.Node] = event.NodeChanged{Node: e.Node, State: e.State, PodsLeft: e.PodsLeft}
		}
	}
}

// encode leaves out a heartbeat that is too large, so that it cannot make the renewal fail.
func (p *Progress) encode(skew time.Duration) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	data, err := json.Marshal(p.beat.Shift(skew))
	if err != nil || len(data) > maxHeartbeat {
		return "{}"
	}
	return string(data)
}
