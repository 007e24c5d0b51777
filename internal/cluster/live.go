package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
)

// Options tunes a read.
type Options struct {
	// Namespace limits namespaced resources to one namespace.
	Namespace string
	// Events also reads events.
	Events bool
	// Progress, if set, is told every so often how many objects of a resource have been read.
	Progress func(resource Resource, count int)
}

// Reads lists the resources that a snapshot is made of.
func Reads(o Options) []schema.GroupResource { panic("contract") }

// Load lists the cluster once, retrying what is transient. A resource that RBAC refuses is a Gap, not an error.
func Load(ctx context.Context, client kubernetes.Interface, o Options) (*Snapshot, error) {
	panic("contract")
}

// Live is a snapshot that watches keep current.
type Live struct{}

// Watch loads the cluster, then follows it until ctx ends. Broken watches
// reconnect quickly by themselves, and list again when they have expired.
func Watch(ctx context.Context, client kubernetes.Interface, o Options) (*Live, error) {
	panic("contract")
}

// View calls read with the snapshot held still. Calls do not nest.
func (l *Live) View(read func(*Snapshot)) { panic("contract") }

// Changed returns a channel that is closed at the next change to the snapshot or to Err.
// Updates that leave the trimmed object as it was, such as heartbeats, are no change.
func (l *Live) Changed() <-chan struct{} { panic("contract") }

// Err says why the snapshot may be behind: a watch is down, or has not caught up since it was.
func (l *Live) Err() error { panic("contract") }

// Scope says what Sync compares with the API server.
type Scope struct {
	// PodsOn takes the pods on these nodes, and PodsIn those in these namespaces.
	PodsOn, PodsIn []string
	// Pending takes the Pending pods.
	Pending bool
	// Nodes takes the nodes that NodeSelector matches; an empty selector matches all.
	Nodes        bool
	NodeSelector string
}

// Sync reads the scope afresh (consistent, cheap, concurrent lists) and returns once
// the snapshot is at least that new, deletions included. A watch that does not catch up
// within a few seconds has stalled: Sync restarts it and returns an error.
func (l *Live) Sync(ctx context.Context, scope Scope) error { panic("contract") }
