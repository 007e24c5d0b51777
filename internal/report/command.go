package report

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/internal/words"
)

// Invocation is how taintctl was started, so that the commands it suggests reach the same cluster.
type Invocation struct {
	// Program is "taintctl", which is the default, or "kubectl taintctl".
	Program string
	// Connection holds the kubectl flags that were given, but for those that are secret.
	Connection []string
	// StateNamespace is empty unless it was given.
	StateNamespace string
	// Plan is the plan's path, "-" for stdin, or empty if there is none.
	Plan string
}

// Command gives a taintctl command line, ready to paste.
func (i Invocation) Command(args ...string) string {
	args = slices.Concat(args, i.Connection)
	if i.StateNamespace != "" {
		args = append(args, "--state-namespace="+i.StateNamespace)
	}
	return cmp.Or(i.Program, "taintctl") + " " + words.Shell(args...)
}

// suggestion matches a command that a message offers: alone on its line, after a colon, or in backquotes.
var suggestion = regexp.MustCompile("(^|: |`)taintctl ((?:abort|audit|continue|rbac|rollback|status)(?: [\\w./-]+)*)($|`| \\()")

// Adapt rewrites the commands that messages offer, which the packages
// below word without knowing the program's name or its flags.
func (i Invocation) Adapt(lines []Line) []Line {
	lines = slices.Clone(lines)
	for n, line := range lines {
		lines[n].Text = suggestion.ReplaceAllStringFunc(line.Text, func(match string) string {
			parts := suggestion.FindStringSubmatch(match)
			args := strings.Fields(parts[2])
			if at := slices.Index(args, "PLAN"); at >= 0 && i.Plan != "-" {
				args[at] = cmp.Or(i.Plan, "PLAN")
			}
			return parts[1] + i.Command(args...) + parts[3]
		})
	}
	return lines
}

func (i Invocation) kubectl(args []string) string {
	return "kubectl " + words.Shell(slices.Concat(args, i.Connection)...)
}

func (i Invocation) resume(flags ...string) string {
	command := i.Command(append([]string{"rollout", cmp.Or(i.Plan, "PLAN")}, flags...)...)
	if i.Plan == "-" {
		command += "  # with the same plan on stdin"
	}
	return command
}

func withoutPassword(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Redacted()
	}
	return address
}
