package live

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/retry"
)

// readOwners lists, once, the metadata of the custom resources that could tie workloads together, and then that of their owners.
// A kind that cannot be read, for whatever reason, is left out: the snapshot then goes by what the pods show.
func (w *Watcher) readOwners(ctx context.Context) {
	tried := sets.New[cluster.OwnerKind]()
	for {
		kinds := slices.DeleteFunc(w.cache.snapshot.UnreadOwners(), tried.Has)
		if len(kinds) == 0 {
			return
		}
		tried.Insert(kinds...)
		var group errgroup.Group
		group.SetLimit(parallelLists)
		for _, kind := range kinds {
			group.Go(func() error {
				owners := w.api.listOwners(ctx, kind)
				w.cache.write(func(s *cluster.Snapshot) bool { s.SetOwners(kind, owners); return true })
				return nil
			})
		}
		_ = group.Wait() // None returns an error.
	}
}

func (a *api) listOwners(ctx context.Context, kind cluster.OwnerKind) []metav1.PartialObjectMetadata {
	version, err := schema.ParseGroupVersion(kind.APIVersion)
	if err != nil || version.Group == "" {
		return nil
	}
	resource, served := a.discover(ctx, version, kind.Kind)
	if !served {
		return nil
	}
	q := query{
		kind:    cluster.Kind{Resource: cluster.Resource(resource.Name), Group: version.Group, Namespaced: resource.Namespaced},
		version: version.Version, namespace: kind.Namespace, metadataOnly: true,
	}
	var owners []metav1.PartialObjectMetadata
	_, err = a.list(ctx, q, func(o cluster.Object) {
		owners = append(owners, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: o.GetName(), OwnerReferences: o.GetOwnerReferences()}})
	})
	if err != nil {
		return nil
	}
	return owners
}

// discover finds the resource that serves the kind.
func (a *api) discover(ctx context.Context, version schema.GroupVersion, kind string) (metav1.APIResource, bool) {
	var served metav1.APIResourceList
	err := retry.Attempt(ctx, func(ctx context.Context) error {
		body, err := a.rest.Get().AbsPath(path.Join("/apis", version.String())).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
		if err != nil {
			return err
		}
		return json.Unmarshal(body, &served)
	})
	i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind && !strings.Contains(r.Name, "/") })
	if err != nil || i < 0 {
		return metav1.APIResource{}, false
	}
	return served.APIResources[i], true
}
