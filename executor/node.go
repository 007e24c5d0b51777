package executor

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// written is what this process knows of its own node writes, ahead of the watch.
type written struct {
	mu     sync.Mutex
	latest map[string]*corev1.Node
	held   map[string]checks.Held
	// unsure has the nodes that were sent a patch whose fate is unknown.
	unsure map[string]bool
}

// node returns the newest known version of a node, or nil if it is gone. It must not be called inside a View.
func (s *session) node(name string) (node *corev1.Node) {
	s.live.View(func(snapshot *cluster.Snapshot) { node = snapshot.Node(name) })
	s.written.mu.Lock()
	defer s.written.mu.Unlock()
	if ours := s.written.latest[name]; ours != nil && node != nil {
		if order, err := resourceversion.CompareResourceVersion(ours.ResourceVersion, node.ResourceVersion); err == nil && order > 0 {
			return ours
		}
	}
	return node
}

// remember notes a version of a node, and what the run holds on it.
func (s *session) remember(node *corev1.Node, run string) {
	held := checks.Held{UID: node.UID, ResourceVersion: node.ResourceVersion}
	for _, c := range standing(node, s.name, run) {
		held.Cordon = held.Cordon || c.Field == mark.Cordon
		if c.Field == mark.Taint && c.After != nil {
			held.Taints = append(held.Taints, corev1.Taint{Key: c.Key, Value: *c.After, Effect: c.Effect})
		}
	}
	w := &s.written
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest == nil {
		w.latest, w.held = map[string]*corev1.Node{}, map[string]checks.Held{}
	}
	w.latest[node.Name], w.held[node.Name] = node, held
	if len(held.Taints) == 0 && !held.Cordon {
		delete(w.held, node.Name)
	}
}

func (w *written) holdings() map[string]checks.Held {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.held)
}

func (w *written) setUnsure(name string, unsure bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsure == nil {
		w.unsure = map[string]bool{}
	}
	w.unsure[name] = unsure
}

func (w *written) isUnsure(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.unsure[name]
}

// standing lists a run's changes that the node still shows.
func standing(node *corev1.Node, name, run string) []mark.Change {
	m, _ := mark.Read(node, name) // A mark that cannot be read is reported by whatever would edit it.
	entry := m.Run(run)
	if entry == nil {
		return nil
	}
	var changes []mark.Change
	for _, c := range entry.Changes {
		if c.Stands(node) {
			changes = append(changes, c)
		}
	}
	return changes
}

// nodeWrite is one edit of one node for one run.
type nodeWrite struct {
	node     string
	run      mark.Run
	edit     edit
	deadline time.Time
	// undoing skips the check for claims: taking back our own changes needs nobody's leave.
	undoing bool
}

// patch brings a node to what the edit says, in one guarded patch. It returns
// the node, or nil if that is gone, and what changed.
func (s *session) patch(ctx context.Context, w nodeWrite) (*corev1.Node, []mark.Change, error) {
	node, stale := s.node(w.node), s.written.isUnsure(w.node)
	var changes []mark.Change
	err := s.write(ctx, w.deadline, func(ctx context.Context) (err error) {
		if stale || node == nil {
			if node, err = slim(s.Client.CoreV1().Nodes().Get(ctx, w.node, metav1.GetOptions{})); err != nil {
				return err
			}
		}
		stale = true
		edited, pending, err := w.edit.apply(node, s.name, w.run)
		if err != nil {
			return err
		}
		patch := mark.Patch(node, edited)
		if patch == nil {
			return nil // If a patch went before, it took effect and only its reply was lost.
		}
		if !w.undoing {
			findings, err := s.claims.onNode(ctx, node)
			if err != nil {
				return err
			}
			if err := blockedBy(blockers(findings)...); err != nil {
				return err
			}
		}
		if node, err = sendPatch(ctx, nodePatch(s.Client, w.node, patch)); err == nil || s.api.classify(err) == transient {
			changes = pending
			s.written.setUnsure(w.node, true)
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("changing node %s: %w", w.node, err)
	}
	s.written.setUnsure(w.node, false)
	s.remember(node, w.run.ID)
	return node, changes, nil
}

// nodePatch leaves retrying to the caller, where client-go would repeat a throttled write unseen.
func nodePatch(client kubernetes.Interface, name string, patch []byte) *rest.Request {
	return client.CoreV1().RESTClient().Patch(types.MergePatchType).Resource("nodes").Name(name).
		Param("fieldManager", "taintctl").Body(patch).MaxRetries(0)
}

func sendPatch(ctx context.Context, request *rest.Request) (*corev1.Node, error) {
	node := &corev1.Node{}
	return slim(node, request.Do(ctx).Into(node))
}

// slim drops the bulk of a node that the API server returned.
func slim(node *corev1.Node, err error) (*corev1.Node, error) {
	if err != nil {
		return nil, err
	}
	node.ManagedFields, node.Status.Images = nil, nil
	return node, nil
}

func phrases(changes []mark.Change) []string {
	var out []string
	for _, c := range changes {
		out = append(out, c.String())
	}
	return out
}
