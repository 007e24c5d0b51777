package wallclock

import (
	"sync/atomic"
	"time"
)

// Server is the API server's clock. Until it is set, and when it is nil, it is this machine's.
type Server struct{ last atomic.Pointer[reading] }

type reading struct {
	// taken has both the wall and the monotonic time.
	taken time.Time
	skew  time.Duration
}

// Set takes the Date of the reply to a request that was sent and received at these times.
// A Date is cut to the second, so a clock that agrees with it that far is left as it is.
// Any other is set to the earliest time that the Date allows, and so never makes a pod older than it is.
func (s *Server) Set(date, sent, received time.Time) {
	r := &reading{taken: received}
	if received.Before(date) || sent.After(date.Add(time.Second)) {
		r.skew = date.Sub(received)
	}
	s.last.Store(r)
}

// Skew is how far the server's clock is ahead of this machine's.
func (s *Server) Skew() time.Duration {
	if s == nil || s.last.Load() == nil {
		return 0
	}
	return s.last.Load().skew
}

// Now is the server's time.
func (s *Server) Now() time.Time { return Now().Add(s.Skew()) }

// Stale reports whether this machine's clock has jumped since Set, by being corrected or by sleeping.
func (s *Server) Stale() bool {
	r := s.last.Load()
	return r != nil && (Now().Sub(r.taken)-time.Since(r.taken)).Abs() > time.Second
}
