// Package wallclock tells the time: this machine's for deadlines, and the API server's for all that is compared or stored.
package wallclock

import (
	"context"
	"time"
)

// Now is the wall clock alone. Go's monotonic clock stands still while a laptop sleeps, and deadlines must not.
func Now() time.Time { return time.Now().Round(0) }

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
