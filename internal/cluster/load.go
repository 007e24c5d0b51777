package cluster

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	// It is called by one goroutine at a time, and not after Load or Watch has returned.
	Progress func(resource Resource, count int)
}

func (o Options) kinds() []kind {
	return slices.DeleteFunc(kinds(), func(k kind) bool { return k.resource == Events && !o.Events })
}

// Reads lists the resources that a snapshot is made of.
func Reads(o Options) []schema.GroupResource {
	var resources []schema.GroupResource
	for _, k := range o.kinds() {
		resources = append(resources, schema.GroupResource{Group: k.group, Resource: string(k.resource)})
	}
	return resources
}

// Load lists the cluster once, retrying what is transient. A resource that RBAC refuses is a Gap, not an error.
func Load(ctx context.Context, client kubernetes.Interface, o Options) (*Snapshot, error) {
	l, err := load(ctx, client, o)
	if err != nil {
		return nil, err
	}
	return l.snapshot, nil
}

func load(ctx context.Context, client kubernetes.Interface, o Options) (*Live, error) {
	server, err := newAPI(client)
	if err != nil {
		return nil, err
	}
	l := &Live{api: server, snapshot: newSnapshot()}
	for _, k := range o.kinds() {
		f := &feed{query: query{kind: k, namespace: o.Namespace}}
		if k.resource == Events {
			f.fields = eventSelector
		}
		l.feeds = append(l.feeds, f)
	}
	if err := l.listAll(ctx, l.feeds, o.Progress); err != nil {
		return nil, err
	}
	// Each list is of its own moment. An owner that seems deleted may just be younger than its list.
	missing := l.snapshot.missingOwners()
	again := slices.DeleteFunc(slices.Clone(l.feeds), func(f *feed) bool { return !missing[f.kind.name] })
	if err := l.listAll(ctx, again, nil); err != nil {
		return nil, err
	}
	return l, nil
}

// missingOwners returns the kinds of the owners that living objects name and the snapshot lacks.
func (s *Snapshot) missingOwners() map[string]bool {
	missing := map[string]bool{}
	note := func(owner Ref) {
		if s.controller(owner) == nil && s.visible(owner.Kind) {
			missing[owner.Kind] = true
		}
	}
	for owner := range s.podsByOwner {
		note(owner)
	}
	for owner := range s.children {
		note(owner)
	}
	if missing[KindReplicaSet] {
		missing[KindDeployment] = s.visible(KindDeployment)
	}
	if missing[KindJob] {
		missing[KindCronJob] = s.visible(KindCronJob)
	}
	return missing
}

func (l *Live) listAll(ctx context.Context, feeds []*feed, progress func(Resource, int)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLists)
	for _, f := range feeds {
		group.Go(func() error {
			err := l.api.retry(ctx, f.kind.resource, func() error { return l.list(ctx, f, progress) })
			if apierrors.IsForbidden(err) {
				l.forbid(f)
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

func (l *Live) forbid(f *feed) {
	l.write(func(s *Snapshot) bool {
		f.forbidden = true
		s.setGap(Gap{Resource: f.kind.resource, Forbidden: true})
		return true
	})
}

// list makes the snapshot's objects of one kind those that the server has now.
// Each is trimmed as it arrives, so the whole list is never in memory.
func (l *Live) list(ctx context.Context, f *feed, progress func(Resource, int)) error {
	const progressEvery = 1000
	gone := map[key]struct{}{}
	l.View(func(s *Snapshot) {
		for k := range f.kind.shelf(s).keys() {
			gone[k] = struct{}{}
		}
	})
	count := 0
	version, err := l.api.list(ctx, f.query, func(o object) {
		delete(gone, f.kind.keyOf(o))
		l.write(func(s *Snapshot) bool {
			if count++; progress != nil && count%progressEvery == 0 {
				progress(f.kind.resource, count)
			}
			return f.kind.put(s, o)
		})
	})
	if err != nil {
		return err
	}
	l.write(func(s *Snapshot) bool {
		for k := range gone {
			f.kind.shelf(s).remove(k)
		}
		if progress != nil {
			progress(f.kind.resource, count)
		}
		return len(gone) > 0
	})
	l.advance(f, version)
	return nil
}
