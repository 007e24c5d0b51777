package state

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/retry"
)

// Store reads the run records in one namespace.
type Store struct {
	API       kubernetes.Interface
	Retry     *retry.Policy
	Namespace string
}

// Stored is a plan's ConfigMap as it was found. With no ConfigMap, all of it is zero.
type Stored struct {
	Record *Record
	// Unreadable says why there is a ConfigMap but no record.
	Unreadable error
	Version    string
}

// Unfinished reports whether there is a run that has not let go of its nodes.
func (s Stored) Unfinished() bool { return s.Record != nil && !s.Record.State.Finished() }

// Err is Unreadable as the cause of a failed run, or nil.
func (s Stored) Err() error {
	if s.Unreadable == nil {
		return nil
	}
	return failure.Because(event.ReasonRecord, s.Unreadable.Error())
}

// Open reads a plan's ConfigMap.
func Open(cm *corev1.ConfigMap) Stored {
	r, err := decode(cm)
	return Stored{Record: r, Unreadable: err, Version: cm.ResourceVersion}
}

// Get returns the record of the named plan.
func (s Store) Get(ctx context.Context, name string) (Stored, error) {
	cm, err := retry.Get(ctx, s.Retry, func(ctx context.Context) (*corev1.ConfigMap, error) {
		return s.API.CoreV1().ConfigMaps(s.Namespace).Get(ctx, mark.StateName(name), metav1.GetOptions{})
	})
	if apierrors.IsNotFound(err) {
		return Stored{}, nil
	}
	if err != nil {
		return Stored{}, failure.CannotRead("the run record", err)
	}
	return Open(cm), nil
}

// List returns every record, by plan.
func (s Store) List(ctx context.Context) (map[string]Stored, error) {
	list, err := retry.Get(ctx, s.Retry, func(ctx context.Context) (*corev1.ConfigMapList, error) {
		return s.API.CoreV1().ConfigMaps(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: mark.PlanLabel})
	})
	if err != nil {
		return nil, failure.CannotRead("the run records in "+s.Namespace, err)
	}
	records := map[string]Stored{}
	for i := range list.Items {
		if cm := &list.Items[i]; cm.Name == mark.StateName(cm.Labels[mark.PlanLabel]) {
			records[cm.Labels[mark.PlanLabel]] = Open(cm)
		}
	}
	return records, nil
}
