package executor

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record/util"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// flushWithin bounds how long Events may delay the end of a run.
const flushWithin = 15 * time.Second

// nodeEvents writes an Event for each node change, in the background. client-go's
// recorder drops what exceeds its queue of 1,000, and cannot be flushed before exit.
type nodeEvents struct {
	send    func(*corev1.Event)
	stop    context.CancelFunc
	slots   chan struct{}
	pending sync.WaitGroup
}

func (s *session) startNodeEvents(ctx context.Context) *nodeEvents {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	return &nodeEvents{stop: stop, slots: make(chan struct{}, concurrency), send: func(e *corev1.Event) {
		if ctx.Err() != nil {
			return
		}
		// An Event is a courtesy. The mark on the node is the record.
		_ = s.write(ctx, now(), func(ctx context.Context) error {
			_, err := s.Client.CoreV1().Events(e.Namespace).Create(ctx, e, metav1.CreateOptions{})
			return err
		})
	}}
}

func nodeEvent(node *corev1.Node, reason, name, run string, changes []mark.Change) *corev1.Event {
	at := metav1.NewTime(now())
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: util.GenerateEventName(node.Name, at.UnixNano())},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: cluster.KindNode, Name: node.Name, UID: node.UID},
		Type:           corev1.EventTypeNormal, Reason: reason,
		Message:        fmt.Sprintf("plan %s, run %s: %s", name, run, strings.Join(phrases(changes), ", ")),
		Source:         corev1.EventSource{Component: "taintctl"},
		FirstTimestamp: at, LastTimestamp: at, Count: 1,
	}
}

// post takes the Events of a whole wave after its patches, so that they never compete with them. Nil entries are passed over.
func (n *nodeEvents) post(events []*corev1.Event) {
	n.pending.Go(func() {
		for _, e := range events {
			if e != nil {
				n.slots <- struct{}{}
				n.pending.Go(func() {
					defer func() { <-n.slots }()
					n.send(e)
				})
			}
		}
	})
}

func (n *nodeEvents) flush() {
	defer n.stop()
	defer time.AfterFunc(flushWithin, n.stop).Stop()
	n.pending.Wait()
}
