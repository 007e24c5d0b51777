package live

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Options tunes a read.
type Options struct {
	// Namespace limits namespaced resources to one namespace.
	Namespace string
	// Events also reads events.
	Events bool
	// Progress, if set, is told every so often how many objects of a resource have been read.
	// It is called by one goroutine at a time, and not after Load or Watch has returned.
	Progress func(resource cluster.Resource, count int)
}

func (o Options) kinds() []cluster.Kind {
	return slices.DeleteFunc(cluster.Kinds(), func(k cluster.Kind) bool { return k.Resource == cluster.Events && !o.Events })
}

// Reads lists the resources that a snapshot is made of.
func Reads(o Options) []schema.GroupResource {
	var resources []schema.GroupResource
	for _, k := range o.kinds() {
		resources = append(resources, schema.GroupResource{Group: k.Group, Resource: string(k.Resource)})
	}
	return resources
}

// Load lists the cluster once, retrying what is transient. A resource that RBAC refuses is a Gap, not an error.
func Load(ctx context.Context, client kubernetes.Interface, o Options) (*cluster.Snapshot, error) {
	l, err := load(ctx, client, o)
	if err != nil {
		return nil, err
	}
	return l.snapshot, nil
}

func load(ctx context.Context, client kubernetes.Interface, o Options) (*Watcher, error) {
	server, err := newAPI(client)
	if err != nil {
		return nil, err
	}
	l := &Watcher{api: server, snapshot: cluster.New()}
	for _, k := range o.kinds() {
		f := &feed{query: query{kind: k, namespace: o.Namespace}}
		if k.Resource == cluster.Events {
			f.fields = cluster.EventSelector
		}
		l.feeds = append(l.feeds, f)
	}
	if err := l.listAll(ctx, l.feeds, o.Progress); err != nil {
		return nil, err
	}
	// Each list is of its own moment. An owner that seems deleted may just be younger than its list.
	missing := l.snapshot.MissingOwners()
	again := slices.DeleteFunc(slices.Clone(l.feeds), func(f *feed) bool { return !missing[f.kind.Name] })
	if err := l.listAll(ctx, again, nil); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Watcher) listAll(ctx context.Context, feeds []*feed, progress func(cluster.Resource, int)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLists)
	for _, f := range feeds {
		group.Go(func() error {
			err := l.api.retry(ctx, func() error { return l.list(ctx, f, progress) })
			if apierrors.IsForbidden(err) {
				l.forbid(f)
			} else if err != nil {
				return fmt.Errorf("listing %s: %w", f.kind.Resource, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (l *Watcher) forbid(f *feed) {
	l.write(func(s *cluster.Snapshot) bool {
		f.forbidden = true
		s.SetGap(cluster.Gap{Resource: f.kind.Resource, Forbidden: true})
		return true
	})
}

// list makes the snapshot's objects of one kind those that the server has now.
// Each is trimmed as it arrives, so the whole list is never in memory.
func (l *Watcher) list(ctx context.Context, f *feed, progress func(cluster.Resource, int)) error {
	const progressEvery = 1000
	gone := map[cluster.Key]struct{}{}
	l.View(func(s *cluster.Snapshot) {
		for k := range s.Keys(f.kind) {
			gone[k] = struct{}{}
		}
	})
	count := 0
	version, err := l.api.list(ctx, f.query, func(o cluster.Object) {
		delete(gone, f.kind.KeyOf(o))
		l.write(func(s *cluster.Snapshot) bool {
			if count++; progress != nil && count%progressEvery == 0 {
				progress(f.kind.Resource, count)
			}
			return s.Put(f.kind, o)
		})
	})
	if err != nil {
		return err
	}
	l.write(func(s *cluster.Snapshot) bool {
		for k := range gone {
			s.Delete(f.kind, k)
		}
		if progress != nil {
			progress(f.kind.Resource, count)
		}
		return len(gone) > 0
	})
	l.advance(f, version)
	return nil
}
