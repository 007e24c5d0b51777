package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/klauspost/compress/zstd"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/mark"
)

const (
	// recordFormat changes only when an older release would misread a record.
	// Every format that was ever released has a fixture in testdata.
	recordFormat = 1

	// finishedLabel lets the API server leave out the records that claim nothing. Earlier releases did not set it.
	finishedLabel = "taintctl/finished"

	formatKey = "format"
	stateKey  = "state"
	writerKey = "writer"
	// The record names each target several times over. The window of zstd, unlike that of gzip, spans the repeats.
	recordKey  = "record.json.zst"
	historyKey = "history.json.zst"

	// maxRecord leaves room for the other keys in a ConfigMap's 1 MiB.
	maxRecord = 1<<20 - 8<<10
)

// encode packs the record into its ConfigMap. The writer is the holder of the lock.
func encode(r *Record, namespace, name, writer string) (*corev1.ConfigMap, error) {
	packed, err := pack(r)
	// What only a report needs goes before what a resume does.
	if errors.Is(err, errTooLarge) {
		r.Log, r.Leaving = onlyActions(r.Log), nil
		packed, err = pack(r)
	}
	for keep := len(r.Touched); errors.Is(err, errTooLarge) && keep >= 0; keep = keep/2 - 1 {
		packed, err = pack(withLastTouched(r, keep))
	}
	if errors.Is(err, errTooLarge) {
		return nil, failure.Because(event.ReasonRecord, fmt.Sprintf("the record of %d targets does not fit in a ConfigMap: split the plan", len(r.Targets)))
	}
	if err != nil {
		return nil, err
	}
	cm := &corev1.ConfigMap{
		ObjectMeta: mark.StateMeta(namespace, name),
		Data:       map[string]string{formatKey: strconv.Itoa(recordFormat), stateKey: string(r.State), writerKey: writer},
		BinaryData: map[string][]byte{recordKey: packed},
	}
	if r.State.Finished() {
		cm.Labels[finishedLabel] = "true"
	}
	if room := maxRecord - len(packed); len(r.history) > room {
		r.history = packHistory(r.history.reports(), room)
	}
	cm.ResourceVersion = r.version
	if len(r.history) > 0 {
		cm.BinaryData[historyKey] = r.history
	}
	return cm, nil
}

// withLastTouched keeps the baseline only of the workloads that the run touched last. The earlier
// ones have passed their gates, and after a resume any other gets its baseline when the run comes to it.
func withLastTouched(r *Record, keep int) *Record {
	lean, baseline := *r, *r.Baseline
	lean.Baseline, baseline.Ready, baseline.Custom = &baseline, map[string]int{}, map[string]gates.Custom{}
	lean.Touched = r.Touched[len(r.Touched)-keep:]
	for _, ref := range lean.TouchedWorkloads() {
		baseline.Ready[ref.String()] = r.Baseline.Ready[ref.String()]
		if custom, ok := r.Baseline.Custom[ref.String()]; ok {
			baseline.Custom[ref.String()] = custom
		}
	}
	return &lean
}

func pack[T *Record | []event.RunReport](content T) ([]byte, error) {
	data, err := json.Marshal(content)
	err = cmp.Or(err, checkUnpacked(data))
	if err != nil {
		return nil, err
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	if packed := encoder.EncodeAll(data, nil); len(packed) <= maxRecord {
		return packed, nil
	}
	return nil, errTooLarge
}

func decode(cm *corev1.ConfigMap) (*Record, error) {
	format, _ := strconv.Atoi(cm.Data[formatKey])
	if format > recordFormat {
		return nil, fmt.Errorf("the run record in ConfigMap %s/%s has format %d, and this taintctl reads up to %d: %w",
			cm.Namespace, cm.Name, format, recordFormat, mark.ErrNewer)
	}
	r := &Record{version: cm.ResourceVersion, history: cm.BinaryData[historyKey]}
	if err := unpack(cm.BinaryData[recordKey], r); err != nil || format < 1 || !r.valid() {
		return nil, fmt.Errorf("the run record in ConfigMap %s/%s is damaged: a rollback still works from the nodes' annotations; "+
			"to keep the changes instead, delete the ConfigMap", cm.Namespace, cm.Name)
	}
	if r.Baseline == nil {
		r.Baseline = &gates.Baseline{}
	}
	if r.Baseline.Ready == nil {
		r.Baseline.Ready = map[string]int{}
	}
	return r, nil
}

func unpack[T Record | []event.RunReport](packed []byte, into *T) error {
	decoder, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxUnpacked))
	if err != nil {
		return err
	}
	defer decoder.Close()
	data, err := io.ReadAll(io.LimitReader(decoder, maxUnpacked+1))
	err = cmp.Or(err, checkUnpacked(data))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
