package owned

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/cluster"
)

// DryRunGiveBack asks whether the API server would let the pod be given back, as far as a pod that is not released can show.
// It writes the reference to the ReplicaSet without blockOwnerDeletion, as giveBack does at its last try, so that admission sees a change of owners.
func (h Handover) DryRunGiveBack(ctx context.Context, api kubernetes.Interface) error {
	pod, err := api.CoreV1().Pods(h.Pod.Namespace).Get(ctx, h.Pod.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	owner := metav1.GetControllerOf(pod)
	if pod.UID != h.Pod.UID || owner == nil || owner.Kind != cluster.KindReplicaSet {
		return ErrChanged
	}
	owner.BlockOwnerDeletion = nil
	change := metadataPatch{
		ResourceVersion: pod.ResourceVersion, OwnerReferences: withController(pod, *owner),
		Annotations: map[string]*string{cluster.ReleasedAnnotation: nil},
	}
	return change.send(ctx, api, pod, []string{metav1.DryRunAll})
}
