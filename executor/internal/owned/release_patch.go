package owned

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/cluster"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// ErrChanged says that the pod is no longer the one that was meant to be released: it is stopping, gone, or another owner's.
var ErrChanged = apierrors.NewConflict(corev1.Resource("pods"), "", errors.New("the pod has changed since it was chosen"))

// Handover is the change that makes a Deployment the controller of one of its pods. Its ReplicaSet is then a pod short, and starts one.
// The pod still belongs to the Deployment: it goes when that is deleted, its budget counts it, and kubectl drain evicts it.
type Handover struct {
	Pod *cluster.Pod
	// Release is what the pod is to say, but for Owner and Hash, which are read from the pod itself.
	Release cluster.Release

	deployment metav1.OwnerReference
	keepsHash  bool
}

// HandoverOf prepares the release of a Deployment's pod.
func HandoverOf(s *cluster.Snapshot, pod *cluster.Pod, release cluster.Release) Handover {
	w := s.WorkloadOf(pod)
	return Handover{
		Pod: pod, Release: release, keepsHash: s.NeedsHash(pod),
		deployment: metav1.OwnerReference{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: cluster.KindDeployment, Name: w.Name, UID: w.UID, Controller: new(true)},
	}
}

// DryRun asks whether the API server would let the pod be released.
func (h Handover) DryRun(ctx context.Context, api kubernetes.Interface) error {
	return h.send(ctx, api, []string{metav1.DryRunAll})
}

// send succeeds if the pod is released already: an earlier try may have lost its reply.
func (h Handover) send(ctx context.Context, api kubernetes.Interface, dryRun []string) error {
	pod, err := api.CoreV1().Pods(h.Pod.Namespace).Get(ctx, h.Pod.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if pod.UID == h.Pod.UID && cluster.ReleaseOf(pod) != nil {
		return nil
	}
	owner := metav1.GetControllerOf(pod)
	if pod.UID != h.Pod.UID || pod.DeletionTimestamp != nil || owner == nil || owner.Name != h.Pod.Owner.Name {
		return ErrChanged
	}

	release := h.Release
	release.Owner = *owner
	change := metadataPatch{ResourceVersion: pod.ResourceVersion, OwnerReferences: withController(pod, h.deployment)}
	if !h.keepsHash {
		release.Hash = pod.Labels[hashLabel]
		change.Labels = map[string]*string{hashLabel: nil}
	}
	annotation, err := json.Marshal(release)
	if err != nil {
		return err
	}
	change.Annotations = map[string]*string{cluster.ReleasedAnnotation: new(string(annotation))}
	return change.send(ctx, api, pod, dryRun)
}

// giveBack puts back what the pod's own annotation says. It succeeds if there is nothing to give back.
func giveBack(ctx context.Context, api kubernetes.Interface, released *cluster.Pod) error {
	pod, err := api.CoreV1().Pods(released.Namespace).Get(ctx, released.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	release := cluster.ReleaseOf(pod)
	if pod.UID != released.UID || release == nil {
		return nil
	}

	change := metadataPatch{
		ResourceVersion: pod.ResourceVersion, OwnerReferences: withController(pod, release.Owner),
		Annotations: map[string]*string{cluster.ReleasedAnnotation: nil},
	}
	if release.Hash != "" {
		change.Labels = map[string]*string{hashLabel: &release.Hash}
	}
	err = change.send(ctx, api, pod, nil)
	if !apierrors.IsForbidden(err) || release.Owner.BlockOwnerDeletion == nil {
		return err
	}
	// Under OwnerReferencesPermissionEnforcement, blockOwnerDeletion takes a right on the ReplicaSet's finalizers. The pod does as well without it.
	release.Owner.BlockOwnerDeletion = nil
	change.OwnerReferences = withController(pod, release.Owner)
	return change.send(ctx, api, pod, nil)
}

// withController returns the pod's owners, with this one in the place of its controller.
func withController(pod *corev1.Pod, controller metav1.OwnerReference) []metav1.OwnerReference {
	owners := slices.Clone(pod.OwnerReferences)
	for i, owner := range owners {
		if owner.Controller != nil && *owner.Controller {
			owners[i] = controller
		}
	}
	return owners
}

// metadataPatch is a merge patch of a pod's metadata, where null removes a key. Its version guards it.
type metadataPatch struct {
	ResourceVersion string                  `json:"resourceVersion"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	Labels          map[string]*string      `json:"labels,omitempty"`
	Annotations     map[string]*string      `json:"annotations"`
}

func (p metadataPatch) send(ctx context.Context, api kubernetes.Interface, pod *corev1.Pod, dryRun []string) error {
	data, err := json.Marshal(map[string]metadataPatch{"metadata": p})
	if err != nil {
		return err
	}
	_, err = api.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: "taintctl", DryRun: dryRun})
	return err
}
