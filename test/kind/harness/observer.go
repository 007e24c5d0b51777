package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// Change is one version of a pod or a node.
type Change struct {
	// Revision is etcd's, so it orders changes to pods and nodes alike.
	Revision int64
	// Seen is when the watch delivered it.
	Seen time.Time
	// One of Pod and Node is set.
	Pod  *corev1.Pod
	Node *corev1.Node
	// Initial marks the state in which the observer found the object, and Gone its removal.
	Initial, Gone bool
}

// Observer records every change to pods and nodes through watches. Its methods
// first wait for the record to reach the present. Only when the API server
// restarts can it miss a version: one that is replaced before the watch is back.
type Observer struct {
	c *Cluster

	mu      sync.Mutex
	changes []Change
	latest  map[types.UID]Change
}

// Observe starts an [Observer], which runs until the test ends.
func (c *Cluster) Observe() *Observer {
	c.t.Helper()
	o := &Observer{c: c, latest: map[types.UID]Change{}}
	for resource, example := range map[string]runtime.Object{"pods": &corev1.Pod{}, "nodes": &corev1.Node{}} {
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(c.Client.CoreV1().RESTClient(), resource, metav1.NamespaceAll, fields.Everything()),
			ObjectType:    example,
			Handler: cache.ResourceEventHandlerFuncs{
				AddFunc:    func(object any) { o.record(object, Change{}) },
				UpdateFunc: func(_, object any) { o.record(object, Change{}) },
				DeleteFunc: func(object any) { o.record(object, Change{Gone: true}) },
			},
		})
		go informer.RunWithContext(c.t.Context())
		c.Eventually("the watch of "+resource+" to start", informer.HasSynced)
	}
	// The informers may have started from a cache that was a moment behind.
	o.catchUp()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.changes = nil
	for _, change := range o.latest {
		change.Initial = true
		if !change.Gone {
			o.changes = append(o.changes, change)
		}
	}
	return o
}

func (o *Observer) record(object any, change Change) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	var meta metav1.ObjectMeta
	switch typed := object.(type) {
	case *corev1.Pod:
		change.Pod, meta = typed, typed.ObjectMeta
	case *corev1.Node:
		change.Node, meta = typed, typed.ObjectMeta
	}
	change.Revision, change.Seen = revision(meta), time.Now()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.changes = append(o.changes, change)
	o.latest[meta.UID] = change
}

func revision(meta metav1.ObjectMeta) int64 {
	number, _ := strconv.ParseInt(meta.ResourceVersion, 10, 64) // With etcd behind the server, it is a number.
	return number
}

func (o *Observer) catchUp() {
	o.c.t.Helper()
	// What the observer knows of and the cluster does not list has gone, and it must see that too.
	want := map[types.UID]int64{}
	const gone = -1
	o.mu.Lock()
	for uid := range o.latest {
		want[uid] = gone
	}
	o.mu.Unlock()
	for _, pod := range o.c.listPods(metav1.NamespaceAll, metav1.ListOptions{}) {
		want[pod.UID] = revision(pod.ObjectMeta)
	}
	for _, node := range o.c.Nodes() {
		want[node.UID] = revision(node.ObjectMeta)
	}
	Succeeds(o.c.t, "waiting for the observer to catch up", func() error {
		o.mu.Lock()
		defer o.mu.Unlock()
		for uid, wanted := range want {
			if seen := o.latest[uid]; !seen.Gone && (wanted == gone || seen.Revision < wanted) {
				return fmt.Errorf("it has object %s at revision %d, not %d", uid, seen.Revision, wanted)
			}
		}
		return nil
	})
}

// Changes returns the whole record in the order in which it happened, the initial state first.
func (o *Observer) Changes() []Change {
	o.c.t.Helper()
	o.catchUp()
	o.mu.Lock()
	defer o.mu.Unlock()
	position := func(c Change) int64 {
		if c.Initial {
			return 0
		}
		return c.Revision
	}
	return slices.SortedStableFunc(slices.Values(o.changes), func(a, b Change) int { return cmp.Compare(position(a), position(b)) })
}
