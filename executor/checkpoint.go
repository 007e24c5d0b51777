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
)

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
