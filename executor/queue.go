package executor

import (
	"sync"

	"github.com/taintctl/taintctl/internal/wallclock"
)

// maxBacklog is the number of unread events past which hook output is dropped.
// Nothing else is: the rest is bounded by the size of the plan.
const maxBacklog = 10_000

// queue carries events to a reader that may be slow, frozen or absent.
type queue struct {
	mu      sync.Mutex
	more    *sync.Cond
	backlog []Event
	closed  bool

	// channel starts the delivery, so a run that nobody reads leaks no goroutine.
	channel func() <-chan Event
}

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
	if _, output := data.(HookOutput); q.closed || output && len(q.backlog) >= maxBacklog {
		return
	}
	q.backlog = append(q.backlog, Event{Time: wallclock.Now(), Data: data})
	_, q.closed = data.(Result)
	q.more.Signal()
}

func (q *queue) deliver(out chan<- Event) {
	defer close(out)
	for closed := false; !closed; {
		q.mu.Lock()
		for len(q.backlog) == 0 {
			q.more.Wait()
		}
		events := q.backlog
		q.backlog, closed = nil, q.closed
		q.mu.Unlock()
		for _, e := range events {
			out <- e
		}
	}
}
