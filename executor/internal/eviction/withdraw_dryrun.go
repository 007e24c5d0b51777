package eviction

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/cluster"
)

// DryRunWithdrawal asks whether the API server would let the pod be marked not Ready.
func DryRunWithdrawal(ctx context.Context, api kubernetes.Interface, pod *cluster.Pod) error {
	const notReady = `{"status":{"conditions":[{"type":"Ready","status":"False","reason":%[1]q},{"type":"ContainersReady","status":"False","reason":%[1]q}]}}`
	options := metav1.PatchOptions{FieldManager: "taintctl", DryRun: []string{metav1.DryRunAll}}
	_, err := api.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, fmt.Appendf(nil, notReady, cluster.WithdrawnReason), options, "status")
	return err
}
