package executor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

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

// checkpoint stores the record, if it has changed. What is about to happen is
// stored before it does, so that a kill at any moment loses nothing.
func (s *session) checkpoint(ctx context.Context) error {
	r := s.record
	r.Updated = time.Time{}
	content, err := json.Marshal(r)
	r.Updated = now().UTC()
	if err != nil || bytes.Equal(content, r.saved) {
		return err
	}
	cm, err := r.encode(s.store.namespace, s.name, s.lock.identity)
	if err != nil {
		return err
	}
	if err := s.write(ctx, s.deadline(), func(ctx context.Context) error { return s.putRecord(ctx, cm) }); err != nil {
		return fmt.Errorf("storing the run record: %w", err)
	}
	r.version, r.saved = cm.ResourceVersion, content
	return nil
}

// putRecord writes the ConfigMap over the version in it, and leaves the new version there.
func (s *session) putRecord(ctx context.Context, cm *corev1.ConfigMap) error {
	configMaps := s.Client.CoreV1().ConfigMaps(cm.Namespace)
	put := func() (*corev1.ConfigMap, error) {
		if cm.ResourceVersion == "" {
			return configMaps.Create(ctx, cm, metav1.CreateOptions{})
		}
		return configMaps.Update(ctx, cm, metav1.UpdateOptions{})
	}
	got, err := put()
	switch {
	case apierrors.IsNotFound(err) && cm.ResourceVersion != "":
		cm.ResourceVersion = ""
		got, err = put()
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		if got, err = configMaps.Get(ctx, cm.Name, metav1.GetOptions{}); err != nil {
			return err
		}
		if writer := got.Data[writerKey]; writer != "" && writer != s.lock.identity && got.ResourceVersion != s.record.version {
			return because(ReasonLock, "the run record was changed by "+writer)
		}
		// It is our own write whose reply was lost, or an edit by hand.
		if !bytes.Equal(got.BinaryData[recordKey], cm.BinaryData[recordKey]) {
			cm.ResourceVersion = got.ResourceVersion
			got, err = put()
		}
	}
	if err == nil {
		cm.ResourceVersion = got.ResourceVersion
	}
	return err
}

// saveLast stores the record where a failure to can change nothing any more, and so is only told.
func (s *session) saveLast(ctx context.Context) bool {
	err := s.checkpoint(ctx)
	if err != nil {
		s.emit(Notice{Reason: ReasonRecord, Message: err.Error()})
	}
	return err == nil
}
