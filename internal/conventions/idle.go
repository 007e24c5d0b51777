package conventions

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// idleCommand matches a command line that only waits.
var idleCommand = regexp.MustCompile(`^((\S*/)?(ba)?sh -c )?(exec )?(\S*/)?(pause|sleep \w+)$`)

// OnlyIdles reports whether the pod runs nothing but pause or sleep.
func OnlyIdles(spec *corev1.PodSpec) bool {
	works := func(c corev1.Container) bool {
		if line := strings.Join(slices.Concat(c.Command, c.Args), " "); line != "" {
			return !idleCommand.MatchString(line)
		}
		name := imageName(c.Image)
		return !slices.Contains(strings.Split(name, "-"), "pause")
	}
	return len(spec.InitContainers) == 0 && !slices.ContainsFunc(spec.Containers, works)
}
