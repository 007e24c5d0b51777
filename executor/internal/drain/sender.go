package drain

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/internal/retry"
)

// Sender sends the requests that move pods, in the background, each once.
type Sender struct {
	API   kubernetes.Interface
	Retry *retry.Policy
	Lock  *lease.Lock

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
		r := reply{task: t}
		r.err = retry.Attempt(ctx, func(ctx context.Context) error {
			if !s.Lock.Valid() {
				// The round decided on what it saw under the lock. That has lapsed, so it must decide again.
				return apierrors.NewTooManyRequests("the lock has not been renewed", 0)
			}
			return write(ctx, s.API)
		})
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
