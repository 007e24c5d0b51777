package executor

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/mark"
)

// store reads run records.
type store struct {
	client    kubernetes.Interface
	api       *retrier
	namespace string
}

// stored is a plan's ConfigMap as it was found. With no ConfigMap, all of it is zero.
type stored struct {
	record *record
	// unreadable says why there is a ConfigMap but no record.
	unreadable error
	version    string
}

func open(cm *corev1.ConfigMap) stored {
	r, err := decodeRecord(cm)
	return stored{record: r, unreadable: err, version: cm.ResourceVersion}
}

func (s stored) unfinished() bool { return s.record != nil && !s.record.State.Finished() }

func (s *store) get(ctx context.Context, name string) (stored, error) {
	cm, err := fetch(ctx, s.api, func(ctx context.Context) (*corev1.ConfigMap, error) {
		return s.client.CoreV1().ConfigMaps(s.namespace).Get(ctx, mark.StateName(name), metav1.GetOptions{})
	})
	if apierrors.IsNotFound(err) {
		return stored{}, nil
	}
	if err != nil {
		return stored{}, cannotRead("the run record", err)
	}
	return open(cm), nil
}

// list returns the records in a namespace, by plan.
func (s *store) list(ctx context.Context, namespace string) (map[string]stored, error) {
	list, err := fetch(ctx, s.api, func(ctx context.Context) (*corev1.ConfigMapList, error) {
		return s.client.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{LabelSelector: planLabel})
	})
	if err != nil {
		return nil, cannotRead("the run records in "+namespace, err)
	}
	records := map[string]stored{}
	for i := range list.Items {
		if cm := &list.Items[i]; cm.Name == mark.StateName(cm.Labels[planLabel]) {
			records[cm.Labels[planLabel]] = open(cm)
		}
	}
	return records, nil
}
