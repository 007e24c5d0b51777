package live

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/taintctl/taintctl/internal/cluster"
)

// client-go holds a whole list in memory, twice, before it hands over the first item.
// These readers take one item at a time. They accept JSON too, since a proxy may insist on it.

const (
	// magic starts a runtime.Unknown, whose field 2 holds the object.
	magic = "k8s\x00"
	// largestObject is far beyond what etcd stores, and guards against a length that is garbage.
	largestObject = 64 << 20
)

// readList calls each for every item of one page.
func readList(body io.Reader, d *decoder, each func(cluster.Object)) (metav1.ListMeta, error) {
	var meta metav1.ListMeta
	r := &fieldReader{Reader: bufio.NewReaderSize(body, 64<<10)}
	if head, _ := r.Peek(len(magic)); string(head) != magic {
		return readJSONList(r, d, each)
	}
	_, _ = r.Discard(len(magic))

	number, size, err := r.header()
	for ; err == nil && number != 2; number, size, err = r.header() {
		if _, err := r.value(size); err != nil {
			return meta, err
		}
	}
	if err != nil {
		return meta, err
	}
	for end := r.offset + size; r.offset < end; {
		if number, size, err = r.header(); err != nil {
			return meta, err
		}
		value, err := r.value(size)
		switch {
		case err != nil:
		case number == 1:
			err = meta.Unmarshal(value)
		case number == 2:
			var o cluster.Object
			if o, err = d.decode(value); err == nil {
				each(o)
			}
		}
		if err != nil {
			return meta, err
		}
	}
	_, err = io.Copy(io.Discard, r) // lets the connection be used again
	return meta, err
}

// fieldReader reads length-delimited fields, which are all that a list and its envelope have.
type fieldReader struct {
	*bufio.Reader
	offset uint64
	buffer []byte
}

func (r *fieldReader) header() (protowire.Number, uint64, error) {
	tag, err := binary.ReadUvarint(r)
	if err != nil {
		return 0, 0, cutShort(err)
	}
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return 0, 0, cutShort(err)
	}
	number, wireType := protowire.DecodeTag(tag)
	if wireType != protowire.BytesType {
		return 0, 0, errProtobuf
	}
	r.offset += uint64(protowire.SizeVarint(tag) + protowire.SizeVarint(size))
	return number, size, nil
}

// value returns bytes that last until the next call.
func (r *fieldReader) value(size uint64) ([]byte, error) {
	if size > largestObject {
		return nil, errProtobuf
	}
	r.buffer = slices.Grow(r.buffer[:0], int(size))[:size]
	r.offset += size
	_, err := io.ReadFull(r, r.buffer)
	return r.buffer, cutShort(err)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func readJSONList(r io.Reader, d *decoder, each func(cluster.Object)) (metav1.ListMeta, error) {
	var list struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.NewDecoder(r).Decode(&list); err != nil {
		return list.Metadata, fmt.Errorf("the reply is neither protobuf nor JSON: %w", err)
	}
	if list.Metadata.ResourceVersion == "" {
		return list.Metadata, errors.New("the reply is not a Kubernetes list")
	}
	for _, item := range list.Items {
		o := d.new()
		if err := json.Unmarshal(item, o); err != nil {
			return list.Metadata, err
		}
		each(o)
	}
	return list.Metadata, nil
}

// readEvents calls each for every event of a watch, and returns nil if the server ends it.
func readEvents(body io.Reader, d *decoder, each func(watch.EventType, cluster.Object)) error {
	r := &fieldReader{Reader: bufio.NewReader(body)}
	next := r.event
	if head, _ := r.Peek(1); string(head) == "{" {
		stream := json.NewDecoder(r)
		next = func(e *metav1.WatchEvent) error { return stream.Decode(e) }
	}
	for {
		var e metav1.WatchEvent
		if err := next(&e); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		o, err := decodeEvent(&e, d)
		if err != nil {
			return err
		}
		each(watch.EventType(e.Type), o)
	}
}

func (r *fieldReader) event(e *metav1.WatchEvent) error {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return err
	}
	frame, err := r.value(uint64(binary.BigEndian.Uint32(size[:])))
	if err != nil {
		return err
	}
	return e.Unmarshal(frame)
}

func decodeEvent(e *metav1.WatchEvent, d *decoder) (cluster.Object, error) {
	raw, isProtobuf := bytes.CutPrefix(e.Object.Raw, []byte(magic))
	if isProtobuf {
		var envelope runtime.Unknown
		if err := envelope.Unmarshal(raw); err != nil {
			return nil, err
		}
		raw = envelope.Raw
	}
	switch failed := watch.EventType(e.Type) == watch.Error; {
	case failed && isProtobuf:
		var status apierrors.StatusError
		return nil, cmp.Or(status.ErrStatus.Unmarshal(raw), error(&status))
	case failed:
		var status apierrors.StatusError
		return nil, cmp.Or(json.Unmarshal(raw, &status.ErrStatus), error(&status))
	case isProtobuf:
		return d.decode(raw)
	}
	o := d.new()
	return o, json.Unmarshal(raw, o)
}
