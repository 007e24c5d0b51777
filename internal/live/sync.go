package live

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Scope says what Sync compares with the API server.
type Scope struct {
	// PodsOn takes the pods on these nodes, and PodsIn those in these namespaces.
	PodsOn, PodsIn []string
	// OwnersIn takes the controllers of replicas in these namespaces.
	OwnersIn []string
	// Pending takes the Pending pods.
	Pending bool
	// Nodes takes the nodes that NodeSelector matches; an empty selector matches all.
	Nodes        bool
	NodeSelector string
}

// stalledAfter is how long a watch that is behind may deliver nothing.
const stalledAfter = 3 * time.Second

// probe is one list that a feed is held against.
type probe struct {
	feed  *feed
	query query
	// held yields what the snapshot takes the list to hold.
	held func(*cluster.Snapshot) iter.Seq[cluster.Key]
}

// Sync reads the scope afresh (consistent, cheap, concurrent lists) and returns once
// the snapshot is at least that new, deletions included. A watch that does not catch up
// within a few seconds has stalled: Sync restarts it and returns an error.
// Before it reads, it waits out the renewals in progress, so that Err tells of those that fail.
// It must not be called inside View.
func (l *Watcher) Sync(ctx context.Context, scope Scope) error {
	probes, err := l.probes(scope)
	if err != nil {
		return err
	}
	if err := l.awaitRenewals(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLists)
	for _, p := range probes {
		group.Go(func() error { return l.probe(ctx, p) })
	}
	return group.Wait()
}

func (l *Watcher) feedOf(resource cluster.Resource) *feed {
	return l.feeds[slices.IndexFunc(l.feeds, func(f *feed) bool { return f.kind.Resource == resource })]
}

func (l *Watcher) probes(scope Scope) ([]probe, error) {
	probes := l.podProbes(scope)
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(scope.OwnersIn))) {
		for _, resource := range []cluster.Resource{cluster.Deployments, cluster.ReplicaSets, cluster.StatefulSets, cluster.ReplicationControllers} {
			// An owner that lingers in the snapshot only makes a drain more careful.
			f, none := l.feedOf(resource), func(*cluster.Snapshot) iter.Seq[cluster.Key] { return slices.Values([]cluster.Key(nil)) }
			probes = append(probes, probe{f, query{kind: f.kind, namespace: namespace}, none})
		}
	}
	if scope.Nodes {
		selector, err := labels.Parse(scope.NodeSelector)
		if err != nil {
			return nil, fmt.Errorf("reading the node selector: %w", err)
		}
		f := l.feedOf(cluster.Nodes)
		probes = append(probes, probe{f, query{kind: f.kind, labels: scope.NodeSelector}, func(s *cluster.Snapshot) iter.Seq[cluster.Key] {
			return func(yield func(cluster.Key) bool) {
				for _, n := range s.Nodes() {
					if selector.Matches(labels.Set(n.Labels)) && !yield(cluster.Key{Name: n.Name}) {
						return
					}
				}
			}
		}})
	}
	return probes, nil
}

func (l *Watcher) podProbes(scope Scope) []probe {
	f := l.feedOf(cluster.Pods)
	where := func(namespace, selector string, match func(*cluster.Pod) bool) probe {
		return probe{f, query{kind: f.kind, namespace: namespace, fields: selector}, func(s *cluster.Snapshot) iter.Seq[cluster.Key] {
			return podKeys(s.Pods(), match)
		}}
	}
	nodes := slices.Compact(slices.Sorted(slices.Values(scope.PodsOn)))
	namespaces := slices.Compact(slices.Sorted(slices.Values(scope.PodsIn)))

	// A request costs about as much as a few hundred names in a reply, so a wide scope is one list of all.
	const fewRequests, podsPerRequest = 8, 200
	var total int
	l.View(func(s *cluster.Snapshot) { total = s.PodCount() })
	if requests := len(nodes) + len(namespaces); requests > fewRequests && requests*podsPerRequest > total {
		return []probe{where(f.namespace, "", func(*cluster.Pod) bool { return true })}
	}

	var probes []probe
	for _, node := range nodes {
		q := query{kind: f.kind, namespace: f.namespace, fields: fields.OneTermEqualSelector("spec.nodeName", node).String()}
		probes = append(probes, probe{f, q, func(s *cluster.Snapshot) iter.Seq[cluster.Key] {
			return podKeys(slices.Values(s.PodsOn(node)), func(*cluster.Pod) bool { return true })
		}})
	}
	for _, namespace := range namespaces {
		if f.namespace == "" || f.namespace == namespace {
			probes = append(probes, where(namespace, "", func(p *cluster.Pod) bool { return p.Namespace == namespace }))
		}
	}
	if scope.Pending {
		probes = append(probes, where(f.namespace, "status.phase=Pending", func(p *cluster.Pod) bool { return p.Phase == corev1.PodPending }))
	}
	return probes
}

func podKeys(pods iter.Seq[*cluster.Pod], match func(*cluster.Pod) bool) iter.Seq[cluster.Key] {
	return func(yield func(cluster.Key) bool) {
		for p := range pods {
			if match(p) && !yield(cluster.Key{Namespace: p.Namespace, Name: p.Name}) {
				return
			}
		}
	}
}

// probe waits until the feed has what the list showed. The list's own version is that of the
// whole cluster, which a quiet feed never reaches. But events come in order, so it is enough that
// the feed has reached the newest item listed, and holds nothing that the list lacks.
func (l *Watcher) probe(ctx context.Context, p probe) error {
	resource := p.query.kind.Resource
	if p.feed.forbidden {
		return fmt.Errorf("watching %s: forbidden", resource)
	}
	p.query.metadataOnly = true
	listed, newest := map[cluster.Key]struct{}{}, ""
	asOf, err := l.api.list(ctx, p.query, func(o cluster.Object) {
		listed[p.query.kind.KeyOf(o)] = struct{}{}
		if newest == "" || reached(o.GetResourceVersion(), newest) {
			newest = o.GetResourceVersion()
		}
	})
	if err != nil {
		return fmt.Errorf("listing %s: %w", resource, err)
	}

	for {
		l.mu.Lock()
		advanced, version := l.advanced.listen(), p.feed.version
		l.mu.Unlock()
		if reached(version, asOf) || (newest == "" || reached(version, newest)) && l.holdsOnly(p, listed) {
			return nil
		}
		if err := l.awaitProgress(ctx, p.feed, version, advanced); err != nil {
			return err
		}
	}
}

func (l *Watcher) holdsOnly(p probe, listed map[cluster.Key]struct{}) bool {
	only := true
	l.View(func(s *cluster.Snapshot) {
		for k := range p.held(s) {
			if _, only = listed[k]; !only {
				return
			}
		}
	})
	return only
}

// awaitProgress returns once the feed has moved on from the version.
func (l *Watcher) awaitProgress(ctx context.Context, f *feed, from string, advanced <-chan struct{}) error {
	deadline := time.After(stalledAfter)
	for moved := false; !moved; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-deadline:
			return l.stalled(f)
		case <-advanced:
		}
		l.mu.Lock()
		advanced, moved = l.advanced.listen(), f.version != from
		l.mu.Unlock()
	}
	return nil
}

// stalled has the feed list again. The others reconnect, since what silenced one may have silenced all.
func (l *Watcher) stalled(stuck *feed) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stuck.interrupt != nil { // or else it is reconnecting already
		for _, f := range l.feeds {
			cause := errSuspect
			if f == stuck {
				cause = errStalled
			}
			if f.interrupt != nil {
				f.interrupt(cause)
				f.interrupt = nil
				l.endRenewal(f)
				l.setBehind(f, cause)
			}
		}
	}
	if stuck.behind == nil {
		return fmt.Errorf("watching %s: %w", stuck.kind.Resource, errStalled)
	}
	return fmt.Errorf("watching %s: %w", stuck.kind.Resource, stuck.behind)
}
