package conventions

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOnlyIdles(t *testing.T) {
	pause := corev1.Container{Image: "example.com/pause:3.10"}
	runs := func(command ...string) []corev1.Container {
		return []corev1.Container{{Image: "busybox", Command: command}}
	}
	for name, c := range map[string]struct {
		containers, init []corev1.Container
		want             bool
	}{
		"pause":                    {containers: []corev1.Container{pause}, want: true},
		"pause for one machine":    {containers: []corev1.Container{{Image: "pause-amd64@sha256:00"}}, want: true},
		"sleep":                    {containers: runs("/bin/sleep", "infinity"), want: true},
		"sleep in a shell":         {containers: runs("sh", "-c", "exec sleep 3600"), want: true},
		"work after a sleep":       {containers: runs("sh", "-c", "sleep 5; serve")},
		"an image's own command":   {containers: runs()},
		"a name with pause in it":  {containers: []corev1.Container{{Image: "pauseless"}}},
		"a container beside pause": {containers: append(runs("serve"), pause)},
		"work in an init":          {containers: []corev1.Container{pause}, init: runs("tune")},
	} {
		if got := OnlyIdles(&corev1.PodSpec{Containers: c.containers, InitContainers: c.init}); got != c.want {
			t.Errorf("%s: %t, want %t", name, got, c.want)
		}
	}
}
