package report

import (
	"regexp"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/words"
)

var (
	drainOptions = regexp.MustCompile(`drain: \{[^}]*\}`)
	replacesLine = regexp.MustCompile(`replaces: \S+`)
	addIntended  = regexp.MustCompile(` If it belongs there, add \S+ to intended\.`)
)

// asFlags words a finding for a command that has no plan file. Doing so twice changes nothing more.
func (i Invocation) asFlags(f checks.Finding) checks.Finding {
	if f.Waivable {
		sentence, _, _ := strings.Cut(f.Fix, "\n")
		w, _ := waiverOf(f, false)
		f.Fix = sentence + "\n" + words.Shell(allowFlags(w)...)
	}
	options := strings.NewReplacer("drain: {", "", "}", "", ", ", " ", "effect: NoExecute, ", "",
		"timeout: ", "--timeout=", "waitForJobs: ", "--wait-for-jobs=", "outOfService: true", "--out-of-service")
	f.Fix = drainOptions.ReplaceAllStringFunc(f.Fix, options.Replace)
	f.Fix = addIntended.ReplaceAllString(replacesLine.ReplaceAllString(f.Fix, "--overwrite"), "")

	// The drain command always cordons, and the taint command cannot.
	const operator = "If an operator moves the pod once its node is cordoned"
	surge, awaitOperator := "pass --surge", operator+":"
	if i.Undo != ByRestore {
		awaitOperator = operator + ", cordon it first. To wait for that:"
	}
	if i.Surveys {
		surge = "drain with --surge"
	}
	fields := strings.NewReplacer(
		operator+", set cordon: true on the drain. To wait for that:", awaitOperator,
		"set cordon: true on the drain", "cordon the nodes first", "set surge: true on the drain", surge, "without surge", "without --surge",
		"set scaleUp: true on the drain", "drain with --scale-up",
		"set steer: true on the drain", "drain with --steer", "widen the drain's to", "widen --to", "on-demand nodes with to,", "on-demand nodes with --to,",
		"the drain's gracePeriod", "--grace-period", "without outOfService", "without --out-of-service",
		"take podSelector off the drain", "leave out --pod-selector", "the drain's podSelector", "--pod-selector",
		"drain with effect: NoSchedule", "use the effect NoSchedule", "waive this with acceptPending", "waive it, with --accept-pending",
		"nodes.selector or nodes.names", "the choice of nodes", "the nodes in nodes.names", "the named nodes",
		"nodes.names", "the names", "nodes.selector", "the selector", " out of nodes", " out",
	)
	f.Message, f.Fix = fields.Replace(f.Message), fields.Replace(f.Fix)
	return f
}
