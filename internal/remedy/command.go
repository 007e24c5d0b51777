package remedy

import (
	"cmp"
	"slices"

	"github.com/taintctl/taintctl/internal/words"
)

// Verb is a command that builds its plan from flags.
type Verb string

// The verbs. Plan stands for every command that is given a plan.
const (
	Plan    Verb = ""
	Drain   Verb = "drain"
	Taint   Verb = "taint"
	Restore Verb = "restore"
	// Drainable only asks about a drain, so the options in its fixes are those of drain.
	Drainable Verb = "drainable"
)

// Caller is how taintctl was started. The zero value is a program with a plan.
type Caller struct {
	Verb Verb
	// Args are those of a verb, from its name on.
	Args []string
	// PlanFile is the plan's path, if it has one.
	PlanFile string
	// Program is "taintctl", which is the default, or "kubectl taintctl".
	Program string
	// Connection holds the kubectl flags that were given, and StateNamespace is empty unless it was.
	Connection     []string
	StateNamespace string
}

// Command gives a taintctl command line that reaches the same cluster.
func (c Caller) Command(args ...string) string {
	args = slices.Concat(args, c.Connection)
	if c.StateNamespace != "" {
		args = append(args, "--state-namespace="+c.StateNamespace)
	}
	return cmp.Or(c.Program, "taintctl") + " " + words.Shell(args...)
}

// Taintctl is a command line with these arguments.
func Taintctl(args ...string) Phrase { return taintctl(args) }

type taintctl []string

func (args taintctl) wordFor(c Caller) (string, bool) { return c.Command(args...), true }

// Kubectl is a command line with these arguments.
func Kubectl(args ...string) Phrase { return kubectl(args) }

type kubectl []string

func (args kubectl) wordFor(c Caller) (string, bool) {
	return words.Shell(slices.Concat([]string{"kubectl"}, c.Connection, []string(args))...), true
}

// PrintRole is the command line that prints the least role for the caller's plan.
func PrintRole() Phrase { return printRole{} }

type printRole struct{}

func (printRole) wordFor(c Caller) (string, bool) {
	if c.Verb == Plan {
		return c.Command("rbac", cmp.Or(c.PlanFile, "PLAN")), true
	}
	return c.Command(append(slices.Clone(c.Args), "--print-plan")...) + " | " + c.Command("rbac", "-"), true
}
