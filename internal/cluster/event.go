package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/conventions"
)

// Event is what the scheduler, a kubelet, a controller or an autoscaler said about an object.
type Event struct {
	UID             types.UID
	Reason, Message string
	// Time is the latest occurrence, by the cluster's clock.
	Time time.Time
	// AboutUID tells the events of a pod from those of an earlier one with its name.
	AboutUID   types.UID
	Autoscaler bool
}

type event struct {
	Event
	about Ref
}

func trimEvent(e *corev1.Event) *event {
	source := cmp.Or(e.Source.Component, e.ReportingController)
	about := e.InvolvedObject
	autoscaler := about.Kind == KindPod && conventions.IsAutoscaler(source)
	// The scheduler and the kubelet say why a pod does not start with reasons such as FailedScheduling and FailedMount.
	podFailed := about.Kind == KindPod && strings.HasPrefix(e.Reason, "Failed")
	if !autoscaler && !podFailed && e.Reason != "FailedCreate" {
		return nil
	}
	// The scheduler's events have no lastTimestamp: their repeats fold into a series.
	times := []time.Time{e.FirstTimestamp.Time, e.LastTimestamp.Time, e.EventTime.Time}
	if e.Series != nil {
		times = append(times, e.Series.LastObservedTime.Time)
	}
	latest := slices.MaxFunc(times, time.Time.Compare)
	if latest.IsZero() {
		latest = e.CreationTimestamp.Time
	}
	return &event{
		Event: Event{UID: e.UID, Reason: e.Reason, Message: e.Message, Time: latest, AboutUID: about.UID, Autoscaler: autoscaler},
		about: Ref{qualifiedKind(about.APIVersion, about.Kind), cmp.Or(about.Namespace, e.Namespace), about.Name},
	}
}

// EventSelector spares the watch the bulk of a cluster's events. A field
// selector has no "or", so it can only name what is not wanted.
const EventSelector = "involvedObject.kind!=Node,reason!=Scheduled,reason!=Pulling,reason!=Pulled,reason!=Created," +
	"reason!=Started,reason!=Killing,reason!=Unhealthy,reason!=BackOff,reason!=SuccessfulCreate," +
	"reason!=SuccessfulDelete,reason!=ScalingReplicaSet,reason!=Completed,reason!=SawCompletedJob"
