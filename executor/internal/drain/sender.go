package drain

import (
	"context"
	"sync"

	"github.com/taintctl/taintctl/executor/internal/eviction"
	"github.com/taintctl/taintctl/executor/internal/owned"
	"github.com/taintctl/taintctl/internal/retry"
)

// Clients are what a request is sent through.
type Clients struct {
	Evictions *eviction.Client
	Released  *owned.Released
}

// Sender sends the requests that move pods, in the background, each once.
type Sender struct {
	Clients Clients
	Retry   *retry.Policy

	sending sync.WaitGroup
	mu      sync.Mutex
	replies []reply
}

// reply is the answer to one request. The class is that of its error.
type reply struct {
	task  *task
	err   error
	class retry.Class
}

// send calls onReply once there is a reply to take.
func (s *Sender) send(ctx context.Context, t *task, write request, onReply func()) {
	s.sending.Go(func() {
		r := reply{task: t, err: write(ctx, s.Clients)}
		if r.err != nil {
			r.class = s.Retry.Classify(r.err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.replies = append(s.replies, r)
		onReply()
	})
}

func (s *Sender) takeReplies() []reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	replies := s.replies
	s.replies = nil
	return replies
}
