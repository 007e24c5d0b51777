package executor

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/taintctl/taintctl/internal/mark"
)

// standing lists a run's changes that the node still shows.
func standing(node *corev1.Node, name, run string) []mark.Change {
	m, _ := mark.Read(node, name) // A mark that cannot be read is reported by whatever would edit it.
	return stillOn(node, m.Run(run))
}

func stillOn(node *corev1.Node, run *mark.Run) []mark.Change {
	if run == nil {
		return nil
	}
	var changes []mark.Change
	for _, c := range run.Changes {
		if c.Stands(node) {
			changes = append(changes, c)
		}
	}
	return changes
}

// guard returns an error if the node must not be written just now.
type guard func(context.Context, *corev1.Node) error

// nodeWrite is one edit of one node for one run.
type nodeWrite struct {
	node     string
	run      mark.Run
	edit     edit
	deadline time.Time
	// guards run just before each attempt to send the patch.
	guards []guard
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
		for _, guard := range w.guards {
			if err := guard(ctx, node); err != nil {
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
