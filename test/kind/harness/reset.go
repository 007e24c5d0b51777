package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"
)

type objectID struct{ resource, namespace, name string }

type object struct {
	resource schema.GroupVersionResource
	metav1.ObjectMeta
}

func (o object) id() objectID {
	return objectID{o.resource.GroupResource().String(), o.Namespace, o.Name}
}

// stage orders deletions so that nothing refuses one or replaces what has gone.
func (o object) stage() int {
	switch o.resource.Resource {
	case "deployments", "cronjobs":
		return 1
	case "replicasets", "statefulsets", "daemonsets", "jobs", "replicationcontrollers":
		return 2
	case "pods":
		return 3
	case "namespaces", "nodes":
		return 5
	case "customresourcedefinitions":
		return 6
	}
	if o.resource.Group == "admissionregistration.k8s.io" {
		return 0
	}
	return 4
}

func (cp *controlPlane) noteBuiltIns(ctx context.Context) error {
	objects, err := cp.everything(ctx)
	cp.builtIn = map[objectID]bool{}
	for _, o := range objects {
		cp.builtIn[o.id()] = true
	}
	return err
}

// reset removes all that a test created. It does the namespace controller's and
// the garbage collector's work itself, since they take many seconds.
func (cp *controlPlane) reset() error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if cp.hasRealNodes() {
		if err := cp.repairRealNodes(ctx); err != nil {
			return fmt.Errorf("removing static pods and starting the kubelets: %w", err)
		}
	}
	var last error
	for ctx.Err() == nil {
		leftovers, err := cp.leftovers(ctx)
		if err == nil && len(leftovers) == 0 {
			return cp.restoreFixedNodes(ctx)
		}
		if err == nil {
			// Admission may go on refusing for a moment after its policy has gone.
			err = errors.Join(fmt.Errorf("%d objects remain, such as %v", len(leftovers), leftovers[0].id()), cp.removeAll(ctx, leftovers))
		}
		if ctx.Err() == nil {
			last = err
		}
	}
	return errors.Join(last, ctx.Err())
}

func (cp *controlPlane) leftovers(ctx context.Context) ([]object, error) {
	objects, err := cp.everything(ctx)
	builtInUIDs := map[types.UID]bool{}
	for _, o := range objects {
		builtInUIDs[o.UID] = cp.builtIn[o.id()]
	}
	return slices.DeleteFunc(objects, func(o object) bool {
		// kind's own Deployments and DaemonSets replace their pods under new names.
		owner := metav1.GetControllerOf(&o)
		return builtInUIDs[o.UID] || owner != nil && builtInUIDs[owner.UID]
	}), err
}

func (cp *controlPlane) everything(ctx context.Context) ([]object, error) {
	lists, err := cp.client.Discovery().ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("discovering resources: %w", err)
	}
	resources, err := discovery.GroupVersionResources(
		discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	if err != nil {
		return nil, err
	}
	var objects []object
	var mu sync.Mutex
	// Consistent lists that are sent together share the server's question to etcd.
	var group errgroup.Group
	group.SetLimit(16)
	for resource := range resources {
		if resource.Group == "events.k8s.io" || resource.Resource == "apiservices" {
			continue // Events again by another name, and the server's index of its own groups.
		}
		group.Go(func() error {
			list, err := cp.metadata.Resource(resource).List(ctx, metav1.ListOptions{})
			if apierrors.IsNotFound(err) {
				return nil // Its definition has just gone.
			}
			if err != nil {
				return fmt.Errorf("listing %s: %w", resource.Resource, err)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, item := range list.Items {
				objects = append(objects, object{resource, item.ObjectMeta})
			}
			return nil
		})
	}
	err = group.Wait()
	return objects, err
}

func (cp *controlPlane) removeAll(ctx context.Context, objects []object) error {
	stages := make([][]object, 7)
	for _, o := range objects {
		stages[o.stage()] = append(stages[o.stage()], o)
	}
	var errs []error
	for _, stage := range stages {
		var group errgroup.Group
		group.SetLimit(8)
		for _, o := range stage {
			group.Go(func() error {
				if err := cp.remove(ctx, o); !apierrors.IsNotFound(err) {
					return err
				}
				return nil
			})
		}
		errs = append(errs, group.Wait())
	}
	return errors.Join(errs...)
}

func (cp *controlPlane) remove(ctx context.Context, o object) error {
	client := cp.metadata.Resource(o.resource).Namespace(o.Namespace)
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	// The namespace controller leaves alone one that has no finalizer. Otherwise it could go on to empty the next test's namespace of that name.
	if o.resource.Resource == "namespaces" {
		if err := cp.finalize(ctx, o); err != nil {
			return err
		}
	}
	if err := client.Delete(ctx, o.Name, now); err != nil {
		return err
	}
	switch {
	case o.resource.Resource == "namespaces":
		return cp.finalize(ctx, o)
	case len(o.Finalizers) > 0 && o.resource.Resource != "customresourcedefinitions":
		_, err := client.Patch(ctx, o.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		return err
	}
	return nil
}

// finalize takes the finalizer off a namespace. One that is being deleted then goes.
func (cp *controlPlane) finalize(ctx context.Context, o object) error {
	finalized := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.Name, DeletionTimestamp: o.DeletionTimestamp}}
	_, err := cp.client.CoreV1().Namespaces().Finalize(ctx, finalized, metav1.UpdateOptions{})
	return err
}

// restoreFixedNodes puts back the nodes that a test could only borrow.
func (cp *controlPlane) restoreFixedNodes(ctx context.Context) error {
	var errs []error
	for _, original := range cp.fixedNodes {
		errs = append(errs, cp.editNode(ctx, original.Name, func(node *corev1.Node) {
			node.Labels, node.Annotations = original.Labels, original.Annotations
			node.Spec.Unschedulable = original.Spec.Unschedulable
			node.Spec.Taints = slices.DeleteFunc(slices.Clone(original.Spec.Taints), isConditionTaint)
		}))
	}
	return errors.Join(errs...)
}

func (cp *controlPlane) editNode(ctx context.Context, name string, edit func(*corev1.Node)) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 200
	return retry.RetryOnConflict(backoff, func() error {
		node, err := cp.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edit(node)
		_, err = cp.client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

// isConditionTaint reports whether Kubernetes derives the taint from a node's status or cordon.
func isConditionTaint(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/")
}
