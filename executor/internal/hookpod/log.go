package hookpod

import (
	"context"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/taintctl/taintctl/internal/wallclock"
)

// logFollower copies a pod's log as it grows. A stream ends when the kubelet restarts, as it does in many an upgrade, so it opens another.
type logFollower struct {
	pods coreclient.PodInterface
	name string
	out  io.Writer

	// last is closed once the pod has ended, and done gets the result of the stream that was opened after that.
	last   chan struct{}
	done   chan error
	cancel context.CancelFunc
	copied int64
}

func (f *logFollower) start(ctx context.Context) {
	if f.done != nil {
		return
	}
	ctx, f.cancel = context.WithCancel(ctx)
	f.last, f.done = make(chan struct{}), make(chan error, 1)
	go func() {
		for {
			select {
			case <-f.last:
				f.done <- f.copy(ctx)
				return
			default:
				_ = f.copy(ctx) // Only the last stream has to succeed.
				wallclock.Sleep(context.WithoutCancel(ctx), readEvery)
			}
		}
	}()
}

func (f *logFollower) copy(ctx context.Context) error {
	stream, err := f.pods.GetLogs(f.name, &corev1.PodLogOptions{Container: container, Follow: true}).Stream(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	if _, err := io.CopyN(io.Discard, stream, f.copied); err != nil {
		return err
	}
	n, err := io.Copy(f.out, stream)
	f.copied += n
	return err
}

// stop gives the rest of the log so long to arrive.
func (f *logFollower) stop(patience time.Duration) error {
	if f.done == nil {
		return nil
	}
	close(f.last)
	defer f.cancel()
	timer := time.AfterFunc(patience, f.cancel)
	defer timer.Stop()
	return <-f.done
}
