package live

import (
	"sync"

	"github.com/taintctl/taintctl/internal/cluster"
)

// cache is the snapshot that all the watches write, with the signals that they send.
type cache struct {
	snapshotMu sync.RWMutex
	snapshot   *cluster.Snapshot

	// mu guards the signals and the state of every resourceWatch. It may be taken inside view.
	mu sync.Mutex
	// changed fires when the snapshot changes, or a watch falls behind or catches up.
	// advanced fires at every event, even one that changes nothing.
	changed, advanced signal
}

func (c *cache) view(read func(*cluster.Snapshot)) {
	c.snapshotMu.RLock()
	defer c.snapshotMu.RUnlock()
	read(c.snapshot)
}

func (c *cache) write(change func(*cluster.Snapshot) (changed bool)) {
	c.snapshotMu.Lock()
	changed := change(c.snapshot)
	c.snapshotMu.Unlock()
	if changed {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.changed.fire()
	}
}

// signal is a channel that is closed once, and made again only when someone listens.
type signal struct{ next chan struct{} }

func (s *signal) listen() <-chan struct{} {
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
