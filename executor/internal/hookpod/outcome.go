package hookpod

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ExitError is a command that ended with a code other than 0.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Code) }

// ExitCode is as that of exec.ExitError.
func (e *ExitError) ExitCode() int { return e.Code }

// progress is how far a pod has come.
type progress struct {
	started, ended bool
	// waiting says why it has not started, and refused that this is an error, such as an image that cannot be pulled.
	waiting string
	refused bool
	// err is the result of one that has ended.
	err error
}

// after returns the progress once the pod, which is nil if it is gone, has been seen like this.
// A command that takes its node down may be ended by that: whether the node did go down is the caller's to see.
func (p progress) after(pod *corev1.Pod, takesDown bool) progress {
	if pod == nil {
		p.ended = true
		if !takesDown || !p.started {
			p.err = errors.New("its pod was deleted")
		}
		return p
	}
	var state corev1.ContainerState
	if i := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == container }); i >= 0 {
		state = pod.Status.ContainerStatuses[i].State
	}
	switch {
	case state.Terminated != nil:
		p.started, p.ended = true, true
		p.err = resultOf(state.Terminated, takesDown)
	case pod.Status.Phase == corev1.PodFailed:
		p.ended = true
		if !takesDown || !p.started {
			p.err = fmt.Errorf("its pod failed: %s", because(pod.Status.Reason, pod.Status.Message))
		}
	case state.Running != nil:
		p.started = true
	case state.Waiting != nil:
		p.waiting = because(state.Waiting.Reason, state.Waiting.Message)
		p.refused = state.Waiting.Reason != "ContainerCreating"
	}
	return p
}

func resultOf(end *corev1.ContainerStateTerminated, takesDown bool) error {
	// A shutdown sends SIGTERM and then SIGKILL. After a power cut, the runtime or the kubelet knows no code, and says so.
	const killed, terminated = 128 + 9, 128 + 15
	cutShort := end.ExitCode == killed || end.ExitCode == terminated || end.Reason == "Unknown" || end.Reason == "ContainerStatusUnknown"
	switch {
	case end.Reason == "OOMKilled", end.Reason == "StartError":
		return errors.New(because(end.Reason, end.Message))
	case end.ExitCode == 0, takesDown && cutShort:
		return nil
	}
	return &ExitError{int(end.ExitCode)}
}

func because(reason, message string) string {
	return strings.TrimSuffix(cmp.Or(reason, "no reason given")+": "+message, ": ")
}
