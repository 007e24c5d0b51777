package state

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/history"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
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

// List reads every record in one request.
func (s Store) List(ctx context.Context) (Listing, error) { return s.list(ctx, mark.PlanLabel) }

// ListUnfinished is List without most records of finished runs.
func (s Store) ListUnfinished(ctx context.Context) (Listing, error) {
	return s.list(ctx, mark.PlanLabel+",!"+finishedLabel)
}

func (s Store) list(ctx context.Context, selector string) (Listing, error) {
	list, err := retry.Get(ctx, s.Retry, func(ctx context.Context) (*corev1.ConfigMapList, error) {
		return s.API.CoreV1().ConfigMaps(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	})
	if err != nil {
		return Listing{}, failure.CannotRead("the run records in "+s.Namespace, err)
	}
	return listingOf(list.Items), nil
}

// Delete removes the named plan's record, unless that has changed since it was read.
func (s Store) Delete(ctx context.Context, name string, found Stored) error {
	guard := &metav1.Preconditions{ResourceVersion: &found.Version}
	err := s.API.CoreV1().ConfigMaps(s.Namespace).Delete(ctx, mark.StateName(name), metav1.DeleteOptions{Preconditions: guard})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// Journal stores one plan's record, for the holder of its lock.
type Journal struct {
	Record *Record
	Plan   string
	Store  Store
	Lock   *lease.Lock
	Clock  *wallclock.Server
	Log    *history.Log
	Emit   func(event.Data)

	// saved is what was last stored, Updated aside.
	saved []byte
}

// Checkpoint stores the record, if it has changed. What is about to happen is
// stored before it does, so that a kill at any moment loses nothing.
func (j *Journal) Checkpoint(ctx context.Context) error {
	r := j.Record
	r.Updated, r.Log = time.Time{}, j.Log.Entries()
	content, err := json.Marshal(r)
	r.Updated = j.Clock.Now().UTC()
	if err != nil || bytes.Equal(content, j.saved) {
		return err
	}
	cm, err := encode(r, j.Store.Namespace, j.Plan, j.Lock.Identity())
	if err != nil {
		return err
	}
	if err := j.Lock.Write(ctx, j.Store.Retry.Deadline(), func(ctx context.Context) error { return j.put(ctx, cm) }); err != nil {
		return failure.CannotWrite("storing the run record", j.Store.Namespace, err)
	}
	r.version, j.saved = cm.ResourceVersion, content
	return nil
}

// TryCheckpoint is Checkpoint where a failure can change nothing any more, and so is only told.
func (j *Journal) TryCheckpoint(ctx context.Context) (stored bool) {
	err := j.Checkpoint(ctx)
	if err != nil {
		j.Emit(event.Notice{Reason: event.ReasonRecord, Message: err.Error()})
	}
	return err == nil
}

// AbandonClaim stores that the run did not get to begin or resume, so that it claims no more nodes than it did before.
func (j *Journal) AbandonClaim(ctx context.Context, cause *event.Cause) {
	if j.saved == nil {
		return
	}
	if j.Record.Claiming {
		j.Record.End(event.StateRolledBack, cause)
	} else {
		j.Record.End(event.StateStopped, cause)
	}
	j.TryCheckpoint(context.WithoutCancel(ctx))
}

// put writes the ConfigMap over the version in it, and leaves the new version there.
func (j *Journal) put(ctx context.Context, cm *corev1.ConfigMap) error {
	configMaps := j.Store.API.CoreV1().ConfigMaps(cm.Namespace)
	write := func() (*corev1.ConfigMap, error) {
		if cm.ResourceVersion == "" {
			return configMaps.Create(ctx, cm, metav1.CreateOptions{})
		}
		return configMaps.Update(ctx, cm, metav1.UpdateOptions{})
	}
	got, err := write()
	switch {
	case apierrors.IsNotFound(err) && cm.ResourceVersion != "":
		cm.ResourceVersion = ""
		got, err = write()
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		got, err = configMaps.Get(ctx, cm.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if writer := got.Data[writerKey]; writer != "" && writer != j.Lock.Identity() && got.ResourceVersion != j.Record.version {
			return failure.Because(event.ReasonLock, "the run record was changed by "+writer)
		}
		// It is our own write whose reply was lost, or an edit by hand.
		if !bytes.Equal(got.BinaryData[recordKey], cm.BinaryData[recordKey]) {
			cm.ResourceVersion = got.ResourceVersion
			got, err = write()
		}
	}
	if err == nil {
		cm.ResourceVersion = got.ResourceVersion
	}
	return err
}
