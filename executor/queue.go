package executor

import (
	"fmt"
	"sync"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
)

const (
	// maxBacklog is the number of unread events past which hook output is dropped. Past twice as many, so is all
	// else that grows with time. The rest is bounded by the size of the plan and the number of pods that it moves.
	maxBacklog = 10_000
	// maxUnreadOutput is the same for the bytes of hook output.
	maxUnreadOutput = 8 << 20
)

// queue carries events to a reader that may be slow, frozen or absent.
type queue struct {
	mu      sync.Mutex
	more    *sync.Cond
	backlog []Event
	// output counts the bytes of hook output in the backlog.
	output  int
	dropped dropped
	closed  bool

	// channel starts the delivery, so a run that nobody reads leaks no goroutine.
	channel func() <-chan Event
}

// dropped counts what the reader has yet to be told that it missed.
type dropped struct{ lines, updates int }

func newQueue() *queue {
	q := &queue{}
	q.more = sync.NewCond(&q.mu)
	q.channel = sync.OnceValue(func() <-chan Event {
		out := make(chan Event, 64)
		go q.deliver(out)
		return out
	})
	return q
}

// put never blocks. A Result closes the queue.
func (q *queue) put(data EventData) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	switch data := data.(type) {
	case event.HookOutput:
		if len(q.backlog) >= maxBacklog || q.output >= maxUnreadOutput {
			q.dropped.lines++
			return
		}
		q.output += len(data.Line)
	case event.Waiting, event.GatesChanged, event.ClusterEvent, event.Notice:
		if len(q.backlog) >= 2*maxBacklog {
			q.dropped.updates++
			return
		}
	case Result:
		q.tellDropped()
		q.closed = true
	}
	q.backlog = append(q.backlog, Event{Time: wallclock.Now(), Data: data})
	q.more.Signal()
}

func (q *queue) tellDropped() {
	var lost []string
	if q.dropped.lines > 0 {
		lost = append(lost, words.Count(q.dropped.lines, "line")+" of hook output")
	}
	if q.dropped.updates > 0 {
		lost = append(lost, words.Count(q.dropped.updates, "update")+" on waits and gates")
	}
	q.dropped = dropped{}
	if lost != nil {
		message := fmt.Sprintf("dropped %s, which came faster than this output was read", words.Some(lost))
		q.backlog = append(q.backlog, Event{Time: wallclock.Now(), Data: event.Notice{Reason: event.ReasonHook, Message: message}})
	}
}

func (q *queue) deliver(out chan<- Event) {
	defer close(out)
	for closed := false; !closed; {
		q.mu.Lock()
		for len(q.backlog) == 0 {
			q.more.Wait()
		}
		q.tellDropped()
		events := q.backlog
		q.backlog, q.output, closed = nil, 0, q.closed
		q.mu.Unlock()
		for _, e := range events {
			out <- e
		}
	}
}
