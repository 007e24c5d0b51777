package nodes

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record/util"

	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// flushWithin bounds how long Events may delay the end of a run.
const flushWithin = 15 * time.Second

// Events writes an Event for each node change, in the background. client-go's
// recorder drops what exceeds its queue of 1,000, and cannot be flushed before exit.
type Events struct {
	create  func(*corev1.Event) error
	clock   *wallclock.Server
	stop    context.CancelFunc
	posting sync.WaitGroup
	sending errgroup.Group

	mu     sync.Mutex
	queued []*corev1.Event
}

// NewEvents returns Events that outlive ctx. The caller must call Flush.
func NewEvents(ctx context.Context, client kubernetes.Interface, lock *lease.Lock, clock *wallclock.Server, inFlight int) *Events {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	events := &Events{clock: clock, stop: stop, create: func(e *corev1.Event) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return lock.Write(ctx, wallclock.Now(), func(ctx context.Context) error {
			_, err := client.CoreV1().Events(e.Namespace).Create(ctx, e, metav1.CreateOptions{})
			return err
		})
	}}
	events.sending.SetLimit(inFlight)
	return events
}

func (e *Events) add(node *corev1.Node, reason, message string) {
	at := metav1.NewTime(e.clock.Now())
	e.mu.Lock()
	defer e.mu.Unlock()
	e.queued = append(e.queued, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: util.GenerateEventName(node.Name, at.UnixNano())},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: cluster.KindNode, Name: node.Name, UID: node.UID},
		Type:           corev1.EventTypeNormal, Reason: reason, Message: message,
		Source:         corev1.EventSource{Component: "taintctl"},
		FirstTimestamp: at, LastTimestamp: at, Count: 1,
	})
}

// Post sends the Events of the patches so far. It comes after a wave's patches, so that the two never compete.
func (e *Events) Post() {
	e.mu.Lock()
	defer e.mu.Unlock()
	queued := e.queued
	e.queued = nil
	e.posting.Go(func() {
		for _, one := range queued {
			e.sending.Go(func() error { return e.create(one) })
		}
	})
}

// Flush waits for the Events that were posted.
func (e *Events) Flush() {
	defer e.stop()
	timer := time.AfterFunc(flushWithin, e.stop)
	defer timer.Stop()
	e.posting.Wait()
	_ = e.sending.Wait() // A run does not fail for want of an Event: the annotation on the node is the record.
}
