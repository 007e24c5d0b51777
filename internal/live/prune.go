package live

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Nine tenths of a pod (managed fields, environment, probes, mounts, most of its
// status) is thrown away by trimming. Cutting that out of the protobuf first
// spares decoding it, which is most of what a list costs a client.

// neededFields names, for the bulky types, the fields that the trim functions read.
func neededFields() map[reflect.Type][]string {
	return map[reflect.Type][]string{
		reflect.TypeFor[metav1.ObjectMeta](): {
			"Name", "Namespace", "UID", "ResourceVersion", "Generation", "CreationTimestamp", "DeletionTimestamp",
			"Labels", "Annotations", "OwnerReferences",
		},
		reflect.TypeFor[corev1.PodSpec](): {
			"NodeName", "NodeSelector", "Tolerations", "Affinity", "TopologySpreadConstraints", "InitContainers", "Containers",
			"Volumes", "HostNetwork", "Overhead", "Resources", "ResourceClaims", "RuntimeClassName", "SchedulerName",
			"Priority", "PriorityClassName", "PreemptionPolicy", "SchedulingGates", "TerminationGracePeriodSeconds",
		},
		reflect.TypeFor[corev1.Container]():       {"Name", "Resources", "Ports", "RestartPolicy"},
		reflect.TypeFor[corev1.VolumeSource]():    {"EmptyDir", "PersistentVolumeClaim", "Ephemeral"},
		reflect.TypeFor[corev1.PodStatus]():       {"Phase", "Reason", "StartTime", "Conditions", "InitContainerStatuses", "ContainerStatuses"},
		reflect.TypeFor[corev1.PodCondition]():    {"Type", "Status", "Reason", "Message"},
		reflect.TypeFor[corev1.ContainerStatus](): {"State"},
		reflect.TypeFor[corev1.ContainerState]():  {"Waiting"},
		reflect.TypeFor[corev1.NodeStatus]():      {"Allocatable", "Capacity", "Conditions", "NodeInfo"},
	}
}

// shape says, by field number, what to keep of a message. A nil shape keeps it whole.
type shape []struct {
	keep  bool
	inner shape
}

// shapeOf reads the field numbers off the struct tags.
func shapeOf(t reflect.Type, needed map[reflect.Type][]string) shape {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var out shape
	names, cut := needed[t]
	whole := !cut
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("protobuf"), ",")
		if len(tag) < 2 || cut && !slices.Contains(names, field.Name) {
			continue
		}
		number, err := strconv.Atoi(tag[1])
		if err != nil {
			return nil
		}
		out = append(out, make(shape, max(0, number+1-len(out)))...)
		out[number].keep, out[number].inner = true, shapeOf(field.Type, needed)
		whole = whole && out[number].inner == nil
	}
	if whole {
		return nil
	}
	return out
}

var errProtobuf = errors.New("malformed protobuf")

// prune appends the kept fields of the message to dst.
func (s shape) prune(dst, message []byte) ([]byte, error) {
	if s == nil {
		return append(dst, message...), nil
	}
	for len(message) > 0 {
		number, wireType, tagSize := protowire.ConsumeTag(message)
		if tagSize < 0 {
			return nil, errProtobuf
		}
		valueSize := protowire.ConsumeFieldValue(number, wireType, message[tagSize:])
		if valueSize < 0 {
			return nil, errProtobuf
		}
		field := message[:tagSize+valueSize]
		message = message[len(field):]
		switch {
		case int(number) >= len(s) || !s[number].keep:
		case s[number].inner == nil || wireType != protowire.BytesType:
			dst = append(dst, field...)
		default:
			// The pruned value is no longer than the whole, so its length fits where the old one stood.
			value, _ := protowire.ConsumeBytes(field[tagSize:])
			lengthAt := len(dst) + tagSize
			dst = append(dst, field[:len(field)-len(value)]...)
			valueAt := len(dst)
			var err error
			if dst, err = s[number].inner.prune(dst, value); err != nil {
				return nil, err
			}
			putPaddedVarint(dst[lengthAt:valueAt], len(dst)-valueAt)
		}
	}
	return dst, nil
}

func putPaddedVarint(room []byte, n int) {
	for i := range room {
		room[i] = byte(n&0x7f) | 0x80
		n >>= 7
	}
	room[len(room)-1] &= 0x7f
}

// decoder turns protobuf into objects that hold just what trimming needs. It serves one goroutine.
type decoder struct {
	new     func() cluster.Object
	shape   shape
	scratch []byte
}

func newDecoder(newObject func() cluster.Object) *decoder {
	return &decoder{new: newObject, shape: shapeOf(reflect.TypeOf(newObject()), neededFields())}
}

func (d *decoder) decode(message []byte) (cluster.Object, error) {
	var err error
	if d.scratch, err = d.shape.prune(d.scratch[:0], message); err != nil {
		return nil, err
	}
	o := d.new()
	if err := o.Unmarshal(d.scratch); err != nil {
		return nil, err
	}
	if pod, ok := o.(*corev1.Pod); ok && cluster.Resizing(pod) {
		o = d.new() // rare enough that it may as well keep all its status
		return o, o.Unmarshal(message)
	}
	return o, nil
}
