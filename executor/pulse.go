package executor

import (
	"encoding/json"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
)

const (
	maxPulsePods  = 20
	maxPulseNodes = 200
	// maxPulse is well within the 256 KiB that an object's annotations may take.
	maxPulse = 128 << 10
)

// pulse folds a run's events into what it is doing right now. That rides on each
// renewal of the Lease, so others can follow the run at no cost in requests.
type pulse struct {
	mu   sync.Mutex
	beat beat
}

type beat struct {
	Wave    *int          `json:"wave,omitempty"`
	Pause   PauseState    `json:"pause,omitempty"`
	Waiting *Waiting      `json:"waiting,omitempty"`
	Gates   *GatesChanged `json:"gates,omitempty"`
	// Busy has the nodes whose state their taints do not show.
	Busy map[string]NodeChanged `json:"busy,omitempty"`
}

func (p *pulse) observe(data EventData) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := &p.beat
	switch e := data.(type) {
	case WaveStarted:
		b.Wave = &e.Wave.Index
	case PauseChanged:
		b.Pause = e.State
	case Waiting:
		if b.Waiting = &e; len(e.Waits) == 0 {
			b.Waiting = nil
		}
	case GatesChanged:
		e.Pending = e.Pending[:min(len(e.Pending), maxPulsePods)]
		b.Gates = &e
	case NodeChanged:
		delete(b.Busy, e.Node)
		if busy := e.State == NodeDraining || e.State == NodeHook || e.State == NodeRebooting; busy && len(b.Busy) < maxPulseNodes {
			if b.Busy == nil {
				b.Busy = map[string]NodeChanged{}
			}
			b.Busy[e.Node] = NodeChanged{Node: e.Node, State: e.State, PodsLeft: e.PodsLeft}
		}
	}
}

// encode never lets the pulse cost the lock: one that is too large is left out.
func (p *pulse) encode() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	data, err := json.Marshal(p.beat)
	if err != nil || len(data) > maxPulse {
		return "{}"
	}
	return string(data)
}

// beatOf returns what can be read of the holder's pulse.
func beatOf(lease *coordinationv1.Lease) beat {
	var b beat
	if !looksHeld(lease) || json.Unmarshal([]byte(lease.Annotations[pulseAnnotation]), &b) != nil {
		return beat{}
	}
	return b
}
