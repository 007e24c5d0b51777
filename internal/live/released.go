package live

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/taintctl/taintctl/internal/cluster"
)

// mostListsByNode is the number of nodes beyond which one list of all pods is quicker than a list for each node.
const mostListsByNode = 50

// ReleasedOn lists the released pods on the nodes, for a command that loads no snapshot.
func ReleasedOn(ctx context.Context, client kubernetes.Interface, nodes []string) ([]*cluster.Pod, error) {
	wanted := sets.New(nodes...)
	var selectors []fields.Selector
	for node := range wanted {
		selectors = append(selectors, fields.OneTermEqualSelector("spec.nodeName", node))
	}
	if len(selectors) > mostListsByNode {
		selectors = []fields.Selector{fields.Everything()}
	}

	pods := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, o)
	})
	var annotated []runtime.Object
	for _, selector := range selectors {
		err := pods.EachListItemWithAlloc(ctx, metav1.ListOptions{FieldSelector: selector.String()}, func(object runtime.Object) error {
			if pod, ok := object.(*corev1.Pod); ok && wanted.Has(pod.Spec.NodeName) && cluster.ReleaseOf(pod) != nil {
				annotated = append(annotated, pod)
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("listing the pods: %w", err)
		}
	}
	return cluster.FromObjects(annotated...).ReleasedPods(), nil
}
