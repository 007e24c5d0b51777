package hookpod

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestWhatAPodsStatusSaysOfItsCommand(t *testing.T) {
	in := func(state corev1.ContainerState) *corev1.Pod {
		return &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: container, State: state}}}}
	}
	ended := func(code int32, reason string) *corev1.Pod {
		return in(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}})
	}
	running := in(corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	failed := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "NodeShutdown"}}
	for _, c := range []struct {
		name           string
		seen           []*corev1.Pod
		plain, reboots string
	}{
		{"exit 0", []*corev1.Pod{ended(0, "Completed")}, "<nil>", "<nil>"},
		{"exit 1", []*corev1.Pod{running, ended(1, "Error")}, "exit status 1", "exit status 1"},
		{"exit 255", []*corev1.Pod{running, ended(255, "Error")}, "exit status 255", "exit status 255"},
		{"a shutdown", []*corev1.Pod{running, ended(143, "Error")}, "exit status 143", "<nil>"},
		{"a power cut", []*corev1.Pod{ended(255, "Unknown")}, "exit status 255", "<nil>"},
		{"out of memory", []*corev1.Pod{running, ended(137, "OOMKilled")}, "OOMKilled", "OOMKilled"},
		{"no such program", []*corev1.Pod{ended(128, "StartError")}, "StartError", "StartError"},
		{"refused by the kubelet", []*corev1.Pod{failed}, "its pod failed: NodeShutdown", "its pod failed: NodeShutdown"},
		{"gone with its node", []*corev1.Pod{running, nil}, "its pod was deleted", "<nil>"},
		{"gone before it began", []*corev1.Pod{{}, nil}, "its pod was deleted", "its pod was deleted"},
	} {
		for takesDown, want := range map[bool]string{false: c.plain, true: c.reboots} {
			var p progress
			for _, pod := range c.seen {
				p = p.after(pod, takesDown)
			}
			if got := fmt.Sprint(p.err); got != want || !p.ended {
				t.Errorf("%s, with takesDown %t: got %s, want %s", c.name, takesDown, got, want)
			}
		}
	}
}
